/* Hot phases of two zones alternate with sleeps. The OS clock times each phase from outside. */
#include "profiles.h"

int main(void) {
  enum { first, second, sleeping };
  instr_profile profile = {0};
  instr_zone zones[3] = {0};
  int64_t expected_ns[3] = {0}, initial_ns[3], sum;
  start_ticker();
  if (is_under_runner()) skip("an emulator changes the phases' costs");
  instr_profile_start(&profile);
  for (int zone = 0; zone < 3; zone++) switch_until_sampled(&profile, &zones[zone]);
  instr_profile_stop(&profile);
  for (int zone = 0; zone < 3; zone++) initial_ns[zone] = instr_zone_ns(&zones[zone]);
  int64_t initial_overhead_ns = instr_profile_overhead_ns(&profile);

  int64_t sample_count = instr_profile_samples(&profile), start = read_os_clock_ns();
  instr_profile_start(&profile);
  for (int64_t now = start;
       now < start + 3 * NS_PER_S || instr_profile_samples(&profile) == sample_count;) {
    CHECK(now < start + 120 * NS_PER_S);
    for (int zone = 0; zone < 3; zone++) {
      int64_t phase_start = now;
      instr_profile_switch(&profile, &zones[zone]);
      if (zone == sleeping) usleep(300);
      while (now = read_os_clock_ns(),
             zone != sleeping && now < phase_start + (zone == first ? 250 : 750) * NS_PER_US)
        for (int i = 0; i < 1000; i++) instr_profile_switch(&profile, &zones[zone]);
      expected_ns[zone] += now - phase_start;
    }
  }
  instr_profile_stop(&profile);
  instr_ticker_stop();

  /* Over five standard deviations of 1,500 independent samples. */
  int64_t elapsed_ns = read_os_clock_ns() - start, tolerance = elapsed_ns * 8 / 100;
  /* The phases include the profile's overhead, such as setting timers, and the zones do not. */
  int64_t overhead_ns = instr_profile_overhead_ns(&profile) - initial_overhead_ns;
  CHECK_BETWEEN(overhead_ns, 0, elapsed_ns / 4);
  sum = instr_profile_unzoned_ns(&profile);
  for (int zone = 0; zone < 3; zone++) {
    CHECK_BETWEEN(instr_zone_ns(&zones[zone]) - initial_ns[zone],
                  expected_ns[zone] - overhead_ns - tolerance, expected_ns[zone] + tolerance);
    CHECK(instr_profile_error_ns(&profile, &zones[zone]) > NS_PER_MS);
    sum += instr_zone_ns(&zones[zone]);
  }
  CHECK(sum == instr_profile_ns(&profile));
}
