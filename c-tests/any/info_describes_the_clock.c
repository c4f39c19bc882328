#include "check.h"

int main(void) {
  instr_time_info now = get_info();
  CHECK(now.requested == INSTR_TIME_SOURCE_AUTO && strcmp(now.requested_name, "auto") == 0);
  CHECK(now.effective != INSTR_TIME_SOURCE_AUTO && strlen(now.reason_text) > 10);
  CHECK((now.advertised_hz == 0) == (strcmp(now.advertised_by, "none") == 0));
  CHECK(strcmp(instr_time_version(), INSTR_TIME_VERSION) == 0);

  require_counter();
  for (int64_t deadline_ns = read_os_clock_ns() + 30 * NS_PER_S; get_info().recalibrations < 20;)
    CHECK(read_os_clock_ns() < deadline_ns);
  now = get_info();
  CHECK(strcmp(now.effective_name, "tsc") == 0 && now.reason == INSTR_TIME_REASON_TSC_REQUESTED);
  CHECK(strstr(now.frequency_origin, "measured"));
  CHECK_BETWEEN(now.measured_hz, 900000, 11000000000);
  CHECK_BETWEEN(now.resolution_ns, 1, 2 * get_tolerance_ns());
  if (getenv("EXPECT_FALSE_RATE")) CHECK(now.advertised_hz > 2 * now.measured_hz);
  CHECK(now.discontinuities == 0 || is_under_runner());
}
