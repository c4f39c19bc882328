#include "virtual_machine.h"

#include <x86intrin.h>

typedef struct {
  uint32_t leaf, eax, ebx, ecx, edx;
} cpuid_leaf;

#define INTEL(max) {0, max, 0x756e6547, 0x6c65746e, 0x49656e69}
#define AMD(max) {0, max, 0x68747541, 0x444d4163, 0x69746e65}
#define FEATURES(tsc, guest) {1, 0, 0, (uint32_t) (guest) << 31, (tsc) << 4}
#define EXTENDED(rdtscp, invariant)                                         \
  {0x80000000, 0x80000008, 0, 0, 0}, {0x80000001, 0, 0, 0, (rdtscp) << 27}, \
      {0x80000007, 0, 0, 0, (invariant) << 8}
#define KVM {0x40000000, 0x40000010, 0x4b4d564b, 0x564b4d56, 0x4d}

static const struct {
  cpuid_leaf leaves[10];
  uint64_t advertised_hz;
  bool has_counter, invariant, uses_rdtscp;
} machines[] = {
    /* Invalid data above the maximum leaf. */
    {{INTEL(0xd), FEATURES(1, 0), EXTENDED(1, 1)}, 0, true, true, false},
    /* Zero ratios, and a nominal rate that is 1.3% off. */
    {{INTEL(0x16), FEATURES(1, 0), EXTENDED(1, 1), {0x15, 0, 0, 0, 0}, {0x16, 3040, 0, 0, 0}},
     3040000000,
     true,
     true,
     false},
    /* Incorrect rates, from the crystal and from the hypervisor. */
    {{INTEL(0x16), FEATURES(1, 0), EXTENDED(1, 1), {0x15, 2, 10, 24000000, 0}},
     120000000,
     true,
     true,
     false},
    {{INTEL(0x16), FEATURES(1, 1), EXTENDED(1, 1), KVM, {0x40000010, 1000000, 0, 0, 0}},
     1000000000,
     true,
     true,
     false},
    /* An unknown hypervisor, whose leaves are all invalid. */
    {{INTEL(0x16), FEATURES(1, 1), EXTENDED(1, 1)}, 0, true, true, false},
    /* No ordering LFENCE: with RDTSCP, then without it or the invariant bit. */
    {{AMD(0xd), FEATURES(1, 0), EXTENDED(1, 1)}, 0, true, true, true},
    {{AMD(0xd), FEATURES(1, 0), EXTENDED(0, 0)}, 0, true, false, false},
    /* No TSC. */
    {{INTEL(0xd), FEATURES(0, 0), EXTENDED(0, 0)}, 0, false, false, false},
};

/* Ends with an all-zero entry. Other leaves read as all ones, which is invalid. */
static const cpuid_leaf *volatile leaves;

/* Runs before each instruction, and emulates it if it is CPUID, which not every CPU can trap. */
static void emulate_cpuid(int number, siginfo_t *signal_info, void *context) {
  greg_t *registers = ((ucontext_t *) context)->uc_mcontext.gregs;
  const unsigned char *code = (const unsigned char *) registers[REG_RIP];
  cpuid_leaf found = {0, ~0u, ~0u, ~0u, ~0u};
  (void) number, (void) signal_info;
  if (code[0] != 0x0f || code[1] != 0xa2) return;
  for (const cpuid_leaf *leaf = leaves; leaf == leaves || leaf->leaf; leaf++)
    if (leaf->leaf == (uint32_t) registers[REG_RAX]) found = *leaf;
  registers[REG_RAX] = found.eax, registers[REG_RBX] = found.ebx;
  registers[REG_RCX] = found.ecx, registers[REG_RDX] = found.edx;
  registers[REG_RIP] += 2;
}

static void check_machine(int index) {
  enum { trap_flag = 0x100 };
  struct sigaction action = {.sa_sigaction = emulate_cpuid, .sa_flags = SA_SIGINFO};
  start_virtual_machine();
  leaves = machines[index].leaves;
  CHECK(sigaction(SIGTRAP, &action, NULL) == 0);
  __writeeflags(__readeflags() | trap_flag);
  instr_time_now();
  __writeeflags(__readeflags() & ~trap_flag);

  instr_time_info now = get_info();
  CHECK(now.advertised_hz == machines[index].advertised_hz);
  CHECK(now.has_counter == machines[index].has_counter &&
        now.invariant_tsc == machines[index].invariant);
  CHECK(now.invariant_tsc ||
        (now.effective == INSTR_TIME_SOURCE_SYSTEM && vm.counter_read_count == 0));
  CHECK(instr_time_set_source(INSTR_TIME_SOURCE_TSC) ==
        (now.has_counter ? 0 : INSTR_TIME_ERROR_NO_COUNTER));
  CHECK(check_offsets() == now.has_counter);
  CHECK((vm.rdtscp_count > 0) == machines[index].uses_rdtscp);
}

int main(void) {
  for (int index = 0; index < COUNT(machines); index++) run_in_child(check_machine, index);
}
