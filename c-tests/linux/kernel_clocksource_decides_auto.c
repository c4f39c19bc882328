#include "children.h"

#include <sched.h>
#include <sys/mount.h>

#define DIRECTORY "/sys/devices/system/clocksource/clocksource0"
#ifdef __aarch64__
#define COUNTER "arch_sys_counter"
#else
#define COUNTER "tsc"
#endif

enum { trusted, offered, mismatch, unknown };

static const struct {
  const char *current, *available;
  int expected_status;
} kernels[] = {
    {COUNTER, COUNTER, trusted},
#ifndef __aarch64__
    {"tsc-early", "", trusted},
#endif
    {"kvm-clock", "kvm-clock " COUNTER " acpi_pm ", offered},
    {"hyperv_clocksource_tsc_page",
     "hyperv_clocksource_tsc_page hyperv_clocksource_msr " COUNTER " ", offered},
    {"xen", COUNTER " xen ", offered},
    {"hyperv_clocksource_tsc_page", "hyperv_clocksource_tsc_page ", mismatch},
    {"kvm-clock", NULL, mismatch},
    {"hpet", "hpet " COUNTER " ", mismatch},
    {NULL, NULL, unknown},
};

static void write_file(const char *path, const char *text) {
  if (!text) return;
  FILE *file = fopen(path, "w");
  CHECK(file && fprintf(file, "%s\n", text) > 0 && fclose(file) == 0);
}

static void check_kernel(int index) {
  const char *name = kernels[index].current;
  int expected_status = kernels[index].expected_status;
  /* This hides the real directory only from this process. */
  if (unshare(CLONE_NEWNS) != 0 || mount("none", "/", "none", MS_REC | MS_PRIVATE, NULL) != 0 ||
      mount("none", DIRECTORY, "tmpfs", 0, NULL) != 0)
    skip("needs the right to make a mount namespace");
  write_file(DIRECTORY "/current_clocksource", name);
  write_file(DIRECTORY "/available_clocksource", kernels[index].available);

  errno = EDOM;
  instr_time_info now = get_info();
  CHECK(errno == EDOM && strcmp(now.kernel_clocksource, name ? name : "") == 0);
  if (!now.has_counter) skip("this platform has no counter");
  if (expected_status == mismatch)
    CHECK(now.reason == INSTR_TIME_REASON_KERNEL_VETO && now.effective == INSTR_TIME_SOURCE_SYSTEM);
  else if (!now.invariant_tsc)
    CHECK(now.reason == INSTR_TIME_REASON_NOT_INVARIANT);
  else if (expected_status == unknown && !now.tsc_adjust)
    CHECK(now.reason == INSTR_TIME_REASON_NOBODY_VOUCHES);
  else if (!is_under_runner() || now.effective == INSTR_TIME_SOURCE_TSC)
    CHECK(now.reason == (expected_status == trusted   ? INSTR_TIME_REASON_KERNEL_TRUSTS_COUNTER
                         : expected_status == offered ? INSTR_TIME_REASON_KERNEL_OFFERS_COUNTER
                                                      : INSTR_TIME_REASON_CPU_VOUCHES_FOR_COUNTER));

  write_file(DIRECTORY "/current_clocksource", "acpi_pm");
  CHECK(strcmp(get_info().kernel_clocksource, "acpi_pm") != 0);
  instr_time_refresh();
  CHECK(get_info().reason == INSTR_TIME_REASON_KERNEL_VETO);
  CHECK(instr_time_set_source(INSTR_TIME_SOURCE_TSC) == 0 &&
        get_info().effective == INSTR_TIME_SOURCE_TSC);
  CHECK_CLOCK_OFFSET();
}

int main(void) {
  for (int index = 0; index < COUNT(kernels); index++) run_in_child(check_kernel, index);
}
