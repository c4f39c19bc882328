/*
 * Plan nodes timed on a work clock: what pg_instrtime and the drop-in share.
 * SPDX-License-Identifier: MIT
 */
#ifndef INSTRTIME_TIMING_H
#define INSTRTIME_TIMING_H

#include "executor/executor.h"
#include "port/atomics.h"

/* A drop-in server's own header is instrtime's. */
#ifndef INSTRTIME_H
#include "instr_time.h"
#endif
#include "instrtime_versions.h"

/* Saves each row a load of the variable's address. */
#define INSTRTIME_HIDDEN __attribute__((visibility("hidden")))

/* A plan that somebody will read is measured for this long before it is sampled. */
#define MEASURED_START_NS INT64CONST(25000000)

/* The work clock raises it to 1/128 of its elapsed time, up to 2 ms. A sample costs about 20 us. */
#define MIN_SAMPLING_PERIOD_NS 250000

typedef enum NodeTiming
{
	NODE_TIMING_AUTO,
	NODE_TIMING_EXACT,
	NODE_TIMING_SAMPLED,
	NODE_TIMING_OFF,
} NodeTiming;

typedef struct QueryClock
{
	instr_work_clock work;
	instr_alarm *alarm; /* NULL while it may not sample */
	int run_count;		/* of executor calls that are open, one inside another */
} QueryClock;

/* The Hash that a join may be about to build. */
typedef struct HashBuild
{
	PlanState *hash;
	PlanState *source;
	int64 start_lag_ns;
} HashBuild;

/* Lives in the query's own memory. */
typedef struct TimedQuery
{
	QueryClock *clock; /* own_clock, or one that outlasts the query */
	HashBuild build;
	bool measures_start;		 /* it gets the alarm after MEASURED_START_NS */
	bool may_sample;			 /* now or later */
	double min_reported_seconds; /* nobody will read the plan of a shorter query */
	int64 min_period_ns;
	double row_count; /* of all its nodes, as of instrtime_normalize_times */

	/* Over all its runs: how far the clock advanced, and where the real time went. */
	int64 work_ns;
	instr_work_totals totals;
	/* The same of the clock, when they were last brought up to date. */
	int64 work_at_mark_ns;
	instr_work_totals totals_at_mark;

	/* For estimating the work in a call that is still open. A signal handler may read them. */
	instr_time checkpoint_time;
	double work_fraction;

	EState *estate;
	MemoryContextCallback attachment;
	QueryClock own_clock;
} TimedQuery;

/* What the wrappers need on every call, in one cache line. */
typedef struct WrapperState
{
	/* Incremented when a sample is due, and when the clock or its mode changes. */
	volatile uint64 epoch;
	int64 now_ns;					   /* the clock's latest reading */
	volatile int64 next_checkpoint_ns; /* the reading at which instrtime_run_checkpoint is due */
	instr_time checkpoint_time;		   /* the server's clock at the last one */
	TimedQuery *query;				   /* the innermost that is running, or a placeholder */
	instr_work_clock *clock;		   /* that query's */
	double ticks_per_ns;			   /* of the server's clock */
	int calls_until_check;
	bool is_sampled;
	bool is_calibrating; /* the clock is timing an empty call */
	volatile bool is_in_wrapper;
	volatile bool was_sample_in_wrapper;
} WrapperState;

/* The arguments of ExecutorRun or ExecutorFinish. */
typedef struct ExecutorCall
{
	QueryDesc *query;
	ScanDirection direction;
	uint64 count;
	bool execute_once;
	bool is_finish;
} ExecutorCall;

/* What the module adds. The drop-in leaves each null. */
typedef struct TimingHooks
{
	/* Runs in place of instrtime_call_executor, and calls it. */
	void (*call_executor)(const ExecutorCall *call);
	/* Whether queries need the wrappers even where the server's timing would be cheaper. */
	bool (*needs_checkpoints)(void);
	/* Before a query is timed. */
	void (*prepare_clock)(void);
	/* Between two calls of nodes: after each 0.1 ms of work, after each sample, or on request. */
	void (*on_checkpoint)(void);
	/* When the totals of a query that has been sampled grow. */
	void (*count_sampling)(const instr_work_totals *before, const instr_work_totals *after);
} TimingHooks;

/* The innermost EXPLAIN that is running. */
typedef struct ActiveExplain
{
	ExplainStmt *statement;
	bool is_top_level;
	ErrorContextCallback *error_context; /* whatever runs another query inside it pushes one */
} ActiveExplain;

typedef struct AutoExplainSettings
{
	int threshold_ms; /* negative unless it shows node times */
	int level;
} AutoExplainSettings;

/* instrtime_settings.c */
extern struct config_generic *instrtime_find_setting(const char *name, int type);
extern AutoExplainSettings instrtime_get_auto_explain_settings(void);

/* instrtime_tree.c */
extern PlanState *instrtime_get_child(const PlanState *node, int index);
extern PlanState *instrtime_get_root(const QueryDesc *query, int *index);
extern void instrtime_attach_to_query(EState *estate, MemoryContextCallback *attachment,
									  MemoryContextCallbackFunction key, void *value);
extern void *instrtime_find_attachment(const EState *estate, MemoryContextCallbackFunction key);

#define FOR_EACH_CHILD(child, node) \
	for (int child##_index = 0; (child = instrtime_get_child(node, child##_index)) != NULL; \
		 child##_index++)
/* The plan's top node, and that of each subplan. */
#define FOR_EACH_ROOT(root, query) \
	for (int root##_index = 0; (root = instrtime_get_root(query, &root##_index)) != NULL;)

/* instrtime_timer.c */
extern instr_alarm instrtime_alarm;
extern bool instrtime_can_use_timeouts(void);
extern void instrtime_check_alarm(void);
extern void instrtime_start_periodic_handler(void (*handler)(void), int delay_ms, int period_ms);
extern void instrtime_stop_periodic_handler(void);

/* instrtime_wrapper.c */
extern INSTRTIME_HIDDEN WrapperState instrtime_state;
extern void instrtime_call_empty_node(void);
extern void instrtime_find_server_wrappers(void);
extern bool instrtime_has_server_wrapper(const PlanState *node);
extern void instrtime_request_checkpoint(PlanState *node);
extern bool instrtime_has_own_wrapper(const PlanState *node);
extern void instrtime_install_wrappers(PlanState *node);

/* instrtime_policy.c */
extern int instrtime_node_timing;
extern TimedQuery *instrtime_choose_timing(QueryDesc *query);

/* instrtime_queries.c */
extern TimingHooks instrtime_hooks;
extern void instrtime_install_hooks(TimingHooks hooks);
extern void instrtime_call_executor(const ExecutorCall *call);
extern TimedQuery *instrtime_create_query(QueryDesc *query);
extern TimedQuery *instrtime_find_query(const EState *estate);
extern void instrtime_run_checkpoint(void);
extern double instrtime_get_query_seconds(const QueryDesc *query);

/* instrtime_normalize.c */
extern double instrtime_sum_worker_seconds(const PlanState *node, bool is_startup);
extern bool instrtime_is_measured_by_server(const PlanState *node);
extern void instrtime_normalize_times(QueryDesc *query, TimedQuery *timed);

/* instrtime_explain.c */
extern const ActiveExplain *instrtime_active_explain;
extern void instrtime_install_explain_hooks(void);

#endif /* INSTRTIME_TIMING_H */
