#include "children.h"

#include <sys/resource.h>

int main(void) {
  struct rlimit limit = {64, 64};
  int last_fd = -1;
  if (access("/sys/devices/system/clocksource", R_OK) != 0) skip("there is no sysfs here");
  CHECK(getrlimit(RLIMIT_NOFILE, &limit) == 0);
  limit.rlim_cur = 64;
  CHECK(setrlimit(RLIMIT_NOFILE, &limit) == 0);
  for (int fd; last_fd < 5000 && (fd = dup(STDERR_FILENO)) >= 0;) last_fd = fd;

  errno = EDOM;
  CHECK_CLOCK_OFFSET();
  CHECK(errno == EDOM);
  /* The clocksource might not be the counter, so the counter is not used. */
  CHECK(get_info().effective == INSTR_TIME_SOURCE_SYSTEM);
  CHECK(get_info().reason == INSTR_TIME_REASON_VERDICT_UNREADABLE || !get_info().invariant_tsc);

  close(last_fd);
  CHECK(instr_time_init() == 0 && get_info().kernel_clocksource[0]);
  CHECK(dup(STDERR_FILENO) == last_fd);
  /* LeakSanitizer needs descriptors at exit. */
  for (int fd = last_fd; fd > last_fd - 8; fd--) close(fd);
}
