#include "profiles.h"

int main(void) {
  require_sampling();
  instr_record_start();
  for (int i = 0; i < 20000; i++) {
    INSTR_SCOPE("sparse");
    spin_ns(10 * NS_PER_US);
  }
  CHECK(count_timer_rings() == 0);
  /* The recording alone permits sampling, also of a bare profile. */
  run_scopes_until_sampled();
  instr_profile profile = {0};
  instr_zone zone = {0};
  instr_profile_start(&profile);
  switch_until_sampled(&profile, &zone);
}
