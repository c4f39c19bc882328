#include "check.h"

#include <sys/syscall.h>

static int64_t step_s;

/* Steps the wall clock, only for this program. */
int clock_gettime(clockid_t clock, struct timespec *now) {
  int status = (int) syscall(SYS_clock_gettime, clock, now);
  if (clock == CLOCK_REALTIME) now->tv_sec += step_s;
  return status;
}

int main(void) {
  const int64_t steps_s[] = {3600, -86400, 0};
  prefer_counter();
  int64_t initial_ns = instr_time_now(), offset = instr_time_to_unix_ns(initial_ns) - initial_ns;
  for (int i = 0; i < 2 * COUNT(steps_s); i++) {
    for (int read = 0; read < 20000; read++) instr_time_unix_ns();
    int64_t before_step_ns = instr_time_now();
    step_s = steps_s[i % COUNT(steps_s)];
    /* Two milliseconds pass, alternately with dense reads and with none. */
    for (int64_t end = read_os_clock_ns() + 2 * NS_PER_MS; read_os_clock_ns() < end;)
      if (i % 2) instr_time_unix_ns();
    /* First, while the last measurement of the wall clock is from before the step. */
    int64_t expected_offset_ns = offset + step_s * NS_PER_S;
    CHECK_BETWEEN(instr_time_to_unix_ns(before_step_ns) - expected_offset_ns,
                  before_step_ns - NS_PER_MS, before_step_ns + NS_PER_MS);
    int64_t before = read_os_clock_ns(), direct = instr_time_unix_ns() - expected_offset_ns;
    CHECK_BETWEEN(direct, before - NS_PER_MS, read_os_clock_ns() + NS_PER_MS);
    CHECK_BETWEEN(instr_time_to_unix_ns(instr_time_now()) - expected_offset_ns, before - NS_PER_MS,
                  read_os_clock_ns() + NS_PER_MS);
    CHECK_BETWEEN(instr_time_to_unix_ns(initial_ns) - expected_offset_ns, initial_ns - NS_PER_MS,
                  initial_ns + NS_PER_MS);
  }
}
