/*
 * The wrapper that times a node's call, and its installation. SPDX-License-Identifier: MIT
 *
 * It leaves a node's Instrumentation as the server's wrapper would, during a call as well as after
 * it, since other extensions read it. They also copy one node's function to others, so each
 * function here is correct on any node.
 *
 * Buffer counters, WAL bytes and instrtime_state.epoch only grow, so their sum changes if and only
 * if one of them does. A call compares that sum before and after the node runs, and leaves all else
 * to a slow path. While the query is sampled, that includes reading the clock.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "instrtime_timing.h"

/* A sampled query reports its skipped reads once in this many calls. */
#define CALLS_PER_CHECK 512

typedef enum UsageTracking
{
	TRACK_NO_USAGE,
	TRACK_BUFFERS,
	TRACK_BUFFERS_AND_WAL,
} UsageTracking;

/* What a node's Instrumentation has no room for. Losing the slot to another node costs only speed.
 */
typedef struct pg_attribute_aligned(64) NodeSlot
{
	PlanState *node;
	/* The sum at which the node's bufusage_start and walusage_start were current. */
	uint64 counter_sum;
	/* By whether it is a loop's first call, and whether it is the call's end. */
	instr_site sites[2][2];
} NodeSlot;

static NodeSlot node_slots[256];

#define GET_SLOT(node) (&node_slots[(uint8) (node)->plan->plan_node_id])

/* The server's functions for a node's first call and for its later ones. */
static ExecProcNodeMtd server_first_wrapper;
static ExecProcNodeMtd server_wrapper;

/* shared_blks_hit is left out, since it changes on most rows of an index scan. */
static pg_attribute_always_inline uint64
sum_counters(UsageTracking usage)
{
	typedef uint64 Pair __attribute__((vector_size(16), aligned(8), may_alias));
	const char *counters = (const char *) &pgBufferUsage;
	Pair pair_sum = {0, 0};
	uint64 sum = instrtime_state.epoch;

	StaticAssertStmt(offsetof(BufferUsage, shared_blks_hit) == 0 &&
						 BUFFER_COUNTERS_END % sizeof(Pair) == 0,
					 "one counter and then pairs follow shared_blks_hit");
	if (usage == TRACK_NO_USAGE)
		return sum;
#pragma GCC unroll 8
	for (size_t offset = sizeof(Pair); offset < BUFFER_COUNTERS_END; offset += sizeof(Pair))
		pair_sum += *(const Pair *) (counters + offset);
	sum += pgBufferUsage.shared_blks_read + pair_sum[0] + pair_sum[1];
	/* No WAL counter changes without wal_bytes. */
	return usage == TRACK_BUFFERS_AND_WAL ? sum + pgWalUsage.wal_bytes : sum;
}

static pg_attribute_always_inline int64
read_clock(instr_site *site)
{
#ifdef USE_CLOCK_MONOTONIC_COARSE
	int64 now_ns = instr_time_now_coarse();
#else
	int64 now_ns = instr_work_read(instrtime_state.clock, site);
#endif

	instrtime_state.now_ns = now_ns;
	if (unlikely(now_ns >= instrtime_state.next_checkpoint_ns))
		instrtime_run_checkpoint();
	return now_ns;
}

/* For the slow path of a call that began while its query was sampled. */
static pg_noinline int64
synchronize_clock(void)
{
	static instr_site unused_site;

	if (instrtime_state.calls_until_check <= 0)
	{
		instrtime_state.calls_until_check = CALLS_PER_CHECK;
		instr_work_add_skips(instrtime_state.clock, 2 * CALLS_PER_CHECK);
	}
	if (instrtime_state.is_sampled && instr_work_skip(instrtime_state.clock))
		return instrtime_state.now_ns;
	if (instrtime_state.was_sample_in_wrapper)
		instr_work_exclude_sample(instrtime_state.clock);
	/* The site is new each time, so that the interval is measured. */
	unused_site = (instr_site){0};
	read_clock(&unused_site);
	/* The clock can also stop sampling at a check, with no sample. */
	if (instrtime_state.is_sampled && !instr_work_skip(instrtime_state.clock))
		instrtime_run_checkpoint();
	return instrtime_state.now_ns;
}

/* Brings the node's starting counters up to date, after adding their change if the call has ended.
 */
static pg_noinline uint64
synchronize_usage(PlanState *node, UsageTracking usage, bool is_end)
{
	Instrumentation *base = BASE_INSTRUMENT(node->instrument);
	NodeSlot *slot = GET_SLOT(node);

	if (unlikely(slot->node != node))
		*slot = (NodeSlot){.node = node};
	slot->counter_sum = sum_counters(usage);
	if (usage == TRACK_NO_USAGE)
		return slot->counter_sum;
	if (is_end && base->need_bufusage)
		BufferUsageAccumDiff(&base->bufusage, &pgBufferUsage, &base->bufusage_start);
	if (is_end && base->need_walusage)
		WalUsageAccumDiff(&base->walusage, &pgWalUsage, &base->walusage_start);
	base->bufusage_start = pgBufferUsage;
	base->walusage_start = pgWalUsage;
	return slot->counter_sum;
}

/* Returns how far the work clock is behind the real one. */
static pg_noinline int64
measure_lag_ns(void)
{
	return instr_time_now() - synchronize_clock();
}

/* The server times a Hash on the real clock. This subtracts the overhead of its build. */
static pg_noinline TupleTableSlot *
end_hash_build(TupleTableSlot *empty_row)
{
	HashBuild *build = &instrtime_state.query->build;

	add_interval(&build->hash->instrument->counter, measure_lag_ns(), build->start_lag_ns,
				 instrtime_state.ticks_per_ns);
	return empty_row;
}

/*
 * A sample that arrives while is_in_wrapper is set counts as overhead. The barriers keep the
 * wrapper's instructions between its two stores.
 */
static pg_attribute_always_inline void
set_in_wrapper(bool is_in_wrapper, bool is_sampled)
{
	if (!is_sampled)
		return;
	pg_compiler_barrier();
	instrtime_state.is_in_wrapper = is_in_wrapper;
	pg_compiler_barrier();
}

static pg_attribute_always_inline TupleTableSlot *
time_call(PlanState *node, bool is_first, bool has_timer, UsageTracking usage, bool is_sampled)
{
	NodeInstrumentation *instrument = node->instrument;
	Instrumentation *base = BASE_INSTRUMENT(instrument);
	NodeSlot *slot = GET_SLOT(node);
	bool is_measured = has_timer && !is_sampled;
	int64 start_ns = 0;
	uint64 sum = sum_counters(usage);
	TupleTableSlot *row;

	if ((has_timer || usage != TRACK_NO_USAGE) &&
		(unlikely(sum != slot->counter_sum) || unlikely(slot->node != node) ||
		 (is_sampled && unlikely(--instrtime_state.calls_until_check <= 0))))
	{
		sum = synchronize_usage(node, usage, false);
		if (is_sampled)
			synchronize_clock();
	}
	if (usage != TRACK_NO_USAGE)
		base->bufusage_start.shared_blks_hit = pgBufferUsage.shared_blks_hit;
	if (has_timer)
	{
		start_ns = is_sampled ? instrtime_state.now_ns : read_clock(&slot->sites[is_first][false]);
		base->starttime = instrtime_state.checkpoint_time;
	}
	set_in_wrapper(false, is_sampled);

	row = node->ExecProcNodeReal(node);

	set_in_wrapper(true, is_sampled);
	if ((is_sampled || usage != TRACK_NO_USAGE) && unlikely(sum_counters(usage) != sum))
	{
		synchronize_usage(node, usage, true);
		if (is_sampled)
			add_interval(&instrument->counter, start_ns, synchronize_clock(),
						 instrtime_state.ticks_per_ns);
	}
	if (usage != TRACK_NO_USAGE)
		base->bufusage.shared_blks_hit +=
			pgBufferUsage.shared_blks_hit - base->bufusage_start.shared_blks_hit;
	if (is_measured)
		add_interval(&instrument->counter, start_ns, read_clock(&slot->sites[is_first][true]),
					 instrtime_state.ticks_per_ns);
	if (has_timer)
		INSTR_TIME_SET_ZERO(base->starttime);
	if (is_first)
	{
		instrument->running = true;
		RECORD_FIRST_ROW(instrument);
	}
	if (likely(row != NULL) && likely(!TTS_EMPTY(row)))
		instrument->tuplecount += 1;
	else if (has_timer && node == instrtime_state.query->build.source)
		row = end_hash_build(row);
	set_in_wrapper(false, is_sampled);
	return row;
}

static inline UsageTracking
get_usage_tracking(const Instrumentation *base)
{
	return base->need_walusage ? TRACK_BUFFERS_AND_WAL :
		   base->need_bufusage ? TRACK_BUFFERS :
								 TRACK_NO_USAGE;
}

/* An asynchronous node has its own rule for the first row. */
static inline bool
can_time_node(const PlanState *node)
{
	return node->instrument != NULL && !node->instrument->async_mode &&
		   node->state == instrtime_state.query->estate;
}

/* A loop's first call, if it may begin the build of a Hash or is not this query's. */
static pg_noinline TupleTableSlot *
time_hash_build_call(PlanState *node)
{
	HashBuild *build = &instrtime_state.query->build;
	HashBuild outer_build;
	TupleTableSlot *row;
	bool has_timer;

	instrtime_state.is_in_wrapper = false;
	if (!can_time_node(node))
		return server_first_wrapper(node);
	has_timer = BASE_INSTRUMENT(node->instrument)->need_timer;
	if (node == build->source)
		build->start_lag_ns = measure_lag_ns();
	outer_build = *build;
	*build = (HashBuild){0};
	if (IsA(node, HashJoinState) && has_timer)
		*build = (HashBuild){innerPlanState(node), outerPlanState(innerPlanState(node)), 0};
	row = time_call(node, true, has_timer, get_usage_tracking(BASE_INSTRUMENT(node->instrument)),
					has_timer && instrtime_state.is_sampled);
	*build = outer_build;
	return TupIsNull(row) && node == build->source ? end_hash_build(row) : row;
}

/* Whether a wrapper with these options leaves out something that the node needs. */
static pg_attribute_always_inline bool
lacks_options(const PlanState *node, bool has_timer, UsageTracking usage)
{
	return unlikely(node->instrument == NULL) ||
		   (!has_timer && unlikely(BASE_INSTRUMENT(node->instrument)->need_timer)) ||
		   (usage == TRACK_NO_USAGE &&
			unlikely(BASE_INSTRUMENT(node->instrument)->need_bufusage)) ||
		   (usage != TRACK_BUFFERS_AND_WAL &&
			unlikely(BASE_INSTRUMENT(node->instrument)->need_walusage));
}

/* The one wrapper, compiled for each set of options. Rarer cases are functions of their own, to
 * keep the common one lean. */
#define DEFINE_WRAPPER(name, has_timer, usage) \
	static pg_noinline TupleTableSlot *name##_first(PlanState *node) \
	{ \
		if (!can_time_node(node) || IsA(node, HashJoinState) || \
			node == instrtime_state.query->build.source) \
			return time_hash_build_call(node); \
		if (has_timer && instrtime_state.is_sampled) \
			return time_call(node, true, has_timer, usage, true); \
		return time_call(node, true, has_timer, usage, false); \
	} \
	static pg_noinline TupleTableSlot *name##_measured(PlanState *node) \
	{ \
		return time_call(node, false, has_timer, usage, false); \
	} \
	static pg_noinline TupleTableSlot *name##_sampled(PlanState *node) \
	{ \
		return time_call(node, false, has_timer, usage, has_timer); \
	} \
	static TupleTableSlot *name(PlanState *node) \
	{ \
		if (lacks_options(node, has_timer, usage)) \
			return server_first_wrapper(node); \
		if (has_timer && instrtime_state.is_sampled) \
		{ \
			set_in_wrapper(true, true); \
			return likely(node->instrument->running) ? name##_sampled(node) : name##_first(node); \
		} \
		return likely(node->instrument->running) ? name##_measured(node) : name##_first(node); \
	}

DEFINE_WRAPPER(count_rows, false, TRACK_NO_USAGE)
DEFINE_WRAPPER(count_buffers, false, TRACK_BUFFERS)
DEFINE_WRAPPER(count_wal, false, TRACK_BUFFERS_AND_WAL)
DEFINE_WRAPPER(time_rows, true, TRACK_NO_USAGE)
DEFINE_WRAPPER(time_buffers, true, TRACK_BUFFERS)
DEFINE_WRAPPER(time_wal, true, TRACK_BUFFERS_AND_WAL)

static ExecProcNodeMtd
select_wrapper(const PlanState *node)
{
	static const ExecProcNodeMtd wrappers[2][3] = {{count_rows, count_buffers, count_wal},
												   {time_rows, time_buffers, time_wal}};
	const Instrumentation *base = BASE_INSTRUMENT(node->instrument);

	return wrappers[base->need_timer][get_usage_tracking(base)];
}

/* Also runs when the query's memory is freed. */
static void
reinstall_wrappers(void *argument)
{
	PlanState *node = argument;
	PlanState *child;

	if (node->state == instrtime_state.query->estate)
		FOR_EACH_CHILD(child, node)
			instrtime_install_wrappers(child);
}

/*
 * In its first call a Gather resets its hash joins' functions, and a custom scan may set up new
 * nodes. No hook reports either. But the executor resets a row's memory before it fetches one,
 * which runs callbacks.
 */
static TupleTableSlot *
execute_first_call(PlanState *node)
{
	ExprContext *row_context;
	MemoryContextCallback *callback;
	TupleTableSlot *row;

	/* As the server's wrapper for a first call does. */
	check_stack_depth();
	if (!can_time_node(node))
		return server_first_wrapper(node);
	/* It may have a freed node's address. */
	GET_SLOT(node)->node = NULL;
	node->ExecProcNode = select_wrapper(node);
	if (!IsA(node, GatherState) && !IsA(node, GatherMergeState) && !IsA(node, CustomScanState))
		return node->ExecProcNode(node);

	row_context =
		IsA(node, CustomScanState) ? GetPerTupleExprContext(node->state) : node->ps_ExprContext;
	callback = MemoryContextAlloc(row_context->ecxt_per_tuple_memory, sizeof(*callback));
	*callback = (MemoryContextCallback){.func = reinstall_wrappers, .arg = node};
	MemoryContextRegisterResetCallback(row_context->ecxt_per_tuple_memory, callback);
	row = node->ExecProcNode(node);
	reinstall_wrappers(node);
	return row;
}

static TupleTableSlot *
return_no_row(PlanState *node)
{
	return NULL;
}

/* For instr_work_set_empty_call: the running query's wrapper, on a node that does nothing. */
void
instrtime_call_empty_node(void)
{
	static Plan plan = {.plan_node_id = -1};
	static NodeInstrumentation instrument = {.running = true};
	static PlanState node = {
		.plan = &plan, .instrument = &instrument, .ExecProcNodeReal = return_no_row};
	int64 now_ns = instrtime_state.now_ns;
	bool was_sampled = instrtime_state.is_sampled;

	BASE_INSTRUMENT(&instrument)->need_timer = true;
	BASE_INSTRUMENT(&instrument)->need_bufusage =
		instrtime_state.query->estate->es_instrument & INSTRUMENT_BUFFERS;
	instrtime_state.is_sampled = false;
	instrtime_state.is_calibrating = true;
	instrtime_state.next_checkpoint_ns = PG_INT64_MAX;
	select_wrapper (&node)(&node);
	instrtime_state.next_checkpoint_ns = 0;
	instrtime_state.is_calibrating = false;
	instrtime_state.is_sampled = was_sampled;
	instrtime_state.now_ns = now_ns;
}

/* Stands in for the server's wrapper during one call. */
static TupleTableSlot *
run_requested_checkpoint(PlanState *node)
{
	instrtime_hooks.on_checkpoint();
	return server_first_wrapper(node);
}

/* The server's functions are not exported, so a dummy node has to show their addresses. */
void
instrtime_find_server_wrappers(void)
{
	PlanState dummy = {.instrument = &(NodeInstrumentation){.running = false}};

	ExecSetExecProcNode(&dummy, return_no_row);
	server_first_wrapper = dummy.ExecProcNode;
	server_first_wrapper(&dummy);
	server_wrapper = dummy.ExecProcNode;
}

bool
instrtime_has_server_wrapper(const PlanState *node)
{
	return node->ExecProcNode == server_first_wrapper || node->ExecProcNode == server_wrapper ||
		   node->ExecProcNode == run_requested_checkpoint;
}

/*
 * Makes the next call of a node that the server times run the on_checkpoint hook. It is one store,
 * and so async-signal-safe. The interrupted code may overwrite it, so repeat the request.
 */
void
instrtime_request_checkpoint(PlanState *node)
{
	if (instrtime_has_server_wrapper(node))
		node->ExecProcNode = run_requested_checkpoint;
}

/* False for a node that its parent times directly, on the server's clock. */
bool
instrtime_has_own_wrapper(const PlanState *node)
{
	return node->instrument != NULL && node->ExecProcNode == select_wrapper(node);
}

/* For a whole subtree. A node that another extension has wrapped keeps that wrapper. */
void
instrtime_install_wrappers(PlanState *node)
{
	PlanState *child;

	if (instrtime_has_server_wrapper(node))
		node->ExecProcNode = execute_first_call;
	FOR_EACH_CHILD(child, node)
		instrtime_install_wrappers(child);
}
