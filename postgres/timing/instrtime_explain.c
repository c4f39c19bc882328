/*
 * Reports, wherever a plan goes, the overhead that its times leave out and their sampling error.
 * SPDX-License-Identifier: MIT
 *
 * From 18 on that is part of the plan. Before, a plan cannot be extended, so it is a message of its
 * own beside the client's EXPLAIN or auto_explain's message.
 */
#include "postgres.h"

#include <math.h>

#include "access/parallel.h"
#include "commands/defrem.h"
#include "tcop/utility.h"

#include "instrtime_timing.h"

/* An error bound is shown only if it is over this fraction of the node's time. */
#define MIN_SHOWN_ERROR_FRACTION 0.05
/* Overhead is shown from this fraction of the elapsed time, and from this minimum. */
#define MIN_SHOWN_OVERHEAD_FRACTION 0.03
#define MIN_SHOWN_OVERHEAD_MS 1
/* A plan with few rows shows neither below this, so that its output does not depend on load. */
#define MAX_SMALL_PLAN_ROWS 40000
#define MIN_SHOWN_SMALL_PLAN_MS 50

const ActiveExplain *instrtime_active_explain;

static ProcessUtility_hook_type prev_ProcessUtility;

/* Returns 0 if it is too small to show. */
static double
get_shown_overhead_ms(const TimedQuery *timed)
{
	double overhead_ms = timed->totals.overhead_ns / 1e6;
	double min_ms =
		timed->row_count > MAX_SMALL_PLAN_ROWS ? MIN_SHOWN_OVERHEAD_MS : MIN_SHOWN_SMALL_PLAN_MS;

	return overhead_ms >=
				   Max(min_ms, MIN_SHOWN_OVERHEAD_FRACTION * timed->totals.elapsed_ns / 1e6) ?
			   overhead_ms :
			   0;
}

/* Returns a 95% bound on the node's total, or 0 if it is too small to show. */
static double
get_shown_error_ms(const TimedQuery *timed, const PlanState *node)
{
	const instr_work_totals *totals = &timed->totals;
	double total_ns;
	double worker_ns;
	double error_ns = 0;

	if (!timed->may_sample || node->instrument == NULL || node->instrument->nloops == 0 ||
		instrtime_is_measured_by_server(node))
		return 0;
	total_ns = GET_SECONDS(BASE_INSTRUMENT(node->instrument)->total) * 1e9;
	worker_ns = instrtime_sum_worker_seconds(node, false) * 1e9;
	if (totals->sampled_ns > 0)
	{
		/* The node is assumed to have the same share of the sampled time as of the whole. */
		double sampled_ns =
			Min(Max(total_ns - worker_ns, 0) / totals->elapsed_ns, 1) * totals->sampled_ns;

		error_ns =
			Min(instr_work_share_error_ns(sampled_ns, totals->sampled_ns, totals->max_period_ns),
				totals->sampled_ns) +
			totals->missed_ns;
	}
	/* Workers do not report whether they sampled, and cannot have while they were measured. */
	if (worker_ns > (timed->measures_start ? MEASURED_START_NS : MIN_SAMPLING_PERIOD_NS))
		error_ns = hypot(error_ns, instr_work_error_ns(worker_ns, MIN_SAMPLING_PERIOD_NS));
	if (timed->row_count <= MAX_SMALL_PLAN_ROWS && error_ns / 1e6 < MIN_SHOWN_SMALL_PLAN_MS)
		return 0;
	return error_ns > MIN_SHOWN_ERROR_FRACTION * total_ns ? error_ns / 1e6 : 0;
}

static void
process_utility(PlannedStmt *statement, const char *text, bool is_read_only_tree,
				ProcessUtilityContext context, ParamListInfo parameters,
				QueryEnvironment *environment, DestReceiver *destination,
				QueryCompletion *completion)
{
	const ActiveExplain *outer_explain = instrtime_active_explain;
	ActiveExplain explain = {(ExplainStmt *) statement->utilityStmt,
							 context == PROCESS_UTILITY_TOPLEVEL, error_context_stack};

	PG_TRY();
	{
		if (IsA(statement->utilityStmt, ExplainStmt))
			instrtime_active_explain = &explain;
		prev_ProcessUtility(statement, text, is_read_only_tree, context, parameters, environment,
							destination, completion);
	}
	PG_FINALLY();
	{
		instrtime_active_explain = outer_explain;
	}
	PG_END_TRY();
}

#if PG_VERSION_NUM >= 180000

/* EXPLAIN shows times with three decimals. */
#define MIN_NONZERO_MS 0.0005

static explain_per_node_hook_type prev_explain_per_node_hook;

/* The hook for a whole plan would do for the overhead, but 18's auto_explain does not call it. */
static void
explain_node(PlanState *node, List *ancestors, const char *relationship, const char *name,
			 ExplainState *es)
{
	TimedQuery *timed = es->analyze && es->timing ? instrtime_find_query(node->state) : NULL;
	double loop_count;
	double total_ms;
	double error_ms;
	double overhead_ms;

	if (prev_explain_per_node_hook)
		prev_explain_per_node_hook(node, ancestors, relationship, name, es);
	if (timed == NULL || node->instrument == NULL || (loop_count = node->instrument->nloops) == 0)
		return;
	total_ms = GET_SECONDS(BASE_INSTRUMENT(node->instrument)->total) * 1e3;
	error_ms = get_shown_error_ms(timed, node) / loop_count;
	overhead_ms = ancestors == NIL ? get_shown_overhead_ms(timed) : 0;
	if (overhead_ms > 0)
		ExplainPropertyFloat("Timing Overhead Left Out", "ms", overhead_ms, 3, es);
	if (total_ms / loop_count < MIN_NONZERO_MS && total_ms >= MIN_NONZERO_MS && loop_count > 1)
		ExplainPropertyFloat("Time of All Loops", "ms", total_ms, 3, es);
	if (error_ms > 0)
		ExplainPropertyFloat("Sampled Time Error", "ms", error_ms,
							 error_ms < 2 * MIN_NONZERO_MS ? 6 : 3, es);
}

#else

static ExecutorEnd_hook_type prev_ExecutorEnd;

static double
find_max_error_ms(const TimedQuery *timed, PlanState *node)
{
	double max_ms = get_shown_error_ms(timed, node);
	PlanState *child;

	FOR_EACH_CHILD(child, node)
		max_ms = fmax(max_ms, find_max_error_ms(timed, child));
	return max_ms;
}

/* Returns the message that goes with the plan, or NULL. */
static char *
format_message(QueryDesc *query, const TimedQuery *timed)
{
	double overhead_ms = get_shown_overhead_ms(timed);
	double error_ms = 0;
	char overhead[80] = "";
	PlanState *root;

	FOR_EACH_ROOT(root, query)
		error_ms = fmax(error_ms, find_max_error_ms(timed, root));
	if (overhead_ms > 0)
		snprintf(overhead, sizeof(overhead), "node times leave out %.1f ms of timing overhead",
				 overhead_ms);
	if (error_ms > 0)
		return psprintf("node times were sampled: each node's total over its loops is within %.1f "
						"ms or 5%% (95%% confidence)%s%s",
						error_ms, overhead_ms > 0 ? "; " : "", overhead);
	return overhead_ms > 0 ? pstrdup(overhead) : NULL;
}

static bool
is_shown_to_client(void)
{
	ListCell *cell;
	bool shows_times = true;

	if (instrtime_active_explain == NULL || !instrtime_active_explain->is_top_level ||
		instrtime_active_explain->error_context != error_context_stack)
		return false;
	foreach(cell, instrtime_active_explain->statement->options)
		if (strcmp(lfirst_node(DefElem, cell)->defname, "timing") == 0)
			shows_times = defGetBoolean(lfirst(cell));
	return shows_times;
}

/* Returns the level at which auto_explain logs this plan's times, or 0. */
static int
get_auto_explain_level(const QueryDesc *query)
{
	AutoExplainSettings settings;

	if (QUERY_INSTRUMENT(query) == NULL)
		return 0;
	settings = instrtime_get_auto_explain_settings();
	return settings.threshold_ms >= 0 &&
				   instrtime_get_query_seconds(query) * 1e3 >= settings.threshold_ms ?
			   settings.level :
			   0;
}

static void
end_executor(QueryDesc *query)
{
	TimedQuery *timed = !IsParallelWorker() && (query->instrument_options & INSTRUMENT_TIMER) ?
							instrtime_find_query(query->estate) :
							NULL;
	bool is_for_client = timed != NULL && is_shown_to_client();
	int level = timed != NULL ? get_auto_explain_level(query) : 0;
	char *message = is_for_client || level != 0 ? format_message(query, timed) : NULL;

	prev_ExecutorEnd(query);
	if (message == NULL)
		return;
	if (is_for_client && level != NOTICE)
		ereport(NOTICE, errmsg("%s", message));
	if (level != 0)
		ereport(level, errmsg("%s", message), errhidestmt(true));
	pfree(message);
}

#endif

void
instrtime_install_explain_hooks(void)
{
	prev_ProcessUtility = ProcessUtility_hook ? ProcessUtility_hook : standard_ProcessUtility;
	ProcessUtility_hook = process_utility;
#if PG_VERSION_NUM >= 180000
	prev_explain_per_node_hook = explain_per_node_hook;
	explain_per_node_hook = explain_node;
#else
	prev_ExecutorEnd = ExecutorEnd_hook ? ExecutorEnd_hook : standard_ExecutorEnd;
	ExecutorEnd_hook = end_executor;
#endif
}
