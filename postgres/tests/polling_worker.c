/*
 * LOAD starts a background worker and waits for its exit. The worker calls the SQL function
 * run_iteration, sleeps on its latch, and records in the table worker_sleeps whether the sleep
 * timed out.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "postmaster/bgworker.h"
#include "storage/latch.h"
#include "utils/snapmgr.h"
#include "utils/wait_event.h"

PG_MODULE_MAGIC;

#define ITERATION_COUNT 5
#define SLEEP_MS 50

PGDLLEXPORT void _PG_init(void);
PGDLLEXPORT void run_polling_worker(Datum database);

static void
execute_in_transaction(const char *statement)
{
	SetCurrentStatementStartTimestamp();
	StartTransactionCommand();
	SPI_connect();
	PushActiveSnapshot(GetTransactionSnapshot());
	SPI_execute(statement, false, 0);
	PopActiveSnapshot();
	SPI_finish();
	CommitTransactionCommand();
}

void
run_polling_worker(Datum database)
{
	BackgroundWorkerUnblockSignals();
	BackgroundWorkerInitializeConnectionByOid(DatumGetObjectId(database), InvalidOid, 0);
	for (int iteration = 0; iteration < ITERATION_COUNT; iteration++)
	{
		int events;

		ResetLatch(MyLatch);
		execute_in_transaction("SELECT run_iteration()");
		events = WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, SLEEP_MS,
						   PG_WAIT_EXTENSION);
		execute_in_transaction(events == WL_TIMEOUT ? "INSERT INTO worker_sleeps VALUES (true)" :
													  "INSERT INTO worker_sleeps VALUES (false)");
	}
}

void
_PG_init(void)
{
	BackgroundWorkerHandle *handle;
	BackgroundWorker worker = {
		.bgw_name = "polling_worker",
		.bgw_library_name = "polling_worker",
		.bgw_function_name = "run_polling_worker",
		.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION,
		.bgw_start_time = BgWorkerStart_RecoveryFinished,
		.bgw_restart_time = BGW_NEVER_RESTART,
		.bgw_main_arg = ObjectIdGetDatum(MyDatabaseId),
		.bgw_notify_pid = MyProcPid,
	};

	if (MyBgworkerEntry == NULL && RegisterDynamicBackgroundWorker(&worker, &handle))
		WaitForBackgroundWorkerShutdown(handle);
}
