#include "fake_os_clock.h"

static int64_t add_one_hour_once(int64_t ns) {
  transform_time = NULL;
  return ns + 3600 * NS_PER_S;
}

/* As in a child that was forked into an earlier time namespace. */
static int64_t subtract_one_minute(int64_t ns) { return ns - 60 * NS_PER_S; }

static void inject_fault(int is_transient) {
  require_counter();
  uint64_t discontinuities = get_info().discontinuities;
  /* After these, the next read reads the OS clock and records its value. */
  CHECK(instr_time_set_source(INSTR_TIME_SOURCE_SYSTEM) == 0);
  instr_time_refresh();
  transform_time = is_transient ? add_one_hour_once : NULL;
  instr_time_now();
  if (!is_transient) transform_time = subtract_one_minute;
  CHECK_CLOCK_OFFSET();
  CHECK(get_info().discontinuities == discontinuities + 1);
  require_counter();
  check_fast_path();
  CHECK_CLOCK_OFFSET();
}

int main(void) {
  run_in_child(inject_fault, false);
  run_in_child(inject_fault, true);
}
