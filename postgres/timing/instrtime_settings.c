/* Other modules' settings. SPDX-License-Identifier: MIT */
#include "postgres.h"

#include "utils/guc.h"
#include "utils/guc_tables.h"

#include "instrtime_timing.h"

/* Returns NULL if there is none of that config_type, as while its module is not loaded. */
struct config_generic *
instrtime_find_setting(const char *name, int type)
{
	struct config_generic *setting = NULL;

#if PG_VERSION_NUM >= 160000
	setting = find_option(name, false, true, DEBUG5);
#else
	for (int index = 0; index < GetNumConfigOptions() && setting == NULL; index++)
		if (strcmp(get_guc_variables()[index]->name, name) == 0)
			setting = get_guc_variables()[index];
#endif
	return setting != NULL && (int) setting->vartype == type ? setting : NULL;
}

/* Returns the address of the setting's value, or NULL. */
#define FIND_VARIABLE(name, type, typed_setting) \
	((setting = instrtime_find_setting("auto_explain." name, type)) != NULL ? \
		 (typed_setting)->variable : \
		 NULL)

/* Every statement needs these, and a search by name costs more than timing a small one. */
static struct
{
	const int *threshold_ms;
	const int *level;
	const bool *logs_analyze;
	const bool *logs_timing;
	bool is_found;
} auto_explain;

static pg_noinline bool
find_auto_explain_variables(void)
{
	struct config_generic *setting;

	auto_explain.is_found =
		(auto_explain.threshold_ms =
			 FIND_VARIABLE("log_min_duration", PGC_INT, SETTING_AS(setting, int))) != NULL &&
		(auto_explain.level = FIND_VARIABLE("log_level", PGC_ENUM, SETTING_AS(setting, enum))) !=
			NULL &&
		(auto_explain.logs_analyze =
			 FIND_VARIABLE("log_analyze", PGC_BOOL, SETTING_AS(setting, bool))) != NULL &&
		(auto_explain.logs_timing =
			 FIND_VARIABLE("log_timing", PGC_BOOL, SETTING_AS(setting, bool))) != NULL;
	return auto_explain.is_found;
}

AutoExplainSettings
instrtime_get_auto_explain_settings(void)
{
	if ((auto_explain.is_found || find_auto_explain_variables()) && *auto_explain.logs_analyze &&
		*auto_explain.logs_timing)
		return (AutoExplainSettings){*auto_explain.threshold_ms, *auto_explain.level};
	return (AutoExplainSettings){.threshold_ms = -1};
}
