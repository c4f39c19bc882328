#include "check.h"

static instr_profile profile;
static instr_zone zones[4];

static instr_zone *get_current_zone(void) {
  instr_zone *zone = instr_profile_switch(&profile, NULL);
  instr_profile_switch(&profile, zone);
  return zone;
}

int main(void) {
  instr_profile_start(&profile);
  instr_stay outer = instr_profile_enter(&profile, &zones[0]);
  instr_stay middle = instr_profile_enter(&profile, &zones[1]);
  instr_stay skipped = instr_profile_enter(&profile, &zones[2]);
  instr_profile_leave(&profile, middle);
  CHECK(get_current_zone() == &zones[0]);

  /* New calls have the depths of the closed ones. */
  instr_profile_enter(&profile, &zones[2]);
  instr_profile_enter(&profile, &zones[3]);
  instr_profile_leave(&profile, skipped);
  instr_profile_leave(&profile, middle);
  CHECK(get_current_zone() == &zones[3]);

  for (int depth = 0; depth < 100; depth++) instr_profile_enter(&profile, &zones[1]);
  instr_profile_leave(&profile, outer);
  CHECK(get_current_zone() == NULL);
}
