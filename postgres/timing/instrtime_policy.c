/* The choice of how to time a query. SPDX-License-Identifier: MIT */
#include "postgres.h"

#include "access/parallel.h"

#include "instrtime_timing.h"

/* A plan that is read only from this duration on has had enough samples by then. */
#define MIN_SAMPLED_THRESHOLD_MS 100
/* The shortest such plan gets this many samples, unless its threshold is over the maximum. */
#define SAMPLES_PER_THRESHOLD 64
#define MAX_SCALED_THRESHOLD_MS 256
/* Starting a clock and installing the wrappers costs as much as the server's timing of this many
 * nodes. */
#define MAX_LOOKUP_NODES 12

/* Tells workers to sample from their first row. It is the one bit that INSTRUMENT_ALL leaves free.
 */
#define INSTRUMENT_SAMPLED PG_INT32_MIN

int instrtime_node_timing = NODE_TIMING_AUTO;

/* It goes on sampling from one statement to the next, so short ones gain too. */
static QueryClock backend_clock = {.alarm = &instrtime_alarm};

/* Whether the times are discarded unless the query is long. Tracers request INSTRUMENT_ALL. */
static bool
is_read_only_if_long(const QueryDesc *query)
{
	if (IsParallelWorker())
		return false;
	/* Nobody but the module has requested times. */
	if (!(query->instrument_options & INSTRUMENT_TIMER))
		return true;
	return instrtime_active_explain == NULL && query->instrument_options != INSTRUMENT_ALL &&
		   instrtime_get_auto_explain_settings().threshold_ms >= MIN_SAMPLED_THRESHOLD_MS;
}

/* For a query that is_read_only_if_long. Samples every 4 ms cost about 0.5%. */
static int64
compute_always_on_period_ns(const QueryDesc *query)
{
	int threshold_ms = MAX_SCALED_THRESHOLD_MS;

	if (query->instrument_options & INSTRUMENT_TIMER)
		threshold_ms = Min(threshold_ms, instrtime_get_auto_explain_settings().threshold_ms);
	return threshold_ms * INSTR_TIME_NS_PER_MS / SAMPLES_PER_THRESHOLD;
}

/*
 * Whether the planner expects each node to run once and return one row. If it returns many, each of
 * them costs a look-up or goes to a client, which takes far longer than timing it.
 */
static bool
is_lookup(const Plan *plan, int *remaining_nodes)
{
	if (plan == NULL)
		return true;
	if (--*remaining_nodes < 0 || plan->plan_rows > 1)
		return false;
	switch (nodeTag(plan))
	{
		case T_Limit:
			/* Its scan's estimate ignores the limit. */
			if (((const Limit *) plan)->limitOffset != NULL)
				return false;
			if (IsA(outerPlan(plan), IndexScan) || IsA(outerPlan(plan), IndexOnlyScan) ||
				IsA(outerPlan(plan), SeqScan))
				return true;
			break;
		case T_IndexScan:
		case T_IndexOnlyScan:
		case T_LockRows:
		case T_ModifyTable:
		case T_NestLoop:
		case T_Result:
		case T_SeqScan:
			break;
		default:
			return false;
	}
	return is_lookup(outerPlan(plan), remaining_nodes) &&
		   is_lookup(innerPlan(plan), remaining_nodes);
}

static bool
prefers_server_timing(const QueryDesc *query)
{
	int remaining_nodes = MAX_LOOKUP_NODES;

	return instrtime_node_timing == NODE_TIMING_OFF ||
		   (query->plannedstmt->subplans == NIL &&
			is_lookup(query->plannedstmt->planTree, &remaining_nodes) &&
			is_read_only_if_long(query));
}

/* Before a query's first run. Returns NULL to leave it to the server's wrappers. */
TimedQuery *
instrtime_choose_timing(QueryDesc *query)
{
	int *options = &query->estate->es_instrument;
	bool has_timer = BASE_INSTRUMENT(query->planstate->instrument)->need_timer;
	TimedQuery *timed;

	if (prefers_server_timing(query) &&
		!(instrtime_hooks.needs_checkpoints != NULL && instrtime_hooks.needs_checkpoints()))
		return NULL;
	if (instrtime_hooks.prepare_clock != NULL)
		instrtime_hooks.prepare_clock();
	timed = instrtime_create_query(query);
#ifndef USE_CLOCK_MONOTONIC_COARSE
	timed->may_sample =
		has_timer && instrtime_node_timing != NODE_TIMING_EXACT && instrtime_can_use_timeouts();
#else
	(void) has_timer;
#endif
	if (!timed->may_sample)
		return timed;

	if (is_read_only_if_long(query))
	{
		timed->clock = &backend_clock;
		timed->min_period_ns = compute_always_on_period_ns(query);
		timed->min_reported_seconds = MIN_SAMPLED_THRESHOLD_MS / 1e3;
	}
	else if (instrtime_node_timing == NODE_TIMING_SAMPLED || (*options & INSTRUMENT_SAMPLED))
		timed->own_clock.alarm = &instrtime_alarm;
	else
		timed->measures_start = true;
	if (timed->clock->alarm != NULL && *options != 0)
		*options |= INSTRUMENT_SAMPLED;
	return timed;
}
