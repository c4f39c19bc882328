#!/bin/sh
# Two copies of the library sample at once. After they are unloaded, none of their code may run: neither
# a fork handler nor a thread's destructor.
. c-tests/support/script.sh
require_elf
[ "$(uname -s)" = Linux ] || skip "only Linux samples"

cat >"$work/plugin.c" <<'C'
#include "profiles.h"
void start_sampling(void) {
  static instr_profile profile;
  static instr_zone zone;
  require_sampling();
  instr_record_start();
  INSTR_SCOPE("plugin");
  instr_profile_start(&profile);
  switch_until_sampled(&profile, &zone);
}
C
cat >"$work/main.c" <<'C'
#include <dlfcn.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>
static void call_function(void *plugin, const char *name) { ((void (*)(void)) dlsym(plugin, name))(); }
static void *load_and_unload(void *argument) {
  char **paths = argument;
  void *plugins[] = {dlopen(paths[0], RTLD_NOW), dlopen(paths[1], RTLD_NOW)};
  if (!plugins[0] || !plugins[1]) return NULL;
  for (int i = 0; i < 2; i++) call_function(plugins[i], "start_sampling");
  for (int i = 2; i-- > 0;) call_function(plugins[i], "instr_record_stop"), dlclose(plugins[i]);
  usleep(3000);
  return paths;
}
int main(int argc, char **argv) {
  for (int round = 0, status; round < 50; round++) {
    pthread_t thread;
    void *result;
    if (pthread_create(&thread, NULL, load_and_unload, argv + argc - 2) || pthread_join(thread, &result) || !result) return 1;
    if (fork() == 0) _exit(0);
    if (wait(&status) < 0 || status != 0) return 2;
  }
}
C
compile -D_GNU_SOURCE -Ic-tests/support -shared -fPIC -o "$work/first.so" "$work/plugin.c" "$archive" -pthread
cp "$work/first.so" "$work/second.so"
compile -o "$work/main" "$work/main.c" -pthread -ldl
"$work/main" "$work/first.so" "$work/second.so"
