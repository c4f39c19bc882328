/* Keeps the stack of running statements, while a setting needs snapshots of them. */
#include "postgres.h"

#include "access/parallel.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "storage/ipc.h"
#include "tcop/utility.h"

#include "snapshot.h"

/* A snapshot is at most two periods old, and its workers' figures two more. */
#define SNAPSHOT_PERIOD_MS 240

/* Makes the server allocate instrumentation, and leaves it plain which options others have
 * requested. */
#define INSTRUMENT_TRACKED (1 << 29)

bool track_plans;
int log_unfinished_after_ms = -1;

/* A signal handler reads it. A statement leaves the stack before its plan's memory is freed. */
RunningStatement *volatile innermost_statement;

static ExecutorStart_hook_type prev_ExecutorStart;
static ProcessUtility_hook_type prev_ProcessUtility;

static bool
is_tracking_enabled(void)
{
	return log_unfinished_after_ms >= 0 ||
		   (track_plans && get_plan_slot(0) != NULL && instrtime_can_use_timeouts());
}

/* A worker tracks only the plan of its leader, which decides on the instrumentation for both. */
static void
start_executor(QueryDesc *query, int flags)
{
	int requested_options = query->instrument_options;
	bool is_tracked = is_tracking_enabled() && !(flags & EXEC_FLAG_EXPLAIN_ONLY);

	if (is_tracked && IsParallelWorker())
		is_tracked =
			query->dest->mydest == DestTupleQueue && (requested_options & INSTRUMENT_TIMER);
	if (is_tracked)
		query->instrument_options |= INSTRUMENT_TRACKED;
	prev_ExecutorStart(query, flags);
	if (!is_tracked)
		return;
	if (query->instrument_options != INSTRUMENT_ALL && !(requested_options & INSTRUMENT_TRACKED))
		query->instrument_options &= ~INSTRUMENT_TRACKED;
	create_tracked_plan(query);
}

/* In a signal handler. */
static void
handle_period(void)
{
	if (innermost_statement == NULL || !try_begin_snapshot())
		return;
	if (IsParallelWorker())
		publish_worker_counters(innermost_statement);
	else if (track_plans)
		publish_snapshot();
	end_snapshot();
	request_checkpoints_if_log_is_due();
}

/* A FATAL error does not unwind the stack, and the plans' memory is about to be freed. */
static void
forget_statements_at_exit(int code, Datum argument)
{
	innermost_statement = NULL;
	instrtime_stop_periodic_handler();
	clear_published_snapshot();
}

/* Includes the plan's earlier runs. It is async-signal-safe. */
int64
get_statement_ns(const RunningStatement *statement)
{
	int64 call_ns = instr_time_now_fast() - statement->start_ns;

	return Max(call_ns, 0) + (statement->plan != NULL ? statement->plan->earlier_runs_ns : 0);
}

static pg_noinline void
begin_outermost_statement(RunningStatement *statement)
{
	static int exit_callback_pid;
	int64 delay_ms;

	prepare_clock();
	if (exit_callback_pid != MyProcPid)
		before_shmem_exit(forget_statements_at_exit, 0);
	exit_callback_pid = MyProcPid;
	statement->start_ns = instr_time_now_fast();
	delay_ms = reset_unfinished_log(statement->start_ns,
									statement->plan != NULL ? statement->plan->earlier_runs_ns : 0);
	/* The log alone needs no timeout before its first message, and each can end a sleep early. */
	if (track_plans || IsParallelWorker() || delay_ms < SNAPSHOT_PERIOD_MS)
		delay_ms = SNAPSHOT_PERIOD_MS;
	instrtime_start_periodic_handler(handle_period, Min(delay_ms, PG_INT32_MAX),
									 SNAPSHOT_PERIOD_MS);
}

static inline void
begin_nested_statement(RunningStatement *statement, TrackedPlan *outer_plan)
{
	statement->start_ns = instr_time_now_fast();
	if (outer_plan == NULL)
		return;
	outer_plan->timed = instrtime_find_query(outer_plan->query->estate);
	list_new_triggers(outer_plan);
}

static inline void
push_statement(RunningStatement *statement)
{
	RunningStatement *outer = innermost_statement;

	if (outer == NULL)
		begin_outermost_statement(statement);
	else
		begin_nested_statement(statement, outer->plan);
	statement->outer = outer;
	statement->depth = outer != NULL ? outer->depth + 1 : 0;
	statement->user_id = GetUserId();
	/* A signal handler must find it complete. */
	pg_compiler_barrier();
	innermost_statement = statement;
}

/* Inside PG_TRY, which pops it again. One callback serves the whole stack. */
static void
push_error_context(ErrorContextCallback *callback)
{
	if (innermost_statement->outer != NULL)
		return;
	*callback = (ErrorContextCallback){.previous = error_context_stack, .callback = record_error};
	error_context_stack = callback;
}

static void
pop_statement(RunningStatement *statement)
{
	innermost_statement = statement->outer;
	pg_compiler_barrier();
	if (statement->plan != NULL)
		statement->plan->earlier_runs_ns = get_statement_ns(statement);
	if (statement->outer == NULL)
	{
		instrtime_stop_periodic_handler();
		clear_published_snapshot();
	}
}

static pg_noinline void
call_executor_with_plan(const ExecutorCall *call, TrackedPlan *plan)
{
	QueryDesc *query = call->query;
	RunningStatement statement = {
		.plan = plan, .text = query->sourceText, .query_id = query->plannedstmt->queryId};
	ErrorContextCallback error_context;

	if (call->is_finish)
		list_new_triggers(plan);
	if (query->plannedstmt->parallelModeNeeded && plan->earlier_runs_ns == 0 && !IsInParallelMode())
		reset_worker_totals(&statement);
	push_statement(&statement);
	PG_TRY();
	{
		push_error_context(&error_context);
		instrtime_call_executor(call);
		if (IsParallelWorker() && try_begin_snapshot())
		{
			publish_worker_counters(&statement);
			end_snapshot();
		}
	}
	PG_FINALLY();
	{
		pop_statement(&statement);
	}
	PG_END_TRY();
}

void
call_executor_tracked(const ExecutorCall *call)
{
	const QueryDesc *query = call->query;
	/* Only triggers and data-modifying CTEs make ExecutorFinish take time. */
	bool can_take_time =
		!call->is_finish || query->operation != CMD_SELECT || query->plannedstmt->hasModifyingCTE;
	TrackedPlan *plan = can_take_time && query->planstate->instrument != NULL ?
							find_tracked_plan(query->estate) :
							NULL;

	if (plan != NULL)
		call_executor_with_plan(call, plan);
	else
		instrtime_call_executor(call);
}

static void
process_utility_tracked(PlannedStmt *utility, const char *text, bool is_read_only_tree,
						ProcessUtilityContext context, ParamListInfo parameters,
						QueryEnvironment *environment, DestReceiver *destination,
						QueryCompletion *completion)
{
	RunningStatement statement = {.text = text, .query_id = utility->queryId};
	ErrorContextCallback error_context;

	if (!is_tracking_enabled() || IsParallelWorker() || context == PROCESS_UTILITY_SUBCOMMAND)
	{
		prev_ProcessUtility(utility, text, is_read_only_tree, context, parameters, environment,
							destination, completion);
		return;
	}
	push_statement(&statement);
	PG_TRY();
	{
		push_error_context(&error_context);
		prev_ProcessUtility(utility, text, is_read_only_tree, context, parameters, environment,
							destination, completion);
	}
	PG_FINALLY();
	{
		pop_statement(&statement);
	}
	PG_END_TRY();
}

/* A checkpoint cannot be requested without a timeout, or of the drop-in's wrappers under `off`. */
bool
needs_checkpoints(void)
{
	return log_unfinished_after_ms >= 0 &&
		   (!instrtime_can_use_timeouts() || instrtime_node_timing == NODE_TIMING_OFF);
}

void
install_tracking(void)
{
	prev_ExecutorStart = ExecutorStart_hook ? ExecutorStart_hook : standard_ExecutorStart;
	ExecutorStart_hook = start_executor;
	prev_ProcessUtility = ProcessUtility_hook ? ProcessUtility_hook : standard_ProcessUtility;
	ProcessUtility_hook = process_utility_tracked;
}
