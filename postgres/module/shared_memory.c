/* The module's shared memory, which it has only under shared_preload_libraries. */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/lwlock.h"
#include "storage/shmem.h"

#include "snapshot.h"

typedef struct SharedState
{
	SamplingStatistics statistics;
	PlanSlot plan_slots[FLEXIBLE_ARRAY_MEMBER]; /* MaxBackends of them */
} SharedState;

/* The server's under shared_preload_libraries, and otherwise the session's. */
SamplingStatistics *sampling_statistics;

static SharedState *shared_state;

static shmem_request_hook_type prev_shmem_request_hook;
static shmem_startup_hook_type prev_shmem_startup_hook;

static Size
compute_shared_size(void)
{
	return add_size(offsetof(SharedState, plan_slots), mul_size(MaxBackends, sizeof(PlanSlot)));
}

static void
initialize_statistics(void)
{
	pg_atomic_init_u64(&sampling_statistics->sampled_query_count, 0);
	pg_atomic_init_u64(&sampling_statistics->missed_alarm_count, 0);
}

static void
request_shared_memory(void)
{
	if (prev_shmem_request_hook)
		prev_shmem_request_hook();
	RequestAddinShmemSpace(compute_shared_size());
}

/* The rest of a slot is first written when it is used, so that an unused one takes little physical
 * memory. */
static void
attach_shared_memory(void)
{
	bool is_initialized;

	if (prev_shmem_startup_hook)
		prev_shmem_startup_hook();
	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
	shared_state = ShmemInitStruct("pg_instrtime", compute_shared_size(), &is_initialized);
	sampling_statistics = &shared_state->statistics;
	if (!is_initialized)
	{
		initialize_statistics();
		for (int index = 0; index < MaxBackends; index++)
		{
			pg_atomic_init_u32(&shared_state->plan_slots[index].sequence, 0);
			pg_atomic_init_u32(&shared_state->plan_slots[index].worker_totals.text_hash, 0);
			shared_state->plan_slots[index].pid = 0;
		}
	}
	LWLockRelease(AddinShmemInitLock);
}

void
install_shared_memory(void)
{
	static SamplingStatistics session_statistics;

	if (!process_shared_preload_libraries_in_progress)
	{
		sampling_statistics = &session_statistics;
		initialize_statistics();
		return;
	}
	prev_shmem_request_hook = shmem_request_hook;
	shmem_request_hook = request_shared_memory;
	prev_shmem_startup_hook = shmem_startup_hook;
	shmem_startup_hook = attach_shared_memory;
}

/* Returns NULL without shared memory, or if `index` is no backend's. */
PlanSlot *
get_plan_slot(int index)
{
	return shared_state != NULL && index >= 0 && index < MaxBackends ?
			   &shared_state->plan_slots[index] :
			   NULL;
}
