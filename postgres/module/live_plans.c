/* Snapshots in shared memory, and pg_instrtime_get_plan(). */
#include "postgres.h"

#include "catalog/pg_authid.h"
#include "fmgr.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "parser/scansup.h"
#include "storage/proc.h"
#include "storage/procarray.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/wait_event.h"

#include "snapshot.h"

/* A writer takes microseconds, unless it is preempted. */
#define RETRY_DELAY_US 100

static void
begin_write(PlanSlot *slot)
{
	/* A full barrier: a reader that sees any of the new contents also sees the odd sequence number.
	 */
	pg_atomic_fetch_add_u32(&slot->sequence, 1);
}

static void
end_write(PlanSlot *slot, int pid)
{
	slot->pid = pid;
	/* A full barrier, which publishes the contents. */
	pg_atomic_fetch_add_u32(&slot->sequence, 1);
}

/* In a signal handler. The caller must have called try_begin_snapshot. */
void
publish_snapshot(void)
{
	PlanSlot *slot = get_plan_slot(MY_SLOT_INDEX);

	if (slot == NULL)
		return;
	begin_write(slot);
	take_snapshot(&slot->snapshot);
	end_write(slot, MyProcPid);
}

/* No statement is running, so the signal handler does not write. */
void
clear_published_snapshot(void)
{
	PlanSlot *slot = get_plan_slot(MY_SLOT_INDEX);

	if (slot == NULL || slot->pid == 0)
		return;
	begin_write(slot);
	end_write(slot, 0);
}

/* Returns false if no slot has a snapshot of that process. */
static bool
copy_published_snapshot(int pid, PlanSnapshot *snapshot)
{
	PlanSlot *slot;

	for (int index = 0; (slot = get_plan_slot(index)) != NULL; index++)
	{
		for (;;)
		{
			uint32 sequence = pg_atomic_read_u32(&slot->sequence);

			pg_read_barrier();
			if (slot->pid != pid)
				break;
			memcpy(snapshot, &slot->snapshot, sizeof(PlanSnapshot));
			pg_read_barrier();
			if (sequence % 2 == 0 && sequence == pg_atomic_read_u32(&slot->sequence))
				return true;
			CHECK_FOR_INTERRUPTS();
			pg_usleep(RETRY_DELAY_US);
		}
	}
	return false;
}

/* Letter case and surrounding spaces are ignored. */
static ExplainFormat
parse_format(const char *argument)
{
	const char *start = argument;
	int length;

	while (scanner_isspace(*start))
		start++;
	for (length = strlen(start); length > 0 && scanner_isspace(start[length - 1]);)
		length--;
	if (pg_strcasecmp(pnstrdup(start, length), "text") == 0)
		return EXPLAIN_FORMAT_TEXT;
	if (pg_strcasecmp(pnstrdup(start, length), "json") == 0)
		return EXPLAIN_FORMAT_JSON;
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("unrecognized format \"%s\"", argument),
			errhint("The formats are \"text\" and \"json\"."));
}

/* A conversion would need the catalogs' functions, and could fail. */
static void
replace_foreign_characters(PlanSnapshot *snapshot)
{
	for (int offset = 0;
		 snapshot->encoding != GetDatabaseEncoding() && offset < snapshot->string_bytes; offset++)
		if (IS_HIGHBIT_SET(snapshot->strings[offset]))
			snapshot->strings[offset] = '?';
}

PG_FUNCTION_INFO_V1(pg_instrtime_get_plan);

PGDLLEXPORT Datum
pg_instrtime_get_plan(PG_FUNCTION_ARGS)
{
	int pid = PG_GETARG_INT32(0);
	FormatOptions options = {parse_format(text_to_cstring(PG_GETARG_TEXT_PP(1))),
							 .max_bytes = INT_MAX, .shows_age = true};
	PlanSnapshot *snapshot = palloc(sizeof(PlanSnapshot));
	volatile PGPROC *process;
	Oid role_id;
	uint32 wait_event;

	if (get_plan_slot(0) == NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("pg_instrtime_get_plan needs pg_instrtime in shared_preload_libraries"));
	if ((process = BackendPidGetProc(pid)) == NULL || !IS_CLIENT_BACKEND(process) ||
		!OidIsValid(role_id = process->roleId))
		PG_RETURN_NULL();
	if (!has_privs_of_role(GetUserId(), role_id) &&
		!has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied to read the plan of process %d", pid),
				errdetail("Only roles with privileges of that process's role, or of "
						  "\"pg_read_all_stats\", may read it."));
	if (!copy_published_snapshot(pid, snapshot))
		PG_RETURN_NULL();
	wait_event = process->wait_event_info;
	/* The process may have exited meanwhile, and another have taken its pid. */
	pg_read_barrier();
	if (process->pid != pid || process->roleId != role_id)
		PG_RETURN_NULL();

	replace_foreign_characters(snapshot);
	while (options.statement_count < snapshot->statement_count &&
		   (!snapshot->statements[options.statement_count].has_other_user || superuser()))
		options.statement_count++;
	options.wait_event_type = pgstat_get_wait_event_type(wait_event);
	options.wait_event = pgstat_get_wait_event(wait_event);
	PG_RETURN_TEXT_P(cstring_to_text(format_snapshot(snapshot, &options)));
}
