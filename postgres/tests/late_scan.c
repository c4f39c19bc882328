/*
 * Puts a custom scan on top of each plan.  Like TimescaleDB's, it times its child
 * by hand, and sets up the nodes below that only when the run has begun.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "executor/instrument.h"
#include "fmgr.h"
#include "nodes/extensible.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

static ExecutorStart_hook_type prev_ExecutorStart;

static void
begin_scan(CustomScanState *node, EState *estate, int flags)
{
}

static TupleTableSlot *
run_scan(CustomScanState *node)
{
	PlanState *child;
	TupleTableSlot *row;

	if (node->custom_ps == NIL)
		node->custom_ps = list_make1(ExecInitNode(
			linitial(((CustomScan *) node->ss.ps.plan)->custom_plans), node->ss.ps.state, 0));
	child = linitial(node->custom_ps);
	ResetPerTupleExprContext(node->ss.ps.state);
	InstrStartNode(child->instrument);
	row = child->ExecProcNodeReal(child);
	InstrStopNode(child->instrument, TupIsNull(row) ? 0 : 1);
	return row;
}

static void
end_scan(CustomScanState *node)
{
	ExecEndNode(linitial(node->custom_ps));
}

static Node *
create_scan(CustomScan *plan)
{
	static const CustomExecMethods methods = {"late", .BeginCustomScan = begin_scan,
											  .ExecCustomScan = run_scan,
											  .EndCustomScan = end_scan};
	CustomScanState *node = makeNode(CustomScanState);

	node->methods = &methods;
	return (Node *) node;
}

static void
late_ExecutorStart(QueryDesc *query, int flags)
{
	static const CustomScanMethods methods = {"late", create_scan};

	if (query->instrument_options & INSTRUMENT_TIMER)
	{
		CustomScan *scan = makeNode(CustomScan);

		scan->scan.plan.plan_node_id = 100;
		scan->custom_plans = list_make1(query->plannedstmt->planTree);
		scan->methods = &methods;
		query->plannedstmt->planTree = &scan->scan.plan;
	}
	prev_ExecutorStart(query, flags);
}

void
_PG_init(void)
{
	prev_ExecutorStart = ExecutorStart_hook ? ExecutorStart_hook : standard_ExecutorStart;
	ExecutorStart_hook = late_ExecutorStart;
}
