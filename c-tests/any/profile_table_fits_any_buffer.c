#include "profiles.h"

int main(void) {
  instr_profile profile = {0};
  instr_zone zones[] = {INSTR_ZONE("parse"), INSTR_ZONE(NULL)};
  char full_table[512], truncated_table[512];
  instr_profile_start(&profile);
  check_call_is_measured(&profile, &zones[0]);
  instr_profile_stop(&profile);

  int length = instr_profile_format(full_table, sizeof full_table, &profile, zones, 2);
  CHECK(length == (int) strlen(full_table) &&
        length == instr_profile_format(NULL, 0, &profile, zones, 2));
  CHECK(strstr(full_table, "\nparse ") && !strstr(full_table, "(none)") &&
        strstr(full_table, "\n(overhead) ") && strstr(full_table, "100.0%\n"));
  for (int size = 1; size <= length + 1; size++) {
    memset(truncated_table, '#', sizeof truncated_table);
    CHECK(instr_profile_format(truncated_table, size, &profile, zones, 2) == length);
    CHECK(memcmp(truncated_table, full_table, size - 1) == 0 && truncated_table[size - 1] == '\0' &&
          truncated_table[size] == '#');
  }
}
