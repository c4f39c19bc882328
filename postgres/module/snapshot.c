/* Copies the running statements' figures into a PlanSnapshot. All of it is async-signal-safe. */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "nodes/extensible.h"
#include "parser/parsetree.h"
#include "utils/rel.h"

#include "snapshot.h"

#define MAX_OUTERMOST_TEXT_BYTES 8192
#define MAX_NESTED_TEXT_BYTES 1024
/* Of a deeper stack, this many outermost statements are kept, and the innermost ones. */
#define KEPT_OUTERMOST_STATEMENTS 4
/* The most that one node's names can take. */
#define MAX_NODE_STRING_BYTES (4 * NAMEDATALEN)
/* Nodes from this depth on have equal priority. */
#define DEPTH_CLASS_COUNT 32

/* Which nodes fit: all that are required, then the shallowest of the others. */
typedef struct NodeBudget
{
	int remaining_required_count;
	int remaining_counts[DEPTH_CLASS_COUNT];
} NodeBudget;

static volatile sig_atomic_t is_taking_snapshot;

/* Returns false in a signal handler that has interrupted another snapshot. */
bool
try_begin_snapshot(void)
{
	if (is_taking_snapshot)
		return false;
	is_taking_snapshot = true;
	pg_compiler_barrier();
	return true;
}

void
end_snapshot(void)
{
	pg_compiler_barrier();
	is_taking_snapshot = false;
}

/* Returns 0, the empty string, for a null `text`. It is clipped at a character boundary. */
static StringOffset
add_string(PlanSnapshot *snapshot, const char *text, int max_bytes)
{
	int offset = snapshot->string_bytes;
	int length;

	max_bytes = Min(max_bytes, MAX_SNAPSHOT_STRING_BYTES - offset - 1);
	if (text == NULL || max_bytes <= 0)
		return 0;
	length = strnlen(text, max_bytes + MAX_MULTIBYTE_CHAR_LEN);
	if (length > max_bytes)
		length = pg_encoding_mbcliplen(snapshot->encoding, text, length, max_bytes);
	memcpy(snapshot->strings + offset, text, length);
	snapshot->strings[offset + length] = '\0';
	snapshot->string_bytes += length + 1;
	return offset;
}

static StringOffset
add_name(PlanSnapshot *snapshot, const char *name)
{
	return add_string(snapshot, name, NAMEDATALEN - 1);
}

static double
subtract_times(instr_time end, instr_time start)
{
	INSTR_TIME_SUBTRACT(end, start);
	return Max(INSTR_TIME_GET_DOUBLE(end), 0);
}

/* Returns the work in a call that is open, or 0. Up to the last checkpoint it holds its share of
 * overhead. */
static double
estimate_open_seconds(const TimedQuery *timed, instr_time start)
{
	instr_time now;

	if (INSTR_TIME_IS_ZERO(start))
		return 0;
	INSTR_TIME_SET_CURRENT(now);
	if (timed == NULL)
		return subtract_times(now, start);
	return subtract_times(now, start) -
		   subtract_times(timed->checkpoint_time, start) * (1 - timed->work_fraction);
}

static bool
is_node_running(const PlanState *node)
{
	return node->instrument != NULL &&
		   !INSTR_TIME_IS_ZERO(BASE_INSTRUMENT(node->instrument)->starttime);
}

/* The figures may be from the middle of an update, and so be off by one call. */
void
read_node_counters(const TrackedPlan *plan, const PlanState *node, NodeCounters *counters)
{
	const NodeInstrumentation *instrument = node->instrument;
	const Instrumentation *base;
	const TimedQuery *timed =
		instrtime_state.query->estate == node->state ? instrtime_state.query : plan->timed;
	int64 *values = counters->values;
	bool is_running = is_node_running(node);
	double loop_seconds;

	*counters = (NodeCounters){0};
	if (instrument == NULL)
		return;
	base = BASE_INSTRUMENT(instrument);
	loop_seconds =
		INSTR_TIME_GET_DOUBLE(instrument->counter) + estimate_open_seconds(timed, base->starttime);
	values[COUNTER_RUNNING] = is_running;
	values[COUNTER_LOOPS] = instrument->nloops + (instrument->running || is_running);
	values[COUNTER_ROWS] = instrument->ntuples + instrument->tuplecount;
	values[COUNTER_FILTERED_1] = instrument->nfiltered1;
	values[COUNTER_FILTERED_2] = instrument->nfiltered2;
	values[COUNTER_TOTAL_NS] = Max(GET_SECONDS(base->total) + loop_seconds, 0) * 1e9;
	values[COUNTER_STARTUP_NS] =
		(GET_SECONDS(instrument->startup) +
		 (instrument->running ? GET_SECONDS(instrument->firsttuple) : loop_seconds)) *
		1e9;

	StaticAssertStmt(offsetof(BufferUsage, temp_blks_written) ==
						 (COUNTER_COUNT - COUNTER_FIRST_BUFFER - 1) * sizeof(int64),
					 "the block counts come first");
	for (int index = 0; index < COUNTER_COUNT - COUNTER_FIRST_BUFFER; index++)
	{
		values[COUNTER_FIRST_BUFFER + index] = ((const int64 *) &base->bufusage)[index];
		if (is_running)
			values[COUNTER_FIRST_BUFFER + index] += ((const int64 *) &pgBufferUsage)[index] -
													((const int64 *) &base->bufusage_start)[index];
	}
}

static int
get_depth_class(const TrackedNode *node)
{
	return Min(node->depth, DEPTH_CLASS_COUNT - 1);
}

/* Marks the top node, the running nodes and their ancestors, and counts all nodes into `budget`. */
static void
mark_required_nodes(TrackedPlan *plan, NodeBudget *budget)
{
	for (int index = 0; index < plan->node_count; index++)
		plan->nodes[index].is_required = index == 0 || is_node_running(plan->nodes[index].state);
	for (int index = plan->node_count - 1; index >= 0; index--)
	{
		TrackedNode *node = &plan->nodes[index];

		budget->remaining_counts[get_depth_class(node)] += !node->is_required;
		budget->remaining_required_count += node->is_required;
		if (node->is_required && index > 0)
			plan->nodes[node->parent_index].is_required = true;
	}
}

static void
limit_budget(NodeBudget *budget)
{
	int free_count = Max(MAX_SNAPSHOT_NODES - budget->remaining_required_count, 0);

	for (int depth = 0; depth < DEPTH_CLASS_COUNT; depth++)
	{
		budget->remaining_counts[depth] = Min(budget->remaining_counts[depth], free_count);
		free_count -= budget->remaining_counts[depth];
	}
}

static bool
try_reserve_node(const PlanSnapshot *snapshot, const TrackedPlan *plan, const TrackedNode *node,
				 NodeBudget *budget)
{
	int free_bytes = MAX_SNAPSHOT_STRING_BYTES - snapshot->string_bytes;

	budget->remaining_required_count -= node->is_required;
	if (snapshot->node_count == MAX_SNAPSHOT_NODES ||
		(node->parent_index >= 0 && !plan->nodes[node->parent_index].is_included))
		return false;
	return node->is_required ||
		   (free_bytes > (budget->remaining_required_count + 1) * MAX_NODE_STRING_BYTES &&
			budget->remaining_counts[get_depth_class(node)]-- > 0);
}

/* The executor keeps the table open, so its name stays in the relation cache. */
static const char *
get_table_name(const PlanState *node)
{
	Relation table = NULL;

	if (IsA(node, ModifyTableState))
		table = ((const ModifyTableState *) node)->rootResultRelInfo->ri_RelationDesc;
	else if (is_scan(node->plan))
		table = ((const ScanState *) node)->ss_currentRelation;
	return table != NULL ? RelationGetRelationName(table) : NULL;
}

static void
add_node_names(PlanSnapshot *snapshot, const TrackedNode *source, NodeSnapshot *node)
{
	const Plan *plan = source->state->plan;
	List *range_table = source->state->state->es_range_table;
	Index table_index = IsA(plan, ModifyTable) ? ((const ModifyTable *) plan)->nominalRelation :
						is_scan(plan)		   ? ((const Scan *) plan)->scanrelid :
												 0;
	const char *target_name = get_table_name(source->state);
	const char *index_name = source->copied_index_name != NULL ? source->copied_index_name :
																 get_index_name(source->state);

	if (table_index > 0 && !IsA(plan, BitmapIndexScan))
	{
		const RangeTblEntry *entry = rt_fetch(table_index, range_table);

		if (entry->rtekind == RTE_CTE)
			target_name = entry->ctename;
		if (entry->eref != NULL &&
			(target_name == NULL || strcmp(entry->eref->aliasname, target_name) != 0))
			node->alias = add_name(snapshot, entry->eref->aliasname);
	}
	node->target_name = add_name(snapshot, target_name);
	node->index_or_provider_name = add_name(
		snapshot,
		IsA(plan, CustomScan) ? ((const CustomScan *) plan)->methods->CustomName : index_name);
	node->subplan_name =
		add_name(snapshot, source->subplan != NULL ? source->subplan->plan_name : NULL);
}

static void
add_nodes(PlanSnapshot *snapshot, const RunningStatement *source, StatementSnapshot *statement,
		  NodeBudget *budget)
{
	TrackedPlan *plan = source->plan;
	bool is_parallel = plan->query->estate->es_use_parallel_mode;
	bool has_workers = is_parallel && has_worker_totals(source, &statement->lacks_worker_figures);

	statement->first_node_index = snapshot->node_count;
	for (TrackedNode *tracked = plan->nodes; tracked < plan->nodes + plan->node_count; tracked++)
	{
		const Plan *node_plan = tracked->state->plan;
		NodeSnapshot *node = &snapshot->nodes[snapshot->node_count];

		tracked->is_included = try_reserve_node(snapshot, plan, tracked, budget);
		if (!tracked->is_included)
			continue;
		snapshot->node_count++;
		*node = (NodeSnapshot){
			.startup_cost = node_plan->startup_cost,
			.total_cost = node_plan->total_cost,
			.estimated_rows = node_plan->plan_rows,
			.estimated_width = node_plan->plan_width,
			.depth = tracked->depth,
			.plan_type = nodeTag(node_plan),
			.relationship = tracked->relationship,
			.is_parallel_aware = node_plan->parallel_aware,
			.is_required = tracked->is_required,
		};
		describe_node_variant(node_plan, node);
		add_node_names(snapshot, tracked, node);
		read_node_counters(plan, tracked->state, &node->counters);
		/* Once the Gather has shut down, the node has its workers' figures itself. */
		if (has_workers && tracked->state->worker_instrument == NULL)
			add_worker_counters(tracked->state, &node->counters);
	}
	statement->node_count = snapshot->node_count - statement->first_node_index;
	statement->omitted_node_count = plan->node_count - statement->node_count;
}

static void
add_triggers(PlanSnapshot *snapshot, const ResultRelInfo *table, int statement_index)
{
	for (int index = 0; index < table->ri_TrigDesc->numtriggers; index++)
	{
		const Instrumentation *base = BASE_INSTRUMENT(&table->ri_TrigInstrument[index]);
		bool is_running = !INSTR_TIME_IS_ZERO(base->starttime);
#if PG_VERSION_NUM >= 190000
		int64 call_count = table->ri_TrigInstrument[index].firings + is_running;
#else
		int64 call_count = base->ntuples + base->tuplecount + is_running;
#endif

		if (call_count > 0 && snapshot->trigger_count == MAX_SNAPSHOT_TRIGGERS)
			snapshot->statements[statement_index].omitted_trigger_count++;
		else if (call_count > 0)
			snapshot->triggers[snapshot->trigger_count++] = (TriggerSnapshot){
				.statement_index = statement_index,
				.name = add_name(snapshot, table->ri_TrigDesc->triggers[index].tgname),
				.table_name = add_name(snapshot, RelationGetRelationName(table->ri_RelationDesc)),
				.is_running = is_running,
				.call_count = call_count,
				.total_ns =
					(GET_SECONDS_SO_FAR(base) + estimate_open_seconds(NULL, base->starttime)) * 1e9,
			};
	}
}

/* A utility statement such as EXPLAIN runs a plan under its own text, and then needs no entry of
 * its own. */
static bool
is_redundant(const RunningStatement *statement, const RunningStatement *inner)
{
	return statement->plan == NULL && inner != NULL && inner->text == statement->text;
}

/* Fills `selected`, outermost first, and the statements' fields that depend on the whole stack. */
static void
select_statements(PlanSnapshot *snapshot, const RunningStatement **selected)
{
	const RunningStatement *inner = NULL;
	int total_count = 0;
	int position;
	int first_other_user_depth = INT_MAX;

	for (const RunningStatement *statement = innermost_statement; statement != NULL;
		 inner = statement, statement = statement->outer)
	{
		total_count += !is_redundant(statement, inner);
		if (statement->user_id != GetAuthenticatedUserId() ||
			(statement->plan != NULL && statement->plan->user_id != GetAuthenticatedUserId()))
			first_other_user_depth = statement->depth;
	}
	snapshot->statement_count = Min(total_count, MAX_SNAPSHOT_STATEMENTS);
	position = total_count;
	inner = NULL;
	for (const RunningStatement *statement = innermost_statement; statement != NULL;
		 inner = statement, statement = statement->outer)
	{
		int omitted_count = total_count - snapshot->statement_count;
		int index;

		if (is_redundant(statement, inner) ||
			(--position >= KEPT_OUTERMOST_STATEMENTS &&
			 position < KEPT_OUTERMOST_STATEMENTS + omitted_count))
			continue;
		index = position < KEPT_OUTERMOST_STATEMENTS ? position : position - omitted_count;
		selected[index] = statement;
		snapshot->statements[index] = (StatementSnapshot){
			.has_other_user = statement->depth >= first_other_user_depth,
			.omitted_outer_count = index == KEPT_OUTERMOST_STATEMENTS ? omitted_count : 0,
			.query_id = statement->query_id,
			.duration_ns = get_statement_ns(statement),
		};
	}
}

/* The caller must have called try_begin_snapshot. */
void
take_snapshot(PlanSnapshot *snapshot)
{
	const RunningStatement *selected[MAX_SNAPSHOT_STATEMENTS];
	NodeBudget budget = {0};

	snapshot->taken_ns = instr_time_now();
	snapshot->encoding = GetDatabaseEncoding();
	snapshot->node_count = 0;
	snapshot->trigger_count = 0;
	snapshot->strings[0] = '\0';
	snapshot->string_bytes = 1;
	select_statements(snapshot, selected);
	for (int index = 0; index < snapshot->statement_count; index++)
	{
		const RunningStatement *source = selected[index];
		StatementSnapshot *statement = &snapshot->statements[index];

		statement->text = add_string(snapshot, source->text,
									 index == 0 ? MAX_OUTERMOST_TEXT_BYTES : MAX_NESTED_TEXT_BYTES);
		statement->is_text_truncated =
			source->text != NULL &&
			source->text[strlen(snapshot->strings + statement->text)] != '\0';
		if (source->plan == NULL)
			continue;
		mark_required_nodes(source->plan, &budget);
		for (const TrackedTriggers *triggers = source->plan->triggers; triggers != NULL;
			 triggers = triggers->next)
			add_triggers(snapshot, triggers->table, index);
	}
	limit_budget(&budget);
	for (int index = 0; index < snapshot->statement_count; index++)
		if (selected[index]->plan != NULL)
			add_nodes(snapshot, selected[index], &snapshot->statements[index], &budget);
}
