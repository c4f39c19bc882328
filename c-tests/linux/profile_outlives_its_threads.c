/* Each thread exits with a timer pending, and the next continues the running profile. */
#include "profiles.h"

static instr_profile profile;
static instr_zone zone;

static void *continue_profile(void *unused) {
  switch_until_sampled(&profile, &zone);
  return unused;
}

int main(void) {
  start_ticker();
  instr_profile_start(&profile);
  for (int i = 0; i < 30; i++) {
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, continue_profile, NULL) == 0 &&
          pthread_join(thread, NULL) == 0);
  }
  instr_profile_stop(&profile);
  instr_ticker_stop();
  CHECK(instr_zone_ns(&zone) + instr_profile_unzoned_ns(&profile) == instr_profile_ns(&profile));
}
