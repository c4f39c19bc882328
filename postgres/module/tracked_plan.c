/*
 * Lists a plan's nodes and triggers while that is safe, so that a snapshot need not follow lists
 * that the executor may be changing.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "miscadmin.h"
#include "utils/rel.h"

#include "snapshot.h"

typedef struct PlanBuilder
{
	TrackedPlan *plan;
	int node_capacity;
	Bitmapset *listed_subplans;
	bool has_custom_scan;
} PlanBuilder;

static void add_subtree(PlanBuilder *builder, PlanState *state, int parent_index,
						Relationship relationship);

static void
detach_plan(void *plan)
{
	((TrackedPlan *) plan)->query = NULL;
}

TrackedPlan *
find_tracked_plan(const EState *estate)
{
	return instrtime_find_attachment(estate, detach_plan);
}

/* Returns NULL if the node has none. */
const char *
get_index_name(const PlanState *node)
{
	Relation index = NULL;

	if (IsA(node, IndexScanState))
		index = ((const IndexScanState *) node)->iss_RelationDesc;
	else if (IsA(node, IndexOnlyScanState))
		index = ((const IndexOnlyScanState *) node)->ioss_RelationDesc;
	else if (IsA(node, BitmapIndexScanState))
		index = ((const BitmapIndexScanState *) node)->biss_RelationDesc;
	return index != NULL ? RelationGetRelationName(index) : NULL;
}

static Relationship
get_relationship(const PlanState *parent, const PlanState *child)
{
	if (child == outerPlanState(parent))
		return RELATIONSHIP_OUTER;
	if (child == innerPlanState(parent))
		return RELATIONSHIP_INNER;
	if (IsA(parent, SubqueryScanState))
		return RELATIONSHIP_SUBQUERY;
	return IsA(parent, CustomScanState) ? RELATIONSHIP_CHILD : RELATIONSHIP_MEMBER;
}

/* As in EXPLAIN, a subplan that several expressions use appears once. */
static pg_noinline void
add_subplans(PlanBuilder *builder, List *subplans, int parent_index, Relationship relationship)
{
	ListCell *cell;

	foreach(cell, subplans)
	{
		SubPlanState *state = lfirst(cell);
		const SubPlan *subplan = state->subplan;
		int top_index = builder->plan->node_count;

		if (bms_is_member(subplan->plan_id, builder->listed_subplans))
			continue;
		builder->listed_subplans = bms_add_member(builder->listed_subplans, subplan->plan_id);
		add_subtree(builder, state->planstate, parent_index,
					subplan->subLinkType == CTE_SUBLINK ? RELATIONSHIP_CTE : relationship);
		builder->plan->nodes[top_index].subplan = subplan;
	}
}

static pg_noinline void
grow_node_array(PlanBuilder *builder)
{
	TrackedPlan *plan = builder->plan;
	TrackedNode *old_nodes = plan->nodes;

	builder->node_capacity *= 4;
	plan->nodes = palloc(builder->node_capacity * sizeof(TrackedNode));
	memcpy(plan->nodes, old_nodes, plan->node_count * sizeof(TrackedNode));
	if (old_nodes != plan->initial_nodes)
		pfree(old_nodes);
}

static void
add_subtree(PlanBuilder *builder, PlanState *state, int parent_index, Relationship relationship)
{
	TrackedPlan *plan = builder->plan;
	int index = plan->node_count;
	PlanState *child;

	if (index == builder->node_capacity)
		grow_node_array(builder);
	plan->nodes[plan->node_count++] =
		(TrackedNode){state, .parent_index = parent_index, .relationship = relationship,
					  .depth = parent_index >= 0 ? plan->nodes[parent_index].depth + 1 : 0};
	if (unlikely(builder->has_custom_scan) && get_index_name(state) != NULL)
		plan->nodes[index].copied_index_name = pstrdup(get_index_name(state));
	builder->has_custom_scan |= IsA(state, CustomScanState);
	if (state->instrument != NULL)
	{
		BASE_INSTRUMENT(state->instrument)->need_timer = true;
		BASE_INSTRUMENT(state->instrument)->need_bufusage = true;
	}

	if (state->initPlan != NIL)
		add_subplans(builder, state->initPlan, index, RELATIONSHIP_INIT_PLAN);
	FOR_EACH_CHILD(child, state)
		add_subtree(builder, child, index, get_relationship(state, child));
	if (state->subPlan != NIL)
		add_subplans(builder, state->subPlan, index, RELATIONSHIP_SUBPLAN);
}

/* The executor opens partitions and the targets of triggers as it reaches them. */
void
list_new_triggers(TrackedPlan *plan)
{
	EState *estate = plan->query->estate;
	List *table_lists[] = {estate->es_opened_result_relations,
						   estate->es_tuple_routing_result_relations,
						   estate->es_trig_target_relations};

	/* Only a statement that writes has triggers. */
	if (estate->es_opened_result_relations == NIL)
		return;
	for (int index = 0; index < lengthof(table_lists); index++)
	{
		while (plan->listed_table_counts[index] < list_length(table_lists[index]))
		{
			const ResultRelInfo *table =
				list_nth(table_lists[index], plan->listed_table_counts[index]++);
			TrackedTriggers *triggers;

			if (table->ri_TrigDesc == NULL || table->ri_TrigInstrument == NULL)
				continue;
			triggers = MemoryContextAlloc(estate->es_query_cxt, sizeof(TrackedTriggers));
			*triggers = (TrackedTriggers){table, plan->triggers};
			/* A signal handler must find it complete. */
			pg_compiler_barrier();
			plan->triggers = triggers;
		}
	}
}

/* Just after ExecutorStart, while no call is open. Also turns on the timers and buffer counts. */
void
create_tracked_plan(QueryDesc *query)
{
	EState *estate = query->estate;
	MemoryContext caller_context = MemoryContextSwitchTo(estate->es_query_cxt);
	TrackedPlan *plan = palloc(sizeof(TrackedPlan));
	PlanBuilder builder = {plan, .node_capacity = lengthof(plan->initial_nodes)};

	/* Field by field: GCC would clear the struct with REP STOS, which is slow to start. */
	plan->query = query;
	plan->user_id = GetUserId();
	plan->earlier_runs_ns = 0;
	plan->timed = NULL;
	plan->triggers = NULL;
	memset(plan->listed_table_counts, 0, sizeof(plan->listed_table_counts));
	plan->node_count = 0;
	plan->nodes = plan->initial_nodes;
	add_subtree(&builder, query->planstate, -1, RELATIONSHIP_NONE);
	plan->published_counters =
		IsParallelWorker() ? palloc0(plan->node_count * sizeof(NodeCounters)) : NULL;
	list_new_triggers(plan);
	for (const TrackedTriggers *triggers = plan->triggers; triggers != NULL;
		 triggers = triggers->next)
		for (int index = 0; index < triggers->table->ri_TrigDesc->numtriggers; index++)
			BASE_INSTRUMENT(&triggers->table->ri_TrigInstrument[index])->need_timer = true;

	/*
	 * es_instrument passes the options on to workers, and to triggers and nodes that are set up
	 * later. But a custom scan may take any option for EXPLAIN ANALYZE, and then run the query
	 * differently, as Citus does.
	 */
	estate->es_instrument = query->instrument_options;
	if (!builder.has_custom_scan || estate->es_instrument != 0)
		estate->es_instrument |= INSTRUMENT_TIMER | INSTRUMENT_BUFFERS;
	instrtime_attach_to_query(estate, &plan->attachment, detach_plan, plan);
	MemoryContextSwitchTo(caller_context);
}
