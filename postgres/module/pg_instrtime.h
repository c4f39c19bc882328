/* What the module's files share. */
#ifndef PG_INSTRTIME_H
#define PG_INSTRTIME_H

#include "instrtime_timing.h"

/* On a drop-in server the header is the server's copy, which must agree with the archive. */
#if INSTR_TIME_VERSION_MAJOR != ARCHIVE_VERSION_MAJOR || \
	INSTR_TIME_VERSION_MINOR != ARCHIVE_VERSION_MINOR
#error "this drop-in server was built with another release of instrtime"
#endif

typedef struct SamplingStatistics
{
	pg_atomic_uint64 sampled_query_count;
	pg_atomic_uint64 missed_alarm_count;
} SamplingStatistics;

/* clock_source.c */
extern void define_clock_source(void);
extern void prepare_clock(void);
extern bool describe_clock(instr_time_info *info);

/* shared_memory.c */
extern SamplingStatistics *sampling_statistics;
extern void install_shared_memory(void);
extern struct PlanSlot *get_plan_slot(int index);

/* info.c */
extern void record_load_method(void);
extern void count_sampling(const instr_work_totals *before, const instr_work_totals *after);

#endif /* PG_INSTRTIME_H */
