/* pg_instrtime_info(), and the counts that it shows. */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/parallel.h"
#include "access/xact.h"
#include "funcapi.h"
#include "tcop/pquery.h"
#include "utils/builtins.h"

#include "pg_instrtime.h"

static bool is_preloaded;

/* The start of the statement that loaded the module only by calling its function, or 0. */
static TimestampTz implicit_load_time;

void
record_load_method(void)
{
	is_preloaded = ActivePortal == NULL;
	if (!is_preloaded && ActivePortal->commandTag != CMDTAG_LOAD)
		implicit_load_time = GetCurrentStatementStartTimestamp();
}

void
count_sampling(const instr_work_totals *before, const instr_work_totals *after)
{
	if (before->sampled_ns == 0 && !IsParallelWorker())
		pg_atomic_fetch_add_u64(&sampling_statistics->sampled_query_count, 1);
	if (before->missed_ns == 0 && after->missed_ns > 0)
		pg_atomic_fetch_add_u64(&sampling_statistics->missed_alarm_count, 1);
}

/* An extension that has not been updated declares only the leading columns. */
static Datum
create_info_row(TupleDesc columns, const instr_time_info *info, bool whole_backend)
{
	Datum values[] = {
		CStringGetTextDatum(info->requested_name),
		CStringGetTextDatum(info->effective_name),
		CStringGetTextDatum(info->reason_text),
		CStringGetTextDatum(instr_time_strerror(info->environment_error)),
		BoolGetDatum(whole_backend),
		CStringGetTextDatum(info->kernel_clocksource),
		BoolGetDatum(info->invariant_tsc),
		CStringGetTextDatum(info->hypervisor),
		Int64GetDatum(info->advertised_hz),
		CStringGetTextDatum(info->advertised_by),
		Int64GetDatum(info->measured_hz),
		Int64GetDatum(info->resolution_ns),
		Int64GetDatum(info->recalibrations),
		Int64GetDatum(info->discontinuities),
		CStringGetTextDatum(instr_time_version()),
		BoolGetDatum(instrtime_node_timing != NODE_TIMING_OFF &&
					 implicit_load_time != GetCurrentStatementStartTimestamp()),
		BoolGetDatum(is_preloaded),
		Int64GetDatum(pg_atomic_read_u64(&sampling_statistics->sampled_query_count)),
		Int64GetDatum(pg_atomic_read_u64(&sampling_statistics->missed_alarm_count)),
	};
	bool nulls[lengthof(values)] = {
		[3] = info->environment_error == 0, [5] = info->kernel_clocksource[0] == '\0',
		[8] = info->advertised_hz == 0,		[9] = info->advertised_hz == 0,
		[10] = info->measured_hz == 0,
	};

	if (columns->natts > lengthof(values))
		elog(ERROR, "pg_instrtime_info is declared with the wrong columns");
	return HeapTupleGetDatum(heap_form_tuple(columns, values, nulls));
}

PG_FUNCTION_INFO_V1(pg_instrtime_info);

PGDLLEXPORT Datum
pg_instrtime_info(PG_FUNCTION_ARGS)
{
	TupleDesc columns;
	instr_time_info info;
	bool whole_backend = describe_clock(&info);

	if (get_call_result_type(fcinfo, NULL, &columns) != TYPEFUNC_COMPOSITE)
		elog(ERROR, "return type must be a row type");
	return create_info_row(columns, &info, whole_backend);
}
