#include "fake_os_clock.h"

static int64_t fault_ns;

static int64_t slew_faster(int64_t ns) { return ns + (ns - fault_ns) * 8 / 100; }
static int64_t slew_slower(int64_t ns) { return ns - (ns - fault_ns) * 8 / 100; }
static int64_t jump_forward(int64_t ns) { return ns + 3600 * NS_PER_S; }
static int64_t freeze(int64_t ns) { return (void) ns, fault_ns; }
static int64_t round_down(int64_t ns) { return ns - (ns - fault_ns) % (4 * NS_PER_MS); }

static int64_t delay_each_read(int64_t ns) {
  while (read_real_clock_ns() < ns + 2 * NS_PER_US) {
  }
  return ns + NS_PER_US;
}

static int64_t preempt_some_reads(int64_t ns) {
  if (os_clock_call_count % 23 == 0 && ns < fault_ns + 200 * NS_PER_MS) usleep(2000);
  return ns;
}

static const struct {
  int64_t (*transform_time)(int64_t);
  /* Added to the usual tolerance. Reads can be one span ahead of a coarse clock. */
  int64_t offset_ns;
  bool keeps_fast_path;
} faults[] = {
    {slew_faster, 0, true},         {slew_slower, 0, true},
    {jump_forward, 0, true},        {delay_each_read, 5 * NS_PER_US, true},
    {preempt_some_reads, 0, true},  {freeze, NS_PER_MS, false},
    {round_down, NS_PER_MS, false},
};

static void inject_fault(int index) {
  bool is_before_init = index % 2;
  index /= 2;
  if (!is_before_init) require_counter();
  fault_ns = read_real_clock_ns();
  transform_time = faults[index].transform_time;
  require_counter();
  /* By count too, in case a loaded machine spends the 20 ms elsewhere. */
  for (int i = 0; i < 20000 || read_real_clock_ns() < fault_ns + 20 * NS_PER_MS; i++)
    read_in_order();
  for (int i = 0; i < 200; i++) {
    CHECK_BETWEEN(measure_offset_ns(read_in_order), 0,
                  2 * get_tolerance_ns() + faults[index].offset_ns);
    for (int j = 0; j < 100; j++) read_in_order();
  }
  if (faults[index].keeps_fast_path) check_fast_path();
  CHECK(instr_time_init() == 0);
}

int main(void) {
  for (int index = 0; index < 2 * COUNT(faults); index++) run_in_child(inject_fault, index);
}
