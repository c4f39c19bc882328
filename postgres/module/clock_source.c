/* The setting pg_instrtime.clock_source. */
#include "postgres.h"

#include <dlfcn.h>

#include "miscadmin.h"
#include "utils/guc.h"

#include "pg_instrtime.h"

static const struct config_enum_entry sources[] = {
	{"auto", INSTR_TIME_SOURCE_AUTO, false},
	{"system", INSTR_TIME_SOURCE_SYSTEM, false},
	{"tsc", INSTR_TIME_SOURCE_TSC, false},
	{NULL, 0, false},
};

static int clock_source;
/* What the library was last told. Telling it again would undo a demotion. */
static int applied_source;
static bool has_counter;
static int refreshed_pid;

/* A drop-in server has its own copy of the clock, which times all but the module's nodes. */
static int (*set_server_source)(int source);
static int (*get_server_info)(instr_time_info *info);

/* On 19, auto follows timing_clock_source = system. */
static int
resolve_source(int source)
{
#if PG_VERSION_NUM >= 190000
	if (source == INSTR_TIME_SOURCE_AUTO && timing_clock_source == TIMING_CLOCK_SOURCE_SYSTEM)
		return INSTR_TIME_SOURCE_SYSTEM;
#endif
	return source;
}

static void
apply_source(int source)
{
	if (likely(source == applied_source))
		return;
	applied_source = source;
	instr_time_set_source(source);
	if (set_server_source)
		set_server_source(source);
}

static bool
check_source(int *source, void **extra, GucSource origin)
{
	if (*source != INSTR_TIME_SOURCE_TSC || has_counter)
		return true;
	GUC_check_errdetail("%s.", instr_time_strerror(INSTR_TIME_ERROR_NO_COUNTER));
	return false;
}

static void
assign_source(int source, void *extra)
{
	apply_source(resolve_source(source));
}

/* Returns the source that INSTR_TIME_SOURCE names. Calibration reads the counter, so the server's
 * choice comes first. */
static int
initialize_clock(void)
{
	const char *name = getenv("INSTR_TIME_SOURCE");
	bool follows_server = resolve_source(INSTR_TIME_SOURCE_AUTO) != INSTR_TIME_SOURCE_AUTO;
	instr_time_info info;
	int status;

	if (follows_server && (name == NULL || name[0] == '\0'))
		instr_time_set_source(INSTR_TIME_SOURCE_SYSTEM);
	if ((status = instr_time_init()) != 0)
		ereport(LOG, errmsg("pg_instrtime: %s", instr_time_strerror(status)));
	instr_time_get_info(&info);
	has_counter = info.has_counter;
	applied_source = info.requested;
	return name != NULL && name[0] != '\0' ? (int) info.requested : INSTR_TIME_SOURCE_AUTO;
}

void
define_clock_source(void)
{
	/* Only the header identifies a drop-in server: dlsym may also find this module's copy, or
	 * another's. */
#ifdef INSTRTIME_PRIVATE_HOSTED_BY_POSTGRES
	set_server_source = (int (*)(int)) dlsym(dlopen(NULL, RTLD_NOW), "instr_time_set_source");
	get_server_info =
		(int (*)(instr_time_info *)) dlsym(dlopen(NULL, RTLD_NOW), "instr_time_get_info");
#endif

	clock_source = initialize_clock();
	refreshed_pid = MyProcPid;
	DefineCustomEnumVariable("pg_instrtime.clock_source", "Selects the clock that timing reads.",
							 NULL, &clock_source, clock_source, sources, PGC_SUSET, 0, check_source,
							 assign_source, NULL);
}

/*
 * What the postmaster found may be months old.  This runs when a backend first
 * needs the clock, so a connection that times nothing pays nothing.
 */
void
prepare_clock(void)
{
	apply_source(resolve_source(clock_source));
	if (likely(refreshed_pid == MyProcPid))
		return;
	refreshed_pid = MyProcPid;
	instr_time_refresh();
}

/* Returns whether that clock times the whole backend. */
bool
describe_clock(instr_time_info *info)
{
	prepare_clock();
	(get_server_info ? get_server_info : instr_time_get_info)(info);
	return get_server_info != NULL;
}
