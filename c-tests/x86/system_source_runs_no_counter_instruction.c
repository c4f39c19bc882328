#include "virtual_machine.h"

static instr_profile profile;
static instr_zone zone;

static void switch_zones(void) {
  for (int i = 0; i < 3000; i++) instr_profile_switch(&profile, &zone);
}

static void check_no_counter(void) {
  long counter_read_count = vm.counter_read_count;
  instr_stopwatch stopwatch = {0};
  for (int i = 0; i < 1000; i++) instr_time_now_fast(), instr_time_now_coarse();
  switch_zones();
  check_lap_is_exact(&stopwatch);
  check_offsets();
  CHECK(instr_time_init() == 0 && get_info().effective == INSTR_TIME_SOURCE_SYSTEM);
  CHECK(vm.counter_read_count == counter_read_count);
}

int main(void) {
  setenv("INSTR_TIME_SOURCE", "system", 1);
  start_virtual_machine();
  instr_profile_start(&profile);
  check_no_counter();
  require_counter();
  read_clock_for(5 * NS_PER_MS);
  switch_zones();
  CHECK(vm.counter_read_count > 0 && instr_time_set_source(INSTR_TIME_SOURCE_SYSTEM) == 0);
  check_no_counter();
}
