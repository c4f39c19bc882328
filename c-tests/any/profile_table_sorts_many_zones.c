#include "profiles.h"

enum { ZONE_COUNT = 5000 };
static instr_zone zones[ZONE_COUNT];
static char names[ZONE_COUNT][12], table[ZONE_COUNT * 80];

int main(void) {
  instr_profile profile = {0};
  instr_profile_start(&profile);
  for (int index = 0; index < ZONE_COUNT; index++) {
    snprintf(names[index], sizeof names[index], "%d", index);
    zones[index].name = names[index];
    instr_profile_switch(&profile, &zones[index]);
    spin_ns(index * 7919 % 5000);
  }
  instr_profile_stop(&profile);

  CHECK_BETWEEN(instr_profile_format(table, sizeof table, &profile, zones, ZONE_COUNT), 1,
                sizeof table - 1);
  int64_t previous_ns = INT64_MAX, index_sum = 0;
  for (const char *line = strchr(table, '\n') + 1; *line != '('; line = strchr(line, '\n') + 1) {
    CHECK(instr_zone_ns(&zones[atoi(line)]) <= previous_ns);
    previous_ns = instr_zone_ns(&zones[atoi(line)]);
    index_sum += atoi(line) + 1;
  }
  CHECK(index_sum == ZONE_COUNT * (ZONE_COUNT + 1) / 2);
}
