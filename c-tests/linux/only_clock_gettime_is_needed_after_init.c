#include "profiles.h"
#include "sandbox.h"

static void read_in_sandbox(int source) {
  const bpf_instruction rules[] = {LOAD_CALL_NUMBER, ON_CALL(SYS_clock_gettime, ALLOW),
                                   ON_CALL(SYS_exit_group, ALLOW),
#ifdef SYS_clock_gettime64
                                   ON_CALL(SYS_clock_gettime64, ALLOW),
#endif
                                   OTHERWISE(KILL_PROCESS)};
  instr_stopwatch stopwatch = {0};
  instr_profile profile = {0};
  instr_zone zone = {0};

  CHECK(instr_time_init() == 0);
  enter_sandbox(rules, COUNT(rules));
  instr_time_set_source(source);
  for (int64_t end = read_os_clock_ns() + 30 * NS_PER_MS; read_in_order() < end;)
    instr_time_now_coarse();
  instr_profile_start(&profile);
  for (int i = 0; i < 100000; i++) call_zone(&profile, &zone);
  instr_profile_stop(&profile);
  check_lap_is_exact(&stopwatch);
  CHECK(get_info().resolution_ns > 0);
  CHECK_CLOCK_OFFSET();
  /* Directly, because a sanitizer's _exit makes other calls. */
  syscall(SYS_exit_group, 0);
}

int main(void) {
  for (int source = 0; source < 3; source++) run_in_child(read_in_sandbox, source);
}
