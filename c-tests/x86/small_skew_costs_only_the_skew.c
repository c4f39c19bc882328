#include "virtual_machine.h"

int main(void) {
  enum { skew_ns = 100 };
  start_virtual_machine_on_auto();
  for (int i = 0; get_info().effective == INSTR_TIME_SOURCE_TSC; i++) {
    CHECK(i < 100);
    /* The other core reads immediately after this one, whose read may have begun a segment. */
    for (int iteration = 0; iteration < 500; iteration++, advance_time(STRIDE_NS)) {
      instr_time_now();
      vm.counter -= skew_ns * vm.ticks_per_us / 1000;
      int64_t now = instr_time_now();
      CHECK_BETWEEN(now - vm.ns, -3 * skew_ns, 3 * skew_ns);
      vm.counter += skew_ns * vm.ticks_per_us / 1000;
    }
  }
  CHECK(get_info().reason == INSTR_TIME_REASON_COUNTER_ERRATIC);
}
