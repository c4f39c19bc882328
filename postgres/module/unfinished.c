/*
 * Logs the plan of a statement that fails, or is still running.
 *
 * An error context callback takes the snapshot, since it runs for ERROR and FATAL alike while the
 * plan is intact. emit_log_hook marks it final, which an error that is caught never reaches. The
 * abort of the transaction or subtransaction then logs it.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "access/xact.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/guc_tables.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "snapshot.h"

#define NS_PER_MILLISECOND INT64CONST(1000000)
#define MIN_STILL_RUNNING_MS 100
/* Leaves room in 64 kB for the first line and log_line_prefix. */
#define MAX_PLAN_BYTES 63000
#define MAX_STATUS_BYTES 512

typedef enum ErrorState
{
	ERROR_NONE,
	ERROR_RAISED,
	ERROR_FINAL,
} ErrorState;

static struct
{
	ErrorState state;
	int sqlstate;
	TimestampTz statement_start;
	char status[MAX_STATUS_BYTES];
	PlanSnapshot snapshot;
} last_error;

/* Of the outermost statement. */
static int64 outermost_start_ns;
static int64 next_log_ns;

static emit_log_hook_type prev_emit_log_hook;

static bool
uses_json_format(void)
{
	struct config_generic *setting = instrtime_find_setting("auto_explain.log_format", PGC_ENUM);

	return setting != NULL && *SETTING_AS(setting, enum)->variable == EXPLAIN_FORMAT_JSON;
}

/* It goes to the server's log only, since it may show statements that run under another user. */
static void
log_snapshot(const PlanSnapshot *snapshot, const char *label, const char *status)
{
	FormatOptions options = {uses_json_format() ? EXPLAIN_FORMAT_JSON : EXPLAIN_FORMAT_TEXT,
							 snapshot->statement_count, MAX_PLAN_BYTES, .status = status};
	char *plan = format_snapshot(snapshot, &options);

	/* auto_explain logs the object alone. */
	if (options.format == EXPLAIN_FORMAT_JSON)
	{
		strrchr(plan, '}')[1] = '\0';
		plan = strchr(plan, '{');
	}
	ereport(LOG_SERVER_ONLY,
			errmsg_internal("%s %.3f ms  plan:\n%s", label,
							snapshot->statements[0].duration_ns / 1e6, plan),
			errhidestmt(true), errhidecontext(true));
}

/* Returns the previous context, for leave_scratch_context. */
static MemoryContext
enter_scratch_context(void)
{
	return MemoryContextSwitchTo(
		AllocSetContextCreate(TopMemoryContext, "pg_instrtime log", ALLOCSET_DEFAULT_SIZES));
}

static void
leave_scratch_context(MemoryContext previous_context)
{
	MemoryContextDelete(MemoryContextSwitchTo(previous_context));
}

/* Messages come at the threshold, and each time that the statement's age doubles. */
static void
schedule_log_after(int64 now_ns)
{
	int64 age_ns = Max(log_unfinished_after_ms, MIN_STILL_RUNNING_MS) * NS_PER_MILLISECOND;

	while (outermost_start_ns + age_ns <= now_ns)
		age_ns *= 2;
	next_log_ns = outermost_start_ns + age_ns;
}

/* `age_ns` is the time of the statement's earlier runs. Returns the milliseconds until a message is
 * due, rounded up. */
int64
reset_unfinished_log(int64 now_ns, int64 age_ns)
{
	outermost_start_ns = now_ns - age_ns;
	schedule_log_after(now_ns);
	if (last_error.state == ERROR_RAISED)
		last_error.state = ERROR_NONE;
	return (next_log_ns - now_ns) / NS_PER_MILLISECOND + 1;
}

static bool
is_logging_enabled(void)
{
	return log_unfinished_after_ms >= 0 && innermost_statement != NULL && !IsParallelWorker();
}

static bool
is_running_plan_due(void)
{
	return is_logging_enabled() && instr_time_now_fast() >= next_log_ns;
}

/* In a signal handler, for the nodes that the server times. The others have checkpoints anyway. */
void
request_checkpoints_if_log_is_due(void)
{
	if (!is_running_plan_due())
		return;
	for (const RunningStatement *statement = innermost_statement; statement != NULL;
		 statement = statement->outer)
		for (int index = 0; statement->plan != NULL && index < statement->plan->node_count; index++)
			instrtime_request_checkpoint(statement->plan->nodes[index].state);
}

/* Called by a node's wrapper, outside the node's own code. */
void
log_running_plan_if_due(void)
{
	MemoryContext previous_context;
	PlanSnapshot *snapshot;

	if (!is_running_plan_due())
		return;
	schedule_log_after(instr_time_now());
	previous_context = enter_scratch_context();
	snapshot = palloc(sizeof(PlanSnapshot));
	/* ereport would otherwise act on a pending cancel here, where the server does not expect one.
	 */
	HOLD_INTERRUPTS();
	if (try_begin_snapshot())
	{
		take_snapshot(snapshot);
		end_snapshot();
		/* pgBadger would count a message with "duration:" as an execution. */
		log_snapshot(snapshot, "running for", "still running");
	}
	RESUME_INTERRUPTS();
	leave_scratch_context(previous_context);
}

/* The error context callback. It also runs for notices, and for errors that will be caught. */
void
record_error(void *argument)
{
	int64 age_ns;

	if (!is_logging_enabled() || geterrcode() == ERRCODE_SUCCESSFUL_COMPLETION ||
		last_error.state == ERROR_FINAL)
		return;
	/* statement_timeout also counts the planning. A cursor's query is older than its FETCH. */
	age_ns = instr_time_now() - outermost_start_ns;
	if (MyBackendType == B_BACKEND)
		age_ns = Max(age_ns, (GetCurrentTimestamp() - GetCurrentStatementStartTimestamp()) * 1000);
	if (age_ns < log_unfinished_after_ms * NS_PER_MILLISECOND || !try_begin_snapshot())
		return;
	take_snapshot(&last_error.snapshot);
	end_snapshot();
	last_error.snapshot.statements[0].duration_ns = age_ns;
	last_error.sqlstate = geterrcode();
	last_error.statement_start = GetCurrentStatementStartTimestamp();
	last_error.state = last_error.snapshot.node_count > 0 ? ERROR_RAISED : ERROR_NONE;
}

static void
mark_error_final(ErrorData *error)
{
	if (last_error.state == ERROR_RAISED && error->elevel >= ERROR &&
		error->sqlerrcode == last_error.sqlstate &&
		last_error.statement_start == GetCurrentStatementStartTimestamp())
	{
		const char *message = error->message != NULL ? error->message : "";
		int length = pg_encoding_mbcliplen(GetDatabaseEncoding(), message, strlen(message),
										   MAX_STATUS_BYTES - 1);

		strlcpy(last_error.status, message, length + 1);
		last_error.state = ERROR_FINAL;
	}
	if (prev_emit_log_hook)
		prev_emit_log_hook(error);
}

static void
log_final_plan(void)
{
	MemoryContext previous_context;

	if (last_error.state != ERROR_FINAL)
		return;
	last_error.state = ERROR_NONE;
	previous_context = enter_scratch_context();
	log_snapshot(&last_error.snapshot, "duration:", last_error.status);
	leave_scratch_context(previous_context);
}

static void
handle_transaction_event(XactEvent event, void *argument)
{
	if (event == XACT_EVENT_ABORT)
		log_final_plan();
}

/* An error under a SAVEPOINT aborts only the subtransaction. */
static void
handle_subtransaction_event(SubXactEvent event, SubTransactionId id, SubTransactionId parent_id,
							void *argument)
{
	if (event == SUBXACT_EVENT_ABORT_SUB)
		log_final_plan();
}

void
install_unfinished_log(void)
{
	prev_emit_log_hook = emit_log_hook;
	emit_log_hook = mark_error_final;
	RegisterXactCallback(handle_transaction_event, NULL);
	RegisterSubXactCallback(handle_subtransaction_event, NULL);
}
