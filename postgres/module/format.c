/* Prints a PlanSnapshot in EXPLAIN's shape, as text or JSON. It reads no catalog. */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "utils/builtins.h"

#include "snapshot.h"

/* As in the server's own plans. */
#define ROW_DECIMALS (PG_VERSION_NUM >= 180000 ? 2 : 0)
/* Where nodes are dropped to fit a size, each statement's text is limited in proportion. */
#define MIN_TEXT_BYTES 128
#define TEXT_BYTES_PER_NODE 64

typedef struct Formatter
{
	ExplainState *es;
	bool is_text;
	const PlanSnapshot *snapshot;
	const FormatOptions *options;
	/* Only nodes whose rank is below node_limit are printed. A parent ranks before its children. */
	int node_limit;
	int node_ranks[MAX_SNAPSHOT_NODES];
} Formatter;

static const char *const relationship_names[] = {
	[RELATIONSHIP_OUTER] = "Outer",	  [RELATIONSHIP_INNER] = "Inner",
	[RELATIONSHIP_MEMBER] = "Member", [RELATIONSHIP_SUBQUERY] = "Subquery",
	[RELATIONSHIP_CHILD] = "child",	  [RELATIONSHIP_INIT_PLAN] = "InitPlan",
	[RELATIONSHIP_CTE] = "InitPlan",  [RELATIONSHIP_SUBPLAN] = "SubPlan",
};

/* Each block count's group and name in the text format, and its name in JSON. */
static const char *const buffer_labels[COUNTER_COUNT - COUNTER_FIRST_BUFFER][3] = {
	{"shared", "hit", "Shared Hit Blocks"},			{"shared", "read", "Shared Read Blocks"},
	{"shared", "dirtied", "Shared Dirtied Blocks"}, {"shared", "written", "Shared Written Blocks"},
	{"local", "hit", "Local Hit Blocks"},			{"local", "read", "Local Read Blocks"},
	{"local", "dirtied", "Local Dirtied Blocks"},	{"local", "written", "Local Written Blocks"},
	{"temp", "read", "Temp Read Blocks"},			{"temp", "written", "Temp Written Blocks"},
};

/* Returns NULL for the empty string. */
static const char *
get_string(const Formatter *formatter, StringOffset offset)
{
	return offset != 0 ? formatter->snapshot->strings + offset : NULL;
}

static void
print_optional_text(const char *label, const char *value, ExplainState *es)
{
	if (value != NULL)
		ExplainPropertyText(label, value, es);
}

static void
print_nonzero_count(const char *label, int64 count, ExplainState *es)
{
	if (count != 0)
		ExplainPropertyInteger(label, NULL, count, es);
}

static const char *
format_subplan_name(const Formatter *formatter, const NodeSnapshot *node)
{
	const char *name = get_string(formatter, node->subplan_name);

	/* Before 19 the name includes its kind. */
	if (name == NULL || PG_VERSION_NUM < 190000)
		return name;
	return psprintf("%s %s",
					node->relationship == RELATIONSHIP_CTE ? "CTE" :
															 relationship_names[node->relationship],
					name);
}

/* Leaves es->indent at the level of the node's properties. */
static void
print_node_heading(const Formatter *formatter, const NodeSnapshot *node, const NodeName *name,
				   bool has_arrow)
{
	ExplainState *es = formatter->es;
	const char *index_or_provider = get_string(formatter, node->index_or_provider_name);
	const char *target = get_string(formatter, node->target_name);
	const char *alias = get_string(formatter, node->alias);

	if (node->subplan_name != 0)
		appendStringInfo(es->str, "%*s%s\n", 2 * es->indent++, "",
						 format_subplan_name(formatter, node));
	appendStringInfo(es->str, "%*s%s%s", 2 * es->indent, "", has_arrow ? "->  " : "",
					 node->is_parallel_aware ? "Parallel " : "");
	es->indent += has_arrow ? 3 : 1;
	if (name->partial_mode != NULL && strcmp(name->partial_mode, "Simple") != 0)
		appendStringInfo(es->str, "%s ", name->partial_mode);
	appendStringInfoString(es->str, name->text);
	if (index_or_provider != NULL && node->plan_type == T_CustomScan)
		appendStringInfo(es->str, " (%s)", index_or_provider);
	else if (index_or_provider != NULL)
		appendStringInfo(es->str, node->plan_type == T_BitmapIndexScan ? " on %s" : " using %s",
						 quote_identifier(index_or_provider));
	if (target != NULL)
		appendStringInfo(es->str, " on %s", quote_identifier(target));
	if (alias != NULL)
		appendStringInfo(es->str, target != NULL ? " %s" : " on %s", quote_identifier(alias));
	appendStringInfo(es->str, "  (cost=%.2f..%.2f rows=%.0f width=%d)", node->startup_cost,
					 node->total_cost, node->estimated_rows, node->estimated_width);
}

static void
print_node_properties(const Formatter *formatter, const NodeSnapshot *node, const NodeName *name)
{
	ExplainState *es = formatter->es;
	const char *target = get_string(formatter, node->target_name);
	bool is_cte = node->plan_type == T_CteScan || node->plan_type == T_WorkTableScan;

	ExplainPropertyText("Node Type", name->type, es);
	print_optional_text("Strategy", name->strategy, es);
	print_optional_text("Partial Mode", name->partial_mode, es);
	print_optional_text("Operation", name->operation, es);
	print_optional_text("Parent Relationship", relationship_names[node->relationship], es);
	print_optional_text("Subplan Name", format_subplan_name(formatter, node), es);
	ExplainPropertyBool("Parallel Aware", node->is_parallel_aware, es);
	print_optional_text("Join Type", name->join_type, es);
	print_optional_text("Command", name->command, es);
	print_optional_text("Scan Direction", name->scan_direction, es);
	print_optional_text(node->plan_type == T_CustomScan ? "Custom Plan Provider" : "Index Name",
						get_string(formatter, node->index_or_provider_name), es);
	print_optional_text(is_cte ? "CTE Name" : "Relation Name", target, es);
	print_optional_text("Alias", node->alias != 0 ? get_string(formatter, node->alias) : target,
						es);
	ExplainPropertyFloat("Startup Cost", NULL, node->startup_cost, 2, es);
	ExplainPropertyFloat("Total Cost", NULL, node->total_cost, 2, es);
	ExplainPropertyFloat("Plan Rows", NULL, node->estimated_rows, 0, es);
	ExplainPropertyInteger("Plan Width", NULL, node->estimated_width, es);
}

static void
print_buffers(const Formatter *formatter, const int64 *block_counts)
{
	ExplainState *es = formatter->es;
	const char *group = NULL;

	for (int index = 0; index < lengthof(buffer_labels); index++)
	{
		const char *const *labels = buffer_labels[index];

		if (!formatter->is_text)
			ExplainPropertyInteger(labels[2], NULL, block_counts[index], es);
		if (!formatter->is_text || block_counts[index] <= 0)
			continue;
		if (group == NULL)
			appendStringInfo(es->str, "%*sBuffers: %s", 2 * es->indent, "", labels[0]);
		else if (strcmp(group, labels[0]) != 0)
			appendStringInfo(es->str, ", %s", labels[0]);
		group = labels[0];
		appendStringInfo(es->str, " %s=" INT64_FORMAT, labels[1], block_counts[index]);
	}
	if (group != NULL)
		appendStringInfoChar(es->str, '\n');
}

/* As in EXPLAIN, times and rows are for one loop. */
static void
print_node_figures(const Formatter *formatter, const NodeSnapshot *node, const NodeName *name)
{
	ExplainState *es = formatter->es;
	const int64 *values = node->counters.values;
	double loop_count = Max(values[COUNTER_LOOPS], 1);
	double total_ms = values[COUNTER_TOTAL_NS] / 1e6 / loop_count;
	double startup_ms = Min(Max(values[COUNTER_STARTUP_NS], 0) / 1e6 / loop_count, total_ms);
	double row_count = values[COUNTER_ROWS] / loop_count;

	if (formatter->is_text && values[COUNTER_LOOPS] == 0)
		appendStringInfoString(es->str, " (never executed)\n");
	else if (formatter->is_text)
		appendStringInfo(es->str, " (actual time=%.3f..%.3f rows=%.*f loops=%.0f)\n", startup_ms,
						 total_ms, ROW_DECIMALS, row_count, loop_count);
	else
	{
		ExplainPropertyFloat("Actual Startup Time", "ms", startup_ms, 3, es);
		ExplainPropertyFloat("Actual Total Time", "ms", total_ms, 3, es);
		ExplainPropertyFloat("Actual Rows", NULL, row_count, ROW_DECIMALS, es);
		ExplainPropertyInteger("Actual Loops", NULL, values[COUNTER_LOOPS], es);
	}
	if (values[COUNTER_RUNNING] > 0 || !formatter->is_text)
		ExplainPropertyBool("Running", values[COUNTER_RUNNING] > 0, es);
	for (int index = 0; index < lengthof(name->filter_labels); index++)
		if (values[COUNTER_FILTERED_1 + index] > 0)
			ExplainPropertyFloat(name->filter_labels[index], NULL,
								 values[COUNTER_FILTERED_1 + index] / loop_count, 0, es);
	print_buffers(formatter, values + COUNTER_FIRST_BUFFER);
}

/* Prints the subtree at `index`, within the nodes before `end_index`. Returns the number of nodes
 * printed. */
static int
print_subtree(const Formatter *formatter, int index, int end_index, bool has_arrow)
{
	ExplainState *es = formatter->es;
	const NodeSnapshot *nodes = formatter->snapshot->nodes;
	const NodeSnapshot *node = &nodes[index];
	const char *label = node->depth == 0 ? "Plan" : NULL;
	NodeName name = get_node_name(node);
	int outer_indent = es->indent;
	int printed_count = 1;

	ExplainOpenGroup("Plan", label, true, es);
	if (formatter->is_text)
		print_node_heading(formatter, node, &name, has_arrow);
	else
		print_node_properties(formatter, node, &name);
	print_node_figures(formatter, node, &name);
	for (int child = index + 1; child < end_index && nodes[child].depth > node->depth; child++)
	{
		if (nodes[child].depth != node->depth + 1 ||
			formatter->node_ranks[child] >= formatter->node_limit)
			continue;
		if (printed_count == 1)
			ExplainOpenGroup("Plans", "Plans", false, es);
		printed_count += print_subtree(formatter, child, end_index, true);
	}
	if (printed_count > 1)
		ExplainCloseGroup("Plans", "Plans", false, es);
	if (formatter->is_text)
		es->indent = outer_indent;
	ExplainCloseGroup("Plan", label, true, es);
	return printed_count;
}

static void
print_triggers(const Formatter *formatter, int statement_index)
{
	ExplainState *es = formatter->es;
	const PlanSnapshot *snapshot = formatter->snapshot;

	ExplainOpenGroup("Triggers", "Triggers", false, es);
	for (const TriggerSnapshot *trigger = snapshot->triggers;
		 trigger < snapshot->triggers + snapshot->trigger_count; trigger++)
	{
		const char *name = snapshot->strings + trigger->name;
		const char *table_name = snapshot->strings + trigger->table_name;

		if (trigger->statement_index != statement_index)
			continue;
		ExplainOpenGroup("Trigger", NULL, true, es);
		if (formatter->is_text)
			appendStringInfo(es->str, "%*sTrigger %s on %s: time=%.3f calls=" INT64_FORMAT "\n",
							 2 * es->indent, "", quote_identifier(name),
							 quote_identifier(table_name), trigger->total_ns / 1e6,
							 trigger->call_count);
		else
		{
			ExplainPropertyText("Trigger Name", name, es);
			ExplainPropertyText("Relation", table_name, es);
			ExplainPropertyFloat("Time", "ms", trigger->total_ns / 1e6, 3, es);
			ExplainPropertyInteger("Calls", NULL, trigger->call_count, es);
			ExplainPropertyBool("Running", trigger->is_running, es);
		}
		ExplainCloseGroup("Trigger", NULL, true, es);
	}
	ExplainCloseGroup("Triggers", "Triggers", false, es);
	print_nonzero_count("Triggers Left Out",
						snapshot->statements[statement_index].omitted_trigger_count, es);
}

static char *
clip_statement_text(const Formatter *formatter, const StatementSnapshot *statement)
{
	const char *text = formatter->snapshot->strings + statement->text;
	int length = strlen(text);
	int clipped_length =
		pg_mbcliplen(text, length, MIN_TEXT_BYTES + formatter->node_limit * TEXT_BYTES_PER_NODE);

	return psprintf("%.*s%s", clipped_length, text,
					statement->is_text_truncated || clipped_length < length ? "..." : "");
}

/* `has_arrow` makes a plan a child of the previous one, for tools that parse the text format. */
static void
print_statement(const Formatter *formatter, int index, bool has_arrow)
{
	ExplainState *es = formatter->es;
	const StatementSnapshot *statement = &formatter->snapshot->statements[index];
	int end_index = statement->first_node_index + statement->node_count;
	int printed_count = 0;

	print_nonzero_count("Outer Statements Left Out", statement->omitted_outer_count, es);
	ExplainPropertyText(index > 0 && formatter->is_text ? "Nested Statement" : "Query Text",
						clip_statement_text(formatter, statement), es);
	if (statement->node_count > 0 &&
		formatter->node_ranks[statement->first_node_index] < formatter->node_limit)
	{
		int outer_indent = es->indent;

		es->indent += formatter->is_text && has_arrow;
		printed_count = print_subtree(formatter, statement->first_node_index, end_index, has_arrow);
		es->indent = outer_indent;
	}
	print_triggers(formatter, index);
	print_nonzero_count("Nodes Left Out",
						statement->omitted_node_count + statement->node_count - printed_count, es);
	if (statement->lacks_worker_figures)
		ExplainPropertyText("Note", "figures leave out parallel workers", es);
	print_nonzero_count("Query Identifier", statement->query_id, es);
	if (index > 0 || formatter->options->shows_age || !formatter->is_text)
		ExplainPropertyFloat("Elapsed Time", "ms", statement->duration_ns / 1e6, 3, es);
}

static void
print_snapshot(const Formatter *formatter)
{
	ExplainState *es = formatter->es;
	const PlanSnapshot *snapshot = formatter->snapshot;
	const FormatOptions *options = formatter->options;
	bool has_plan = false;

	ExplainBeginOutput(es);
	ExplainOpenGroup("Query", NULL, true, es);
	for (int index = 0; index < options->statement_count; index++)
	{
		if (index == 1)
			ExplainOpenGroup("Nested Statements", "Nested Statements", false, es);
		if (index > 0)
			ExplainOpenGroup("Query", NULL, true, es);
		print_statement(formatter, index, has_plan);
		has_plan |= snapshot->statements[index].node_count > 0;
		if (index > 0)
			ExplainCloseGroup("Query", NULL, true, es);
	}
	if (options->statement_count > 1)
		ExplainCloseGroup("Nested Statements", "Nested Statements", false, es);
	if (options->statement_count < snapshot->statement_count)
		ExplainPropertyText("Hidden", "statements that run under another user", es);
	print_optional_text("Wait Event Type", options->wait_event_type, es);
	print_optional_text("Wait Event", options->wait_event, es);
	if (options->shows_age)
		ExplainPropertyFloat("Snapshot Age", "ms",
							 Max(instr_time_now() - snapshot->taken_ns, 0) / 1e6, 3, es);
	print_optional_text("Status", options->status, es);
	ExplainCloseGroup("Query", NULL, true, es);
	ExplainEndOutput(es);
}

/* Running nodes and their ancestors rank first, and then the others; each by depth. */
static void
rank_nodes(Formatter *formatter)
{
	const NodeSnapshot *nodes = formatter->snapshot->nodes;
	int node_count = formatter->snapshot->node_count;

	for (int index = 0; index < node_count; index++)
	{
		formatter->node_ranks[index] = 0;
		for (int other = 0; other < node_count; other++)
		{
			int order = nodes[index].is_required != nodes[other].is_required ?
							nodes[index].is_required - nodes[other].is_required :
							nodes[other].depth - nodes[index].depth;

			formatter->node_ranks[index] += order < 0 || (order == 0 && other < index);
		}
	}
}

/* The result has no final newline. In JSON it is an array of one object, as EXPLAIN's is. */
char *
format_snapshot(const PlanSnapshot *snapshot, const FormatOptions *options)
{
	Formatter formatter = {.is_text = options->format == EXPLAIN_FORMAT_TEXT,
						   .snapshot = snapshot,
						   .options = options,
						   .node_limit = MAX_SNAPSHOT_NODES};
	StringInfo output;

	rank_nodes(&formatter);
	for (;; formatter.node_limit = formatter.node_limit * 3 / 4)
	{
		int line_count = 0;

		formatter.es = NewExplainState();
		formatter.es->format = options->format;
		print_snapshot(&formatter);
		output = formatter.es->str;
		/* The log adds a tab to each line. */
		for (const char *cursor = output->data; (cursor = strchr(cursor, '\n')) != NULL; cursor++)
			line_count++;
		if (output->len + line_count <= options->max_bytes || formatter.node_limit == 0)
			break;
		pfree(output->data);
	}
	if (output->len > 0 && output->data[output->len - 1] == '\n')
		output->data[output->len - 1] = '\0';
	return output->data;
}
