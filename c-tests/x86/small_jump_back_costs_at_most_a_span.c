#include "virtual_machine.h"

int main(void) {
  int64_t max_step_back = 0;
  start_virtual_machine();
  require_counter();
  for (int jump_us = 50; jump_us < 1500; jump_us += 130) {
    read_clock_for(5 * NS_PER_MS + jump_us * 377 % 1000 * NS_PER_US);
    int64_t before = instr_time_now();
    vm.counter -= jump_us * vm.ticks_per_us;
    int64_t step_back = before - instr_time_now();
    CHECK_BETWEEN(step_back, -SPAN_NS, jump_us < 1000 ? jump_us * NS_PER_US : 0);
    if (step_back > max_step_back) max_step_back = step_back;
    /* Through the end of the segment, where the jump is detected. */
    for (int i = 0; i < 2000; i++) instr_time_now(), advance_time(STRIDE_NS);
    check_offsets();
  }
  CHECK_BETWEEN(max_step_back, 1, SPAN_NS);
}
