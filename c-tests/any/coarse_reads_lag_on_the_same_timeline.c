#include "check.h"

int main(void) {
  instr_time previous = {0}, coarse;
  int64_t min_lag_ns = INT64_MAX;
  for (int step_count = 0; step_count < 20; previous = coarse) {
    INSTR_TIME_SET_CURRENT_COARSE(coarse);
    int64_t lag_ns = read_os_clock_ns() - coarse.ticks;
    CHECK(lag_ns >= 0 && !INSTR_TIME_GT(previous, coarse));
    step_count += INSTR_TIME_GT(coarse, previous);
    if (lag_ns < min_lag_ns) min_lag_ns = lag_ns;
  }
  CHECK_BETWEEN(min_lag_ns, 0, 20 * NS_PER_MS);
}
