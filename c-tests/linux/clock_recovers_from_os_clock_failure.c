#include "fake_os_clock.h"

static void inject_failure(int has_succeeded) {
  int64_t previous_ns = has_succeeded ? (prefer_counter(), instr_time_now()) : 0,
          start = read_real_clock_ns();
  os_clock_fails = true;
  usleep(3000);
  int64_t frozen_ns = instr_time_now();
  CHECK_BETWEEN(frozen_ns, previous_ns, has_succeeded ? start + 2 * NS_PER_MS : 0);
  CHECK(instr_time_now_fast() == frozen_ns && instr_time_now_coarse() == frozen_ns &&
        (instr_time_now_coarse) () == frozen_ns);
  CHECK(instr_time_init() == INSTR_TIME_ERROR_NO_OS_CLOCK);

  os_clock_fails = false;
  CHECK_CLOCK_OFFSET();
  CHECK(instr_time_init() == 0);
  require_counter();
  check_fast_path();
}

/* No call of init or get_info, since those calibrate. */
static void recover_from_first_read(int unused) {
  (void) unused;
  os_clock_fails = true;
  instr_time_now();
  os_clock_fails = false;
  check_fast_path();
}

static bool uses_counter_by_default(void) {
  int status;
  if (fork() == 0) _exit(get_info().effective == INSTR_TIME_SOURCE_TSC);
  return wait(&status) > 0 && status != 0;
}

int main(void) {
  if (!is_under_runner() && uses_counter_by_default()) run_in_child(recover_from_first_read, 0);
  run_in_child(inject_failure, false);
  if (get_info().has_counter && !is_under_runner()) run_in_child(inject_failure, true);
}
