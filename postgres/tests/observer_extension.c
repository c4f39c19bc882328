/*
 * An extension that does to plan nodes what tracers and query monitors do: it
 * inspects running ones, stops them on an error, and copies one node's
 * ExecProcNode to others.
 */
#include "postgres.h"

/* Before the server's own, which must not change the structs that follow. */
#include "instr_time.h"

#include "executor/executor.h"
#include "executor/instrument.h"
#include "fmgr.h"
#include "nodes/nodeFuncs.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

#if PG_VERSION_NUM >= 180000
#define ONCE(text)
#else
#define ONCE(text) , text
#endif

#if PG_VERSION_NUM >= 190000
#define COMMON(node) (&(node)->instrument->instr)
#define TOTAL_MS(node) INSTR_TIME_GET_MILLISEC(COMMON(node)->total)
#else
#define COMMON(node) ((node)->instrument)
#define TOTAL_MS(node) (COMMON(node)->total * 1000)
#endif

static ExecutorRun_hook_type prev_ExecutorRun;
static PlanState *timed_root;
static ExecProcNodeMtd borrowed;
static bool is_sharing_function;

static bool
copy_function(PlanState *node, void *context)
{
	node->ExecProcNode = borrowed;
	return planstate_tree_walker(node, copy_function, context);
}

static void
observer_ExecutorRun(QueryDesc *query, ScanDirection direction, uint64 count ONCE(bool once))
{
	PlanState *outer_root = timed_root;

	if (is_sharing_function)
		copy_function(query->planstate, NULL);
	if (outer_root == NULL && query->planstate->instrument != NULL)
		timed_root = query->planstate;
	PG_TRY();
	{
		prev_ExecutorRun(query, direction, count ONCE(once));
	}
	PG_CATCH();
	{
		for (PlanState *node = timed_root; node != NULL && outer_root == NULL;
			 node = outerPlanState(node))
		{
			InstrStopNode(node->instrument, 0);
			InstrEndLoop(node->instrument);
			fprintf(stderr, "stopped after %.0f ms and %d buffers\n", TOTAL_MS(node),
					(int) (COMMON(node)->bufusage.shared_blks_hit +
						   COMMON(node)->bufusage.shared_blks_read));
		}
		timed_root = outer_root;
		PG_RE_THROW();
	}
	PG_END_TRY();
	timed_root = outer_root;
}

/* How long the calling scan's call has run, or NULL if it or a node above is not marked as running.
 */
PG_FUNCTION_INFO_V1(get_running_ms);
Datum
get_running_ms(PG_FUNCTION_ARGS)
{
	instr_time now;
	PlanState *scan = NULL;

	for (PlanState *node = timed_root; node != NULL; node = outerPlanState(node))
	{
		if (INSTR_TIME_IS_ZERO(COMMON(node)->starttime))
			PG_RETURN_NULL();
		scan = node;
	}
	INSTR_TIME_SET_CURRENT(now);
	INSTR_TIME_SUBTRACT(now, COMMON(scan)->starttime);
	PG_RETURN_FLOAT8(INSTR_TIME_GET_MILLISEC(now));
}

/* Adds to the root's time from outside its wrapper, as the server does when it shuts a plan down.
 */
PG_FUNCTION_INFO_V1(add_root_time);
Datum
add_root_time(PG_FUNCTION_ARGS)
{
	instr_time uptime;

	INSTR_TIME_SET_CURRENT(uptime);
	INSTR_TIME_ADD(timed_root->instrument->counter, uptime);
	PG_RETURN_BOOL(true);
}

/* From now on, every node of every query gets the calling scan's function. */
PG_FUNCTION_INFO_V1(share_function);
Datum
share_function(PG_FUNCTION_ARGS)
{
	borrowed = outerPlanState(timed_root)->ExecProcNode;
	is_sharing_function = true;
	PG_RETURN_BOOL(true);
}

/* On 15 a module's names are global, and this must not capture pg_instrtime's. */
PGDLLEXPORT void take_snapshot(void);
void
take_snapshot(void)
{
	abort();
}

void
_PG_init(void)
{
	prev_ExecutorRun = ExecutorRun_hook ? ExecutorRun_hook : standard_ExecutorRun;
	ExecutorRun_hook = observer_ExecutorRun;
}
