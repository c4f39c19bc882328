/* Node timing that is built into a server, as pg_instrtime's auto. SPDX-License-Identifier: MIT */
#include "instrtime_explain.c"
#include "instrtime_normalize.c"
#include "instrtime_policy.c"
#include "instrtime_queries.c"
#include "instrtime_settings.c"
#include "instrtime_timer.c"
#include "instrtime_tree.c"
#include "instrtime_wrapper.c"

extern void instrtime_install_drop_in(void);

/* Before any module loads, so that pg_instrtime's hooks run first and find the server's wrappers.
 */
void
instrtime_install_drop_in(void)
{
	instrtime_install_hooks((TimingHooks){0});
}
