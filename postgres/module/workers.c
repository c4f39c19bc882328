/*
 * Parallel workers' figures while the query runs. The server reports them only when a Gather shuts
 * down.
 *
 * Each worker adds what its nodes have gained to a table in its leader's slot, so the figures of a
 * worker that has exited remain. Only atomic operations are used, since both sides may be in a
 * signal handler.
 */
#include "postgres.h"

#include "common/hashfn.h"
#include "miscadmin.h"

#include "snapshot.h"

#define MAX_HASHED_TEXT_BYTES 1024

/* A worker has the text of its leader's statement. The result is never 0. */
static uint32
hash_statement(const RunningStatement *statement)
{
	const char *text = statement->text != NULL ? statement->text : "";

	return hash_bytes((const unsigned char *) text, strnlen(text, MAX_HASHED_TEXT_BYTES)) | 1;
}

/* Returns NULL unless that backend's table is for `statement`. */
static WorkerTotals *
find_totals(int slot_index, const RunningStatement *statement)
{
	PlanSlot *slot = get_plan_slot(slot_index);

	return slot != NULL &&
				   pg_atomic_read_u32(&slot->worker_totals.text_hash) == hash_statement(statement) ?
			   &slot->worker_totals :
			   NULL;
}

/* Returns NULL if the node has no entry and `may_add` is false, or the table is full. */
static pg_atomic_uint64 *
find_counters(WorkerTotals *totals, const PlanState *node, bool may_add)
{
	uint32 key = node->plan->plan_node_id + 1;

	for (int probe = 0; probe < MAX_WORKER_NODES; probe++)
	{
		int index = (key + probe) % MAX_WORKER_NODES;
		uint32 found_key = pg_atomic_read_u32(&totals->keys[index]);

		if (found_key == 0 && may_add &&
			pg_atomic_compare_exchange_u32(&totals->keys[index], &found_key, key))
			found_key = key;
		if (found_key == key || found_key == 0)
			return found_key == key ? totals->counters[index] : NULL;
	}
	if (may_add)
		pg_atomic_write_u32(&totals->has_overflowed, true);
	return NULL;
}

/* In the leader, before it launches the statement's first worker, which orders these stores. */
void
reset_worker_totals(const RunningStatement *statement)
{
	PlanSlot *slot = get_plan_slot(MY_SLOT_INDEX);

	if (slot == NULL)
		return;
	for (int index = 0; index < MAX_WORKER_NODES; index++)
	{
		pg_atomic_init_u32(&slot->worker_totals.keys[index], 0);
		for (int counter = 0; counter < COUNTER_COUNT; counter++)
			pg_atomic_init_u64(&slot->worker_totals.counters[index][counter], 0);
	}
	pg_atomic_init_u32(&slot->worker_totals.has_overflowed, false);
	/* Without es_instrument, workers count nothing. */
	pg_atomic_write_u32(
		&slot->worker_totals.text_hash,
		statement->plan->query->estate->es_instrument != 0 ? hash_statement(statement) : 0);
}

/* In a worker. The caller must have called try_begin_snapshot. */
void
publish_worker_counters(const RunningStatement *statement)
{
	WorkerTotals *totals = find_totals(LEADER_SLOT_INDEX, statement);
	const TrackedPlan *plan = statement->plan;

	for (int index = 0; totals != NULL && index < plan->node_count; index++)
	{
		NodeCounters *published = &plan->published_counters[index];
		NodeCounters counters;
		pg_atomic_uint64 *sums;

		read_node_counters(plan, plan->nodes[index].state, &counters);
		if (memcmp(&counters, published, sizeof(counters)) == 0 ||
			(sums = find_counters(totals, plan->nodes[index].state, true)) == NULL)
			continue;
		for (int counter = 0; counter < COUNTER_COUNT; counter++)
			pg_atomic_fetch_add_u64(&sums[counter],
									counters.values[counter] - published->values[counter]);
		*published = counters;
	}
}

/* In the leader. Sets *is_incomplete unless the table has all the figures of the statement's
 * workers. */
bool
has_worker_totals(const RunningStatement *statement, bool *is_incomplete)
{
	WorkerTotals *totals = find_totals(MY_SLOT_INDEX, statement);

	*is_incomplete = totals == NULL || pg_atomic_read_u32(&totals->has_overflowed);
	return totals != NULL;
}

/* In the leader, after has_worker_totals has returned true. */
void
add_worker_counters(const PlanState *node, NodeCounters *counters)
{
	pg_atomic_uint64 *sums =
		find_counters(&get_plan_slot(MY_SLOT_INDEX)->worker_totals, node, false);

	for (int counter = 0; sums != NULL && counter < COUNTER_COUNT; counter++)
		counters->values[counter] += pg_atomic_read_u64(&sums[counter]);
}
