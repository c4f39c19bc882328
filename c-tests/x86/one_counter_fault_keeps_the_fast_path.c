#include "virtual_machine.h"

enum {
  reset,
  jump_forward,
  jump_backward,
  small_jump_forward,
  pause_counter,
  speed_up,
  slow_down,
  wrap,
  fault_count
};

static void inject_fault(int fault) {
  if (fault == wrap) vm.counter = -(uint64_t) 15 * 1000 * vm.ticks_per_us;
  start_virtual_machine_on_auto();
  read_clock_for(10 * NS_PER_MS + 300 * NS_PER_US);
  switch (fault) {
    case reset:
      vm.counter = 0;
      break;
    case jump_forward:
      vm.counter += UINT64_C(1) << 45;
      break;
    case jump_backward:
      vm.counter -= UINT64_C(1) << 32;
      break;
    case small_jump_forward:
      vm.counter += 200 * vm.ticks_per_us;
      break;
    case pause_counter:
      vm.ns += 60 * NS_PER_S;
      break;
    case speed_up:
      vm.ticks_per_us *= 3;
      break;
    case slow_down:
      vm.ticks_per_us /= 10;
      break;
  }
  read_clock_for(20 * NS_PER_MS);
  CHECK(check_offsets());
  instr_time_info now = get_info();
  CHECK(now.effective == INSTR_TIME_SOURCE_TSC && now.discontinuities == (fault != wrap));
  CHECK_BETWEEN(now.measured_hz / 1000, vm.ticks_per_us * 999, vm.ticks_per_us * 1001);
}

int main(void) {
  for (int fault = 0; fault < fault_count; fault++) run_in_child(inject_fault, fault);
}
