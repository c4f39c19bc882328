#include "virtual_machine.h"

enum { repeated_jumps, core_skew, core_skew_in_calibration, trapped, fault_count };

static void inject_fault(int fault) {
  for (int i = 0; i < 100; i++) {
    uint64_t skew = 50000 * vm.ticks_per_us;
    if (fault == repeated_jumps) vm.counter += skew;
    if (fault == core_skew || fault == core_skew_in_calibration) vm.counter += i % 2 ? skew : -skew;
    read_clock_for(fault == core_skew_in_calibration ? 140 * NS_PER_US : 900 * NS_PER_US);
  }
}

static void check_demotion(int fault) {
  start_virtual_machine_on_auto();
  /* After this jump, the cores are skewed throughout the new calibration. */
  if (fault == core_skew_in_calibration) vm.counter = 1ull << 50;
  if (fault == trapped) vm.read_cost_ns = 2000;
  inject_fault(fault);
  CHECK(get_info().effective == INSTR_TIME_SOURCE_SYSTEM &&
        strstr(get_info().reason_text, "demoted"));
  CHECK(get_info().reason ==
        (fault == trapped ? INSTR_TIME_REASON_COUNTER_SLOW : INSTR_TIME_REASON_COUNTER_ERRATIC));
  read_clock_for(2 * SPAN_NS);
  long counter_read_count = vm.counter_read_count;
  CHECK(!check_offsets() && vm.counter_read_count == counter_read_count);

  /* When requested, the counter is never demoted, and still never steps back. */
  CHECK(instr_time_set_source(INSTR_TIME_SOURCE_TSC) == 0);
  inject_fault(fault);
  CHECK(get_info().effective == INSTR_TIME_SOURCE_TSC);

  vm.read_cost_ns = 10;
  advance_time(10 * NS_PER_S);
  CHECK(instr_time_set_source(INSTR_TIME_SOURCE_AUTO) == 0);
  read_clock_for(20 * NS_PER_MS);
  CHECK(check_offsets() && get_info().effective == INSTR_TIME_SOURCE_TSC);
}

int main(void) {
  for (int fault = 0; fault < fault_count; fault++) run_in_child(check_demotion, fault);
}
