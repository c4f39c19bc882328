#include "check.h"

static int64_t read_fast(void) {
  instr_time now;
  INSTR_TIME_SET_CURRENT_FAST(now);
  return INSTR_TIME_GET_NANOSEC(now);
}

static void read_densely_then_sparsely(void) {
  for (int i = 0; i < 100000; i++) {
    CHECK_CLOCK_OFFSET();
    CHECK_BETWEEN(measure_offset_ns(read_fast), 0, get_tolerance_ns());
    if (i % 10000 < 5) usleep(1000 + i % 7 * 1000);
  }
}

int main(void) {
  /* From the very first read, with no init. */
  read_densely_then_sparsely();
  CHECK(instr_time_set_source(INSTR_TIME_SOURCE_SYSTEM) == 0);
  read_densely_then_sparsely();
  prefer_counter();
  read_densely_then_sparsely();
}
