#include "profiles.h"

int main(void) {
  instr_profile profile = {0};
  instr_zone hot = {0}, rare = {0}, frequent = {.always_exact = true};
  start_ticker();
  instr_profile_start(&profile);
  for (int i = 0; i < 1000; i++) call_zone(&profile, &frequent);
  for (int i = 0; i < 5; i++) {
    switch_until_sampled(&profile, &hot);
    check_call_is_measured(&profile, &rare);
    switch_until_sampled(&profile, &hot);
    check_call_is_measured(&profile, &frequent);
  }
  instr_profile_stop(&profile);
  instr_ticker_stop();
  CHECK_BETWEEN(instr_profile_error_ns(&profile, &rare), 1, NS_PER_MS);
}
