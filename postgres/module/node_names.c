/* The names that EXPLAIN gives to plan nodes. */
#include "postgres.h"

#include "snapshot.h"

#define FILTER_LABEL "Rows Removed by Filter"

typedef struct NodeType
{
	NodeTag tag;
	const char *name;
	bool is_scan; /* its plan is a Scan, and its state a ScanState */
} NodeType;

static const NodeType node_types[] = {
	{T_SeqScan, "Seq Scan", true},
	{T_IndexScan, "Index Scan", true},
	{T_IndexOnlyScan, "Index Only Scan", true},
	{T_Result, "Result", false},
	{T_NestLoop, "Nested Loop", false},
	{T_Agg, "Aggregate", false},
	{T_Limit, "Limit", false},
	{T_ModifyTable, "ModifyTable", false},
	{T_Append, "Append", false},
	{T_BitmapAnd, "BitmapAnd", false},
	{T_BitmapHeapScan, "Bitmap Heap Scan", true},
	{T_BitmapIndexScan, "Bitmap Index Scan", true},
	{T_BitmapOr, "BitmapOr", false},
	{T_CteScan, "CTE Scan", true},
	{T_CustomScan, "Custom Scan", true},
	{T_ForeignScan, "Foreign Scan", true},
	{T_FunctionScan, "Function Scan", true},
	{T_Gather, "Gather", false},
	{T_GatherMerge, "Gather Merge", false},
	{T_Group, "Group", false},
	{T_Hash, "Hash", false},
	{T_HashJoin, "Hash Join", false},
	{T_IncrementalSort, "Incremental Sort", false},
	{T_LockRows, "LockRows", false},
	{T_Material, "Materialize", false},
	{T_Memoize, "Memoize", false},
	{T_MergeAppend, "Merge Append", false},
	{T_MergeJoin, "Merge Join", false},
	{T_NamedTuplestoreScan, "Named Tuplestore Scan", true},
	{T_ProjectSet, "ProjectSet", false},
	{T_RecursiveUnion, "Recursive Union", false},
	{T_SampleScan, "Sample Scan", true},
	{T_SetOp, "SetOp", false},
	{T_Sort, "Sort", false},
	{T_SubqueryScan, "Subquery Scan", true},
	{T_TableFuncScan, "Table Function Scan", true},
	{T_TidRangeScan, "Tid Range Scan", true},
	{T_TidScan, "Tid Scan", true},
	{T_Unique, "Unique", false},
	{T_ValuesScan, "Values Scan", true},
	{T_WindowAgg, "WindowAgg", false},
	{T_WorkTableScan, "WorkTable Scan", true},
};

static const char *const join_types[] = {
	[JOIN_INNER] = "Inner",			  [JOIN_LEFT] = "Left", [JOIN_FULL] = "Full",
	[JOIN_RIGHT] = "Right",			  [JOIN_SEMI] = "Semi", [JOIN_ANTI] = "Anti",
#if PG_VERSION_NUM >= 160000
	[JOIN_RIGHT_ANTI] = "Right Anti",
#endif
#if PG_VERSION_NUM >= 180000
	[JOIN_RIGHT_SEMI] = "Right Semi",
#endif
};
static const char *const operations[] = {[CMD_INSERT] = "Insert",
										 [CMD_UPDATE] = "Update",
										 [CMD_DELETE] = "Delete",
										 [CMD_MERGE] = "Merge"};
static const char *const aggregate_strategies[] = {
	[AGG_PLAIN] = "Plain", [AGG_SORTED] = "Sorted", [AGG_HASHED] = "Hashed", [AGG_MIXED] = "Mixed"};
static const char *const aggregate_names[] = {[AGG_PLAIN] = "Aggregate",
											  [AGG_SORTED] = "GroupAggregate",
											  [AGG_HASHED] = "HashAggregate",
											  [AGG_MIXED] = "MixedAggregate"};
static const char *const set_commands[] = {[SETOPCMD_INTERSECT] = "Intersect",
										   [SETOPCMD_INTERSECT_ALL] = "Intersect All",
										   [SETOPCMD_EXCEPT] = "Except",
										   [SETOPCMD_EXCEPT_ALL] = "Except All"};

#define LOOK_UP(names, index) \
	((index) < lengthof(names) && names[index] != NULL ? names[index] : "Unknown")

/* The commonest types come first. */
static const NodeType *
find_node_type(NodeTag tag)
{
	static const NodeType unknown_type = {T_Invalid, "Unknown", false};

	for (int index = 0; index < lengthof(node_types); index++)
		if (node_types[index].tag == tag)
			return &node_types[index];
	return &unknown_type;
}

bool
is_scan(const Plan *plan)
{
	return find_node_type(nodeTag(plan))->is_scan;
}

/* Copies what get_node_name needs. Async-signal-safe. */
void
describe_node_variant(const Plan *plan, NodeSnapshot *node)
{
	switch (nodeTag(plan))
	{
		case T_NestLoop:
		case T_MergeJoin:
		case T_HashJoin:
			node->variant = ((const Join *) plan)->jointype;
			break;
		case T_ModifyTable:
			node->variant = ((const ModifyTable *) plan)->operation;
			break;
		case T_Agg:
			node->variant = ((const Agg *) plan)->aggstrategy;
			node->subvariant = ((const Agg *) plan)->aggsplit;
			break;
		case T_SetOp:
			node->variant = ((const SetOp *) plan)->strategy;
			node->subvariant = ((const SetOp *) plan)->cmd;
			break;
		case T_IndexScan:
			node->variant = ScanDirectionIsBackward(((const IndexScan *) plan)->indexorderdir);
			break;
		case T_IndexOnlyScan:
			node->variant = ScanDirectionIsBackward(((const IndexOnlyScan *) plan)->indexorderdir);
			break;
		default:
			break;
	}
}

static const char *
format_join_name(NodeTag tag, const char *join_type, bool is_inner)
{
	const char *method = tag == T_NestLoop ? "Nested Loop" : tag == T_HashJoin ? "Hash" : "Merge";

	if (!is_inner)
		return psprintf("%s %s Join", method, join_type);
	return tag == T_NestLoop ? method : psprintf("%s Join", method);
}

NodeName
get_node_name(const NodeSnapshot *node)
{
	const char *type = find_node_type(node->plan_type)->name;
	NodeName name = {type, type, .filter_labels = {FILTER_LABEL, "Rows Removed by Index Recheck"}};

	switch (node->plan_type)
	{
		case T_NestLoop:
		case T_MergeJoin:
		case T_HashJoin:
			name.join_type = LOOK_UP(join_types, node->variant);
			name.text =
				format_join_name(node->plan_type, name.join_type, node->variant == JOIN_INNER);
			name.filter_labels[0] = "Rows Removed by Join Filter";
			name.filter_labels[1] = FILTER_LABEL;
			break;
		case T_ModifyTable:
			name.text = name.operation = LOOK_UP(operations, node->variant);
			name.filter_labels[0] = "Rows Removed by Conflict Filter";
			break;
		case T_Agg:
			name.text = LOOK_UP(aggregate_names, node->variant);
			name.strategy = LOOK_UP(aggregate_strategies, node->variant);
			name.partial_mode = DO_AGGSPLIT_SKIPFINAL(node->subvariant) ? "Partial" :
								DO_AGGSPLIT_COMBINE(node->subvariant)	? "Finalize" :
																		  "Simple";
			break;
		case T_SetOp:
			name.strategy = node->variant == SETOP_HASHED ? "Hashed" : "Sorted";
			name.command = LOOK_UP(set_commands, node->subvariant);
			name.text =
				psprintf("%sSetOp %s", node->variant == SETOP_HASHED ? "Hash" : "", name.command);
			break;
		case T_IndexScan:
		case T_IndexOnlyScan:
			name.scan_direction = node->variant ? "Backward" : "Forward";
			name.text = node->variant ? psprintf("%s Backward", type) : type;
			break;
		default:
			break;
	}
	return name;
}
