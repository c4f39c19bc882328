#!/bin/sh
# A C program, a C++ library and a plugin share one recording, also after the plugin is unloaded.
. c-tests/support/script.sh
require_elf
require_commands c++

cat >"$work/part.c" <<'C'
#include <instr_time.h>
#ifdef __cplusplus
extern "C"
#endif
void FUNCTION(void) {
  for (int i = 0; i < 300000; i++) {
    INSTR_SCOPE(NAME);
  }
}
C
cat >"$work/main.c" <<'C'
#include <dlfcn.h>
#include <instr_time.h>
#include <stdio.h>
void run_library(void), run_portable(void);
int main(int argc, char **argv) {
  static char report[4096];
  instr_record_start();
  INSTR_SCOPE("main_scope");
  void *plugin = dlopen(argv[argc - 1], RTLD_NOW);
  if (!plugin) return puts(dlerror()), 1;
  ((void (*)(void)) dlsym(plugin, "run_plugin"))();
  dlclose(plugin);
  run_library();
  run_portable();
  instr_report_format(report, sizeof report, INSTR_REPORT_TREE);
  return fputs(report, stdout) < 0;
}
C
library_directory=$(cd "$BUILD" && pwd)
link_shared() { compile "$@" -L"$library_directory" -linstrtime -Wl,-rpath,"$library_directory"; }
link_shared -shared -fPIC -DFUNCTION=run_plugin -DNAME='"plugin_scope"' -o "$work/plugin.so" "$work/part.c"
(CC=c++ && link_shared -shared -fPIC -DFUNCTION=run_library -DNAME='"library_scope"' -o "$work/library.so" -x c++ "$work/part.c")
# As on a platform that has no inline fast path.
compile -c -D__ANDROID__ -DFUNCTION=run_portable -DNAME='"portable_scope"' -o "$work/portable.o" "$work/part.c"
link_shared -o "$work/main" "$work/main.c" "$work/portable.o" "$work/library.so" -ldl
"$work/main" "$work/plugin.so" | tee "$work/report"
[ "$(grep -cE '^  (plugin|library|portable)_scope +300000 ' "$work/report")" = 3 ]

compile -c -DINSTR_SCOPES_OFF -DFUNCTION=run_nothing -DNAME='"absent_scope"' -o "$work/off.o" "$work/part.c"
if grep -E 'absent_scope|instr_' "$work/off.o"; then fail "INSTR_SCOPES_OFF left a scope in the object"; fi
