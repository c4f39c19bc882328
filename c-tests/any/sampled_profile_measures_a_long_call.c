#include "profiles.h"

/* One call of 200 ms in a hot zone, during which the ticker keeps running, stopped, or restarted.
 */
static void time_long_call(int ticker_change) {
  instr_profile profile = {0};
  instr_zone zone = {0};
  start_ticker();
  instr_profile_start(&profile);
  switch_until_sampled(&profile, &zone);
  int64_t previous_ns = instr_zone_ns(&zone), start = read_os_clock_ns();
  instr_profile_switch(&profile, &zone);
  if (ticker_change > 0) instr_ticker_stop();
  spin_ns(100 * NS_PER_MS);
  if (ticker_change > 1) start_ticker();
  spin_ns(100 * NS_PER_MS);
  instr_profile_switch(&profile, NULL);
  /* The call is measured from the end of the first stratum that has a sample of it. */
  CHECK_BETWEEN(instr_zone_ns(&zone) - previous_ns, 190 * NS_PER_MS,
                read_os_clock_ns() - start + 10 * NS_PER_MS);
  if (ticker_change != 1) instr_ticker_stop();
  check_call_is_measured(&profile, &zone);
  instr_profile_stop(&profile);
}

int main(void) {
  for (int ticker_change = 0; ticker_change < 3; ticker_change++) time_long_call(ticker_change);
}
