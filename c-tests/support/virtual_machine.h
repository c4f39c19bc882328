/*
 * Runs the shipped archive on a simulated x86-64 machine. RDTSC and RDTSCP trap into a handler, and
 * the OS clock is replaced. Time advances only on a read of either, or in advance_time, which
 * makes every run the same however loaded the real machine is.
 */
#ifndef VIRTUAL_MACHINE_H
#define VIRTUAL_MACHINE_H

#include "children.h"

#include <sys/prctl.h>
#include <ucontext.h>

/* The maximum time between two samples of the OS clock. */
#define SPAN_NS NS_PER_MS

static volatile struct {
  int64_t ns, read_cost_ns;
  uint64_t counter, ticks_per_us, remainder;
  long os_read_count, counter_read_count, rdtscp_count;
} vm = {.ns = 1000 * NS_PER_S, .read_cost_ns = 10, .counter = 3000000000000, .ticks_per_us = 3000};

static inline void advance_time(int64_t ns) {
  uint64_t milliticks = (uint64_t) ns * vm.ticks_per_us + vm.remainder;
  vm.ns += ns;
  vm.counter += milliticks / 1000;
  vm.remainder = milliticks % 1000;
}

int clock_gettime(clockid_t clock, struct timespec *now) {
  (void) clock;
  vm.os_read_count++;
  advance_time(20);
  *now = (struct timespec) {.tv_sec = vm.ns / NS_PER_S, .tv_nsec = vm.ns % NS_PER_S};
  return 0;
}

static inline void emulate_counter_read(int number, siginfo_t *signal_info, void *context) {
  greg_t *registers = ((ucontext_t *) context)->uc_mcontext.gregs;
  const unsigned char *code = (const unsigned char *) registers[REG_RIP];
  (void) number, (void) signal_info;
  CHECK(code[0] == 0x0f && (code[1] == 0x31 || code[1] == 0x01));
  registers[REG_RIP] += code[1] == 0x01 ? 3 : 2;
  vm.counter_read_count++;
  vm.rdtscp_count += code[1] == 0x01;
  advance_time(vm.read_cost_ns);
  registers[REG_RAX] = (uint32_t) vm.counter;
  registers[REG_RDX] = (greg_t) (vm.counter >> 32);
}

static inline void start_virtual_machine(void) {
  struct sigaction action = {.sa_sigaction = emulate_counter_read, .sa_flags = SA_SIGINFO};
  if (is_under_runner()) skip("an emulator cannot trap the counter");
  CHECK(sigaction(SIGSEGV, &action, NULL) == 0);
  if (prctl(PR_SET_TSC, PR_TSC_SIGSEGV) != 0) skip("this kernel cannot trap the counter");
}

static inline void start_virtual_machine_on_auto(void) {
  start_virtual_machine();
  instr_time_reason reason = get_info().reason;
  if (reason == INSTR_TIME_REASON_KERNEL_VETO || reason == INSTR_TIME_REASON_NOT_INVARIANT ||
      reason == INSTR_TIME_REASON_NOBODY_VOUCHES)
    skip("auto does not choose the counter here");
}

/* An interval between reads that is short enough for the counter to be used. */
#define STRIDE_NS (2 * NS_PER_US)

static inline void read_clock_for(int64_t ns) {
  for (int64_t end = vm.ns + ns; vm.ns < end; advance_time(STRIDE_NS)) read_in_order();
}

/* Checks each read for 5 ms. Returns whether any batch of 250 used only the counter. */
static inline bool check_offsets(void) {
  bool used_counter = false;
  for (int batch = 0; batch < 10; batch++) {
    long os_read_count = vm.os_read_count;
    for (int i = 0; i < 250; i++, advance_time(STRIDE_NS)) {
      int64_t now = read_in_order();
      CHECK_BETWEEN(now - vm.ns, -NS_PER_US, NS_PER_US);
    }
    used_counter |= vm.os_read_count == os_read_count;
  }
  return used_counter;
}

#endif
