/*
 * Snapshots of the statements that a backend is running.
 *
 *     tracking.c      the stack of running statements
 *     tracked_plan.c  an array of each one's nodes
 *     snapshot.c      copies their figures into a Snapshot
 *     workers.c       adds parallel workers' figures
 *     format.c        prints a PlanSnapshot as EXPLAIN would, with node_names.c
 *     live_plans.c    publishes snapshots in shared memory, for pg_instrtime_get_plan
 *     unfinished.c    logs them
 *
 * Taking a snapshot only copies plain data. It reads no catalog, allocates nothing, takes no lock
 * and cannot fail, so it is safe in a signal handler and while an error is being raised.
 */
#ifndef PLAN_SNAPSHOT_H
#define PLAN_SNAPSHOT_H

#include "storage/proc.h"

#include "pg_instrtime.h"

#define MAX_SNAPSHOT_STATEMENTS 12
#define MAX_SNAPSHOT_NODES 160
#define MAX_SNAPSHOT_TRIGGERS 16
#define MAX_SNAPSHOT_STRING_BYTES 28672
#define MAX_WORKER_NODES 128

/* The figures of a node over all its loops, including one that has not ended. */
typedef enum NodeCounter
{
	COUNTER_RUNNING, /* the number of processes that are in a call of it */
	COUNTER_LOOPS,
	COUNTER_ROWS,
	COUNTER_FILTERED_1,
	COUNTER_FILTERED_2,
	COUNTER_STARTUP_NS,
	COUNTER_TOTAL_NS,
	/* The block counts of BufferUsage, in its order. */
	COUNTER_FIRST_BUFFER,
	COUNTER_COUNT = COUNTER_FIRST_BUFFER + 10,
} NodeCounter;

typedef struct NodeCounters
{
	int64 values[COUNTER_COUNT];
} NodeCounters;

typedef enum Relationship
{
	RELATIONSHIP_NONE,
	RELATIONSHIP_OUTER,
	RELATIONSHIP_INNER,
	RELATIONSHIP_MEMBER,
	RELATIONSHIP_SUBQUERY,
	RELATIONSHIP_CHILD,
	RELATIONSHIP_INIT_PLAN,
	RELATIONSHIP_CTE,
	RELATIONSHIP_SUBPLAN,
} Relationship;

typedef struct TrackedNode
{
	PlanState *state;
	const SubPlan *subplan; /* if it is the top of one */
	/* Only below a custom scan, which may close its children's indexes before the query ends. */
	const char *copied_index_name;
	int parent_index; /* -1 for the top node */
	int depth;
	Relationship relationship;
	/* Scratch space for a snapshot. */
	bool is_required;
	bool is_included;
} TrackedNode;

/* The triggers of one table. */
typedef struct TrackedTriggers
{
	const ResultRelInfo *table;
	struct TrackedTriggers *next;
} TrackedTriggers;

/* Lives in the query's own memory. */
typedef struct TrackedPlan
{
	QueryDesc *query;
	Oid user_id; /* at ExecutorStart, which for a cursor may differ from that of a FETCH */
	int64 earlier_runs_ns; /* of a cursor, or of ExecutorRun during ExecutorFinish */
	const TimedQuery *volatile timed;
	TrackedTriggers *volatile triggers;
	int listed_table_counts[3];
	NodeCounters *published_counters; /* in a parallel worker: what it has sent for each node */
	MemoryContextCallback attachment;
	int node_count;
	TrackedNode *nodes;			  /* in EXPLAIN's order */
	TrackedNode initial_nodes[8]; /* saves a small plan an allocation */
} TrackedPlan;

/* Lives on the C stack, during a call of the executor or of a utility statement. */
typedef struct RunningStatement
{
	struct RunningStatement *outer;
	int depth;		   /* 0 for the outermost */
	TrackedPlan *plan; /* NULL for a utility statement */
	const char *text;
	int64 query_id;
	Oid user_id;
	int64 start_ns; /* of this call */
} RunningStatement;

/* An index into PlanSnapshot.strings. 0 is the empty string. */
typedef uint16 StringOffset;

typedef struct NodeSnapshot
{
	NodeCounters counters;
	double startup_cost;
	double total_cost;
	double estimated_rows;
	int estimated_width;
	int depth;
	NodeTag plan_type;
	uint8 variant;	  /* the plan's strategy, operation, join type, or whether it scans backward */
	uint8 subvariant; /* an aggregate's split, or a set operation's command */
	uint8 relationship;
	bool is_parallel_aware;
	bool is_required;		  /* it or a node below it is running */
	StringOffset target_name; /* a table, a CTE or a tuplestore */
	StringOffset alias;
	StringOffset index_or_provider_name;
	StringOffset subplan_name;
} NodeSnapshot;

typedef struct TriggerSnapshot
{
	int statement_index;
	StringOffset name;
	StringOffset table_name;
	bool is_running;
	int64 call_count;
	int64 total_ns;
} TriggerSnapshot;

typedef struct StatementSnapshot
{
	StringOffset text;
	bool is_text_truncated;
	bool has_other_user; /* it, or one around it, runs under another user than the session's */
	bool lacks_worker_figures;
	int omitted_outer_count; /* of the statements between the previous one and this */
	int first_node_index;
	int node_count;
	int omitted_node_count;
	int omitted_trigger_count;
	int64 query_id;
	int64 duration_ns;
} StatementSnapshot;

typedef struct Snapshot
{
	int64 taken_ns;
	int encoding;
	int statement_count;
	int node_count;
	int trigger_count;
	int string_bytes;
	StatementSnapshot statements[MAX_SNAPSHOT_STATEMENTS]; /* outermost first */
	TriggerSnapshot triggers[MAX_SNAPSHOT_TRIGGERS];
	NodeSnapshot nodes[MAX_SNAPSHOT_NODES];
	char strings[MAX_SNAPSHOT_STRING_BYTES];
} PlanSnapshot;

/* The sums of a parallel statement's workers, to which each adds what it has gained. */
typedef struct WorkerTotals
{
	pg_atomic_uint32 text_hash; /* of that statement, or 0 if there is none */
	pg_atomic_uint32 has_overflowed;
	pg_atomic_uint32 keys[MAX_WORKER_NODES]; /* plan_node_id + 1, or 0 if unused */
	pg_atomic_uint64 counters[MAX_WORKER_NODES][COUNTER_COUNT];
} WorkerTotals;

/* One for each backend, in shared memory. */
typedef struct PlanSlot
{
	/* A sequence lock over the next two fields, which only that backend writes. */
	pg_atomic_uint32 sequence;
	int pid; /* 0 if there is no snapshot */
	PlanSnapshot snapshot;
	WorkerTotals worker_totals;
} PlanSlot;

/* What is printed with a snapshot. Each pointer may be null. */
typedef struct FormatOptions
{
	ExplainFormat format;
	int statement_count; /* the outermost ones; the others are reported as hidden */
	int max_bytes;
	const char *status;
	const char *wait_event_type;
	const char *wait_event;
	bool shows_age;
} FormatOptions;

/* A node's name, in the parts that EXPLAIN's JSON has. Each but the first two may be null. */
typedef struct NodeName
{
	const char *type;
	const char *text; /* the name in the text format, without the partial mode and the target */
	const char *strategy;
	const char *partial_mode;
	const char *operation;
	const char *join_type;
	const char *command;
	const char *scan_direction;
	const char *filter_labels[2];
} NodeName;

#if PG_VERSION_NUM >= 190000
#define IS_CLIENT_BACKEND(process) ((process)->backendType == B_BACKEND)
#elif PG_VERSION_NUM >= 180000
#define IS_CLIENT_BACKEND(process) ((process)->isRegularBackend)
#else
#define IS_CLIENT_BACKEND(process) (!(process)->isBackgroundWorker)
#endif

#if PG_VERSION_NUM >= 170000
#define MY_SLOT_INDEX MyProcNumber
#define LEADER_SLOT_INDEX ParallelLeaderProcNumber
#else
#define MY_SLOT_INDEX (MyBackendId - 1)
#define LEADER_SLOT_INDEX (ParallelLeaderBackendId - 1)
#endif

/* tracking.c */
extern bool track_plans;
extern int log_unfinished_after_ms;
extern RunningStatement *volatile innermost_statement;
extern void install_tracking(void);
extern int64 get_statement_ns(const RunningStatement *statement);
extern void call_executor_tracked(const ExecutorCall *call);
extern bool needs_checkpoints(void);

/* tracked_plan.c */
extern void create_tracked_plan(QueryDesc *query);
extern TrackedPlan *find_tracked_plan(const EState *estate);
extern const char *get_index_name(const PlanState *node);
extern void list_new_triggers(TrackedPlan *plan);

/* snapshot.c */
extern bool try_begin_snapshot(void);
extern void end_snapshot(void);
extern void read_node_counters(const TrackedPlan *plan, const PlanState *node,
							   NodeCounters *counters);
extern void take_snapshot(PlanSnapshot *snapshot);

/* workers.c */
extern void reset_worker_totals(const RunningStatement *statement);
extern void publish_worker_counters(const RunningStatement *statement);
extern bool has_worker_totals(const RunningStatement *statement, bool *is_incomplete);
extern void add_worker_counters(const PlanState *node, NodeCounters *counters);

/* node_names.c */
extern bool is_scan(const Plan *plan);
extern void describe_node_variant(const Plan *plan, NodeSnapshot *node);
extern NodeName get_node_name(const NodeSnapshot *node);

/* format.c */
extern char *format_snapshot(const PlanSnapshot *snapshot, const FormatOptions *options);

/* live_plans.c */
extern void publish_snapshot(void);
extern void clear_published_snapshot(void);

/* unfinished.c */
extern void install_unfinished_log(void);
extern int64 reset_unfinished_log(int64 now_ns, int64 age_ns);
extern void record_error(void *argument);
extern void request_checkpoints_if_log_is_due(void);
extern void log_running_plan_if_due(void);

#endif /* PLAN_SNAPSHOT_H */
