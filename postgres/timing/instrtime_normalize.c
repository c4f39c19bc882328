/*
 * The passes that make a plan's times consistent. SPDX-License-Identifier: MIT
 *
 * The last samples' weights are missing from the clock's readings, so times are scaled to the
 * query's work. A node that no sample found is raised to a minimum. A node that its parent times on
 * the server's clock may hold overhead, and is limited to what its parent has left. A worker's part
 * of a node has been through this in the worker.
 */
#include "postgres.h"

#include "instrtime_timing.h"

/* A node that ran took at least this long, which EXPLAIN rounds to 0.001 ms, and this long for each
 * call. */
#ifdef USE_CLOCK_MONOTONIC_COARSE
#define MIN_NODE_SECONDS 0
#define MIN_CALL_SECONDS 0
#else
#define MIN_NODE_SECONDS 0.6e-6
#define MIN_CALL_SECONDS 1e-9
#endif

/* Returns what workers have added to the node's total, or to its start-up time. */
double
instrtime_sum_worker_seconds(const PlanState *node, bool is_startup)
{
	double seconds = 0;

	for (int index = 0;
		 node->worker_instrument != NULL && index < node->worker_instrument->num_workers; index++)
	{
		const NodeInstrumentation *worker = &node->worker_instrument->instrument[index];

		seconds += GET_SECONDS(is_startup ? worker->startup : BASE_INSTRUMENT(worker)->total);
	}
	return seconds;
}

/* Returns this process's part of the node's total. */
static double
get_local_seconds(const PlanState *node)
{
	if (node->instrument == NULL)
		return 0;
	return Max(GET_SECONDS(BASE_INSTRUMENT(node->instrument)->total) -
				   instrtime_sum_worker_seconds(node, false),
			   0);
}

/* The start-up time keeps its share. */
static void
set_local_seconds(PlanState *node, double seconds)
{
	double previous_seconds = get_local_seconds(node);
	double worker_startup = instrtime_sum_worker_seconds(node, true);
	double startup = Max(GET_SECONDS(node->instrument->startup) - worker_startup, 0);

	SET_SECONDS(BASE_INSTRUMENT(node->instrument)->total,
				instrtime_sum_worker_seconds(node, false) + seconds);
	SET_SECONDS(node->instrument->startup,
				worker_startup +
					seconds * (startup < previous_seconds ? startup / previous_seconds : 1));
}

/* These run no wrapper inside, so the server's time for them holds no overhead. */
bool
instrtime_is_measured_by_server(const PlanState *node)
{
	return IsA(node, BitmapIndexScanState) || IsA(node, BitmapAndState) || IsA(node, BitmapOrState);
}

static bool
is_free_of_overhead(const PlanState *node)
{
	return instrtime_has_own_wrapper(node) || instrtime_is_measured_by_server(node);
}

/*
 * Scales a subtree, and raises each node to its minimum. Returns the time that this added to the
 * node, and adds to *required_seconds what its parent must hold.
 */
static double
scale_and_raise(PlanState *node, TimedQuery *timed, double scale, double *required_seconds)
{
	NodeInstrumentation *instrument = node->instrument;
	double added_seconds = 0;
	double min_seconds = 0;
	double seconds;
	PlanState *child;

	FOR_EACH_CHILD(child, node)
		added_seconds += scale_and_raise(child, timed, scale, &min_seconds);
	if (instrument == NULL)
		return added_seconds;
	InstrEndLoop(instrument);
	timed->row_count += instrument->ntuples;
	if (instrument->nloops > 0 && instrtime_sum_worker_seconds(node, false) == 0)
		min_seconds =
			Max(min_seconds, Max(MIN_NODE_SECONDS,
								 MIN_CALL_SECONDS * (instrument->ntuples + instrument->nloops)));
	seconds = get_local_seconds(node) * (instrtime_is_measured_by_server(node) ? 1 : scale) +
			  added_seconds;
	set_local_seconds(node, Max(seconds, min_seconds));
	if (is_free_of_overhead(node))
		added_seconds += Max(min_seconds - seconds, 0);
	*required_seconds += is_free_of_overhead(node) ? Max(seconds, min_seconds) : min_seconds;
	return added_seconds;
}

/* Multiplies the node by `factor`, and fits its children into the result: first those that are free
 * of overhead. */
static void
fit_subtree(PlanState *node, double factor)
{
	double previous_seconds = get_local_seconds(node);
	double exact_seconds = 0;
	double other_seconds = 0;
	double other_factor = factor;
	PlanState *child;

	if (node->instrument == NULL)
		return;
	set_local_seconds(node, previous_seconds * factor);
	FOR_EACH_CHILD(child, node)
		*(is_free_of_overhead(child) ? &exact_seconds : &other_seconds) += get_local_seconds(child);
	if (other_seconds > 0 && exact_seconds + other_seconds > previous_seconds)
		other_factor *= Max(previous_seconds - exact_seconds, 0) / other_seconds;
	FOR_EACH_CHILD(child, node)
		fit_subtree(child, is_free_of_overhead(child) ? factor : other_factor);
}

void
instrtime_normalize_times(QueryDesc *query, TimedQuery *timed)
{
	double work_seconds = (timed->totals.elapsed_ns - timed->totals.overhead_ns) / 1e9;
	double scale = work_seconds * 1e9 / Max(timed->work_ns, 1);
	PlanState *root;

	timed->row_count = 0;
	FOR_EACH_ROOT(root, query)
	{
		double required_seconds = 0;
		double max_seconds = Max(work_seconds, MIN_NODE_SECONDS);

		scale_and_raise(root, timed, scale, &required_seconds);
		fit_subtree(root, get_local_seconds(root) > max_seconds ?
							  max_seconds / get_local_seconds(root) :
							  1);
	}
}
