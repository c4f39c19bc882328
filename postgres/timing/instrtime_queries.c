/*
 * Runs a query's clock while the executor runs the query, and keeps its totals.
 * SPDX-License-Identifier: MIT
 */
#include "postgres.h"

#include "instrtime_timing.h"

/* The work between two checkpoints, and so the most by which a call's starttime is early. */
#define CHECKPOINT_INTERVAL_NS 100000

/* Stands in while no timed query runs, so that a wrapper needs no test for that. */
static TimedQuery placeholder_query = {.clock = &placeholder_query.own_clock,
									   .min_period_ns = MIN_SAMPLING_PERIOD_NS};

WrapperState instrtime_state pg_attribute_aligned(64) = {
	.query = &placeholder_query, .clock = &placeholder_query.own_clock.work};
TimingHooks instrtime_hooks;

static ExecutorRun_hook_type prev_ExecutorRun;
static ExecutorFinish_hook_type prev_ExecutorFinish;

static void
detach_query(void *timed)
{
	((TimedQuery *) timed)->estate = NULL;
}

TimedQuery *
instrtime_create_query(QueryDesc *query)
{
	TimedQuery *timed = MemoryContextAllocZero(query->estate->es_query_cxt, sizeof(TimedQuery));

	timed->estate = query->estate;
	timed->clock = &timed->own_clock;
	timed->min_period_ns = MIN_SAMPLING_PERIOD_NS;
	timed->work_fraction = 1;
	instrtime_attach_to_query(query->estate, &timed->attachment, detach_query, timed);
	return timed;
}

TimedQuery *
instrtime_find_query(const EState *estate)
{
	return instrtime_find_attachment(estate, detach_query);
}

/* Sends every open call through the slow path, which reads the clock of `timed`. */
static void
select_query(TimedQuery *timed)
{
	instrtime_state.query = timed;
	instrtime_state.clock = &timed->clock->work;
	instrtime_alarm.period_ns = timed->min_period_ns;
	instrtime_state.is_sampled = false;
	instrtime_state.next_checkpoint_ns = 0;
	instrtime_state.epoch++;
}

/* Stops the clock, since only a read brings its totals up to date, and sets the query's mark there.
 */
static void
stop_and_mark(TimedQuery *timed)
{
	timed->work_at_mark_ns = instr_work_stop(&timed->clock->work);
	timed->totals_at_mark = instr_work_get_totals(&timed->clock->work);
}

/* Adds what the clock has done since the query's mark. */
static void
stop_and_update_totals(TimedQuery *timed)
{
	int64 previous_work_ns = timed->work_at_mark_ns;
	instr_work_totals previous_mark = timed->totals_at_mark;
	instr_work_totals previous_totals = timed->totals;

	stop_and_mark(timed);
	timed->work_ns += timed->work_at_mark_ns - previous_work_ns;
	timed->totals.elapsed_ns += timed->totals_at_mark.elapsed_ns - previous_mark.elapsed_ns;
	timed->totals.overhead_ns += timed->totals_at_mark.overhead_ns - previous_mark.overhead_ns;
	timed->totals.sampled_ns += timed->totals_at_mark.sampled_ns - previous_mark.sampled_ns;
	timed->totals.missed_ns += timed->totals_at_mark.missed_ns - previous_mark.missed_ns;
	timed->totals.max_period_ns = timed->totals_at_mark.max_period_ns;
	if (timed->totals.sampled_ns > 0 && instrtime_hooks.count_sampling != NULL)
		instrtime_hooks.count_sampling(&previous_totals, &timed->totals);
}

/* Called by a wrapper, outside any node's own code, just after a read of the clock. */
void
instrtime_run_checkpoint(void)
{
	TimedQuery *timed = instrtime_state.query;
	instr_work_totals totals = instr_work_get_totals(instrtime_state.clock);
	int64 elapsed_ns =
		timed->totals.elapsed_ns + totals.elapsed_ns - timed->totals_at_mark.elapsed_ns;
	int64 overhead_ns =
		timed->totals.overhead_ns + totals.overhead_ns - timed->totals_at_mark.overhead_ns;
	bool is_sampled;

	if (instrtime_state.is_calibrating)
		return;
	if (timed->measures_start && timed->clock->alarm == NULL && elapsed_ns >= MEASURED_START_NS)
	{
		timed->clock->alarm = &instrtime_alarm;
		instr_work_stop(instrtime_state.clock);
		instrtime_check_alarm();
		instr_work_start(instrtime_state.clock, timed->clock->alarm);
	}
	/* A new run's first checkpoint has nothing to report, and short statements have no other. */
	if (elapsed_ns >= CHECKPOINT_INTERVAL_NS)
	{
		timed->work_fraction = 1 - (double) overhead_ns / elapsed_ns;
		if (instrtime_hooks.on_checkpoint != NULL)
			instrtime_hooks.on_checkpoint();
	}
	INSTR_TIME_SET_CURRENT(instrtime_state.checkpoint_time);
	timed->checkpoint_time = instrtime_state.checkpoint_time;
	instrtime_state.next_checkpoint_ns = instrtime_state.now_ns + CHECKPOINT_INTERVAL_NS;
	is_sampled = instr_work_skip(instrtime_state.clock);
	if (is_sampled != instrtime_state.is_sampled)
		instrtime_state.epoch++;
	instrtime_state.is_sampled = is_sampled;
}

static void
call_next_hook(const ExecutorCall *call)
{
	if (call->is_finish)
		prev_ExecutorFinish(call->query);
	else
		prev_ExecutorRun(call->query, call->direction,
						 call->count IF_BEFORE_18(call->execute_once));
}

static pg_noinline void
call_with_clock(const ExecutorCall *call, TimedQuery *timed)
{
	TimedQuery *outer_query = instrtime_state.query;
	QueryClock *clock = timed->clock;

	select_query(timed);
	instrtime_state.ticks_per_ns = GET_TICKS_PER_NS();
	clock->run_count++;
	stop_and_mark(timed);
	instr_work_set_empty_call(&clock->work, instrtime_call_empty_node);
	instrtime_check_alarm();
	instr_work_start(&clock->work, clock->alarm);
	instrtime_state.now_ns = timed->work_at_mark_ns;
	PG_TRY();
	{
		call_next_hook(call);
	}
	PG_FINALLY();
	{
		instrtime_state.is_in_wrapper = false;
		stop_and_update_totals(timed);
		if (--clock->run_count > 0)
			instr_work_start(&clock->work, clock->alarm);
		select_query(outer_query);
	}
	PG_END_TRY();
}

/* Wrappers are not installed at ExecutorStart, since a parallel worker sets its nodes up after
 * that. */
void
instrtime_call_executor(const ExecutorCall *call)
{
	QueryDesc *query = call->query;
	TimedQuery *timed;
	PlanState *root;

	if (query->planstate->instrument == NULL)
	{
		call_next_hook(call);
		return;
	}
	timed = instrtime_find_query(query->estate);
	if (timed == NULL && !call->is_finish && instrtime_has_server_wrapper(query->planstate) &&
		(timed = instrtime_choose_timing(query)) != NULL)
		FOR_EACH_ROOT(root, query)
			instrtime_install_wrappers(root);
	/* Only data-modifying CTEs leave rows to ExecutorFinish. Whoever prints the plan does so after
	 * it. */
	if (timed != NULL && (!call->is_finish || query->estate->es_auxmodifytables != NIL))
		call_with_clock(call, timed);
	else
		call_next_hook(call);
	if (timed != NULL && call->is_finish && (query->instrument_options & INSTRUMENT_TIMER) &&
		instrtime_get_query_seconds(query) >= timed->min_reported_seconds)
		instrtime_normalize_times(query, timed);
}

static void
run_executor(QueryDesc *query, ScanDirection direction,
			 uint64 count IF_BEFORE_18(bool execute_once))
{
	instrtime_hooks.call_executor(&(ExecutorCall){
		query, .direction = direction, .count = count IF_BEFORE_18(.execute_once = execute_once)});
}

static void
finish_executor(QueryDesc *query)
{
	instrtime_hooks.call_executor(&(ExecutorCall){query, .is_finish = true});
}

/* As auto_explain counts it, triggers included. 0 if nobody has requested it. */
double
instrtime_get_query_seconds(const QueryDesc *query)
{
	return QUERY_INSTRUMENT(query) ? GET_SECONDS_SO_FAR(QUERY_INSTRUMENT(query)) : 0;
}

void
instrtime_install_hooks(TimingHooks hooks)
{
	instrtime_hooks = hooks;
	if (hooks.call_executor == NULL)
		instrtime_hooks.call_executor = instrtime_call_executor;
	prev_ExecutorRun = ExecutorRun_hook ? ExecutorRun_hook : standard_ExecutorRun;
	ExecutorRun_hook = run_executor;
	prev_ExecutorFinish = ExecutorFinish_hook ? ExecutorFinish_hook : standard_ExecutorFinish;
	ExecutorFinish_hook = finish_executor;
	instrtime_find_server_wrappers();
	instrtime_install_explain_hooks();
}
