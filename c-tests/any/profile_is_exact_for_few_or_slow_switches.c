#include "profiles.h"

static void check_exact(int call_count, int64_t call_ns) {
  instr_profile profile = {0};
  instr_zone outer = {0}, inner = {0};
  int64_t start = read_os_clock_ns();
  CHECK(instr_profile_start(&profile) == 0 && instr_profile_switch(&profile, &outer) == NULL);
  for (int i = 0; i < call_count; i++) {
    CHECK(instr_profile_switch(&profile, &inner) == &outer);
    if (call_ns) spin_ns(call_ns);
    /* The parentheses call the function instead of the inline macro. */
    CHECK((instr_profile_switch) (&profile, &outer) == &inner);
  }
  check_call_is_measured(&profile, &inner);
  CHECK(instr_profile_stop(&profile) == 0 && instr_profile_samples(&profile) == 0);
  int64_t elapsed = instr_profile_ns(&profile);
  CHECK_BETWEEN(elapsed, call_count * (call_ns - call_ns / 10),
                read_os_clock_ns() - start + 2 * get_tolerance_ns());
  CHECK(instr_zone_ns(&outer) + instr_zone_ns(&inner) + instr_profile_unzoned_ns(&profile) ==
        elapsed);
  /* The bound covers the profile's reads, each of which takes over 1 ns. */
  CHECK(instr_profile_error_ns(&profile, &inner) >= call_count);

  usleep(2000);
  call_zone(&profile, &inner);
  CHECK(instr_profile_stop(&profile) == 0 && instr_profile_ns(&profile) == elapsed);
}

int main(void) {
  check_exact(200000, 0);
  CHECK(instr_ticker_start(NS_PER_MS) == 0);
  check_exact(200, 0);
  check_exact(10000, 3 * NS_PER_US);
  instr_ticker_stop();
}
