/* As after a longjmp: the profile is never stopped, and its memory becomes inaccessible. */
#include "profiles.h"

#include <sys/mman.h>

int main(void) {
  start_ticker();
  for (int i = 0; i < 5; i++) {
    struct {
      instr_profile profile;
      instr_zone zone;
    } *target =
        mmap(NULL, sizeof *target, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(target != MAP_FAILED);
    instr_profile_start(&target->profile);
    switch_until_sampled(&target->profile, &target->zone);
    instr_profile_switch(&target->profile, &target->zone);
    CHECK(mprotect(target, sizeof *target, PROT_NONE) == 0);
    usleep(20000);
  }
  instr_ticker_stop();
}
