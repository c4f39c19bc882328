#include "profiles.h"

#include <fenv.h>

int main(void) {
  instr_profile profile = {0};
  instr_zone zone = {0};
  feclearexcept(FE_ALL_EXCEPT);
#ifdef __GLIBC__
  feenableexcept(FE_ALL_EXCEPT);
#endif
  prefer_counter();
  for (int i = 0; i < 200000; i++) read_in_order();
  start_ticker();
  instr_profile_start(&profile);
  switch_until_sampled(&profile, &zone);
  instr_profile_stop(&profile);
  CHECK(instr_profile_format(NULL, 0, &profile, &zone, 1) > 0 && get_info().resolution_ns > 0);
  instr_ticker_stop();
  CHECK(fetestexcept(FE_ALL_EXCEPT) == 0);
}
