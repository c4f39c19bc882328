#include "profiles.h"

int main(void) {
  instr_profile profile = {0};
  instr_zone zone = {0};
  instr_ticker_stop();
  start_ticker();
  /* Another library starts and stops the ticker. */
  CHECK(instr_ticker_start(NS_PER_S) == 0 && instr_ticker_start(0) != 0);
  instr_ticker_stop();

  instr_profile_start(&profile);
  switch_until_sampled(&profile, &zone);
  instr_ticker_stop();
  CHECK(!instr_profile_is_sampled(&profile));
  check_profile_reads_the_clock(&profile, &zone);
  instr_profile_stop(&profile);
}
