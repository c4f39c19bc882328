#!/bin/sh
# One copy in the executable, and one in a shared object that hides it or does not.
. c-tests/support/script.sh
require_elf

cat >"$work/plugin.c" <<'C'
#include <instr_time.h>
int64_t plugin_now(void) { return instr_time_now(); }
int plugin_use_system(void) { return instr_time_set_source(INSTR_TIME_SOURCE_SYSTEM); }
C
cat >"$work/main.c" <<'C'
#include "check.h"
int64_t plugin_now(void);
int plugin_use_system(void);
int main(int argc, char **argv) {
  for (int i = 0; i < 200000; i++) {
    CHECK_CLOCK_OFFSET();
    CHECK_BETWEEN(measure_offset_ns(plugin_now), 0, get_tolerance_ns());
  }
  bool separate = argc > 1 && strstr(argv[1], "exclude");
  CHECK(plugin_use_system() == 0);
  CHECK(get_info().requested == (separate ? INSTR_TIME_SOURCE_AUTO : INSTR_TIME_SOURCE_SYSTEM));
}
C
for flag in -Wl,--exclude-libs,ALL -Wl,-z,defs; do
  compile -shared -fPIC -o "$work/plugin.so" "$work/plugin.c" "$archive" -pthread "$flag"
  compile -Ic-tests/support -o "$work/main" "$work/main.c" "$archive" "$work/plugin.so" -pthread
  "$work/main" "$flag"
done
