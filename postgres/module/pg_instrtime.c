/* The module's entry point. */
#include "postgres.h"

#include "fmgr.h"
#include "utils/guc.h"

#include "snapshot.h"

#if PG_VERSION_NUM >= 180000
PG_MODULE_MAGIC_EXT(.name = "pg_instrtime", .version = INSTR_TIME_VERSION);
#else
PG_MODULE_MAGIC;
#endif

PGDLLEXPORT void _PG_init(void);

static const struct config_enum_entry node_timings[] = {
	{"auto", NODE_TIMING_AUTO, false},
	{"exact", NODE_TIMING_EXACT, false},
	{"sampled", NODE_TIMING_SAMPLED, false},
	{"off", NODE_TIMING_OFF, false},
	{NULL, 0, false},
};

void
_PG_init(void)
{
	DefineCustomEnumVariable(
		"pg_instrtime.node_timing", "Selects how plan nodes are timed.",
		"exact reads the clock for each row, sampled uses a timer where rows are dense, auto "
		"samples all but the start of a plan that will be read, and off leaves the nodes to the "
		"server.",
		&instrtime_node_timing, NODE_TIMING_AUTO, node_timings, PGC_USERSET, GUC_EXPLAIN, NULL,
		NULL, NULL);
	DefineCustomBoolVariable("pg_instrtime.track_plans",
							 "Publishes the plans of running statements for pg_instrtime_get_plan.",
							 "It needs pg_instrtime in shared_preload_libraries.", &track_plans,
							 false, PGC_SUSET, 0, NULL, NULL, NULL);
	DefineCustomIntVariable(
		"pg_instrtime.log_unfinished_after",
		"Logs the plan of a statement that has run this long, and fails or is still running.",
		"-1 turns this off.", &log_unfinished_after_ms, -1, -1, INT_MAX, PGC_SUSET, GUC_UNIT_MS,
		NULL, NULL, NULL);
	define_clock_source();
	MarkGUCPrefixReserved("pg_instrtime");
	record_load_method();
	install_shared_memory();
	instrtime_install_hooks((TimingHooks){
		.call_executor = call_executor_tracked,
		.needs_checkpoints = needs_checkpoints,
		.prepare_clock = prepare_clock,
		.on_checkpoint = log_running_plan_if_due,
		.count_sampling = count_sampling,
	});
	install_tracking();
	install_unfinished_log();
}
