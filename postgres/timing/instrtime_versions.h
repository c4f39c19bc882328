/*
 * What differs between PostgreSQL 15, 16 to 18, and 19. Part of instrtime_timing.h.
 * SPDX-License-Identifier: MIT
 */
#if PG_VERSION_NUM < 150000 || PG_VERSION_NUM >= 200000
#error "instrtime supports PostgreSQL 15 to 19"
#endif

#include "commands/explain.h"

#if PG_VERSION_NUM >= 180000
#include "commands/explain_format.h"
#include "commands/explain_state.h"

#define IF_BEFORE_18(parameter)
#else
#define IF_BEFORE_18(parameter) , parameter
#endif

#if PG_VERSION_NUM >= 190000
#define BASE_INSTRUMENT(instrument) (&(instrument)->instr)
#define QUERY_INSTRUMENT(query) ((query)->query_instr)
#define GET_SECONDS(sum) INSTR_TIME_GET_DOUBLE(sum)
#define SET_SECONDS(sum, seconds) ((sum).ticks = pg_ns_to_ticks((seconds) * 1e9))
#define GET_SECONDS_SO_FAR(instrument) GET_SECONDS((instrument)->total)
#define RECORD_FIRST_ROW(instrument) ((instrument)->firsttuple = (instrument)->counter)
#define GET_TICKS_PER_NS() (pg_ns_to_ticks(NS_PER_S) / 1e9)
#define SETTING_AS(setting, kind) (&(setting)->_##kind)
#else
typedef Instrumentation NodeInstrumentation;

#define BASE_INSTRUMENT(instrument) (instrument)
#define QUERY_INSTRUMENT(query) ((query)->totaltime)
#define GET_SECONDS(sum) (sum)
#define SET_SECONDS(sum, seconds) ((sum) = (seconds))
#define GET_SECONDS_SO_FAR(instrument) \
	((instrument)->total + INSTR_TIME_GET_DOUBLE((instrument)->counter))
#define RECORD_FIRST_ROW(instrument) \
	((instrument)->firsttuple = INSTR_TIME_GET_DOUBLE((instrument)->counter))
#define GET_TICKS_PER_NS() 1
#define SETTING_AS(setting, kind) ((struct config_##kind *) (setting))
#endif

/*
 * The end of the fields of BufferUsage that are int64 and only grow. On 15 its times are timespecs,
 * but there each changes only together with a count.
 */
#ifdef INSTR_TIME_GET_NANOSEC
#define BUFFER_COUNTERS_END sizeof(BufferUsage)
#else
#define BUFFER_COUNTERS_END offsetof(BufferUsage, blk_read_time)
#endif

/* Adds the interval between two readings in nanoseconds. Only 19 has a unit of its own. */
static pg_attribute_always_inline void
add_interval(instr_time *sum, int64 start_ns, int64 end_ns, double ticks_per_ns)
{
#if PG_VERSION_NUM >= 190000
	/* Each end is rounded, and not the interval, or short ones would all round down. */
	sum->ticks += (int64) (end_ns * ticks_per_ns) - (int64) (start_ns * ticks_per_ns);
#elif defined(INSTR_TIME_GET_NANOSEC)
	sum->ticks += end_ns - start_ns;
#else
	int64 ns = sum->tv_nsec + end_ns - start_ns;

	if (unlikely((uint64) ns >= 1000000000))
	{
		int64 seconds = ns / 1000000000 - (ns % 1000000000 < 0);

		sum->tv_sec += seconds;
		ns -= seconds * 1000000000;
	}
	sum->tv_nsec = ns;
#endif
}
