#include "check.h"

static int64_t read_wall_clock_ns(void) {
#ifdef _WIN32
  FILETIME now;
  GetSystemTimePreciseAsFileTime(&now);
  return (((int64_t) now.dwHighDateTime << 32 | now.dwLowDateTime) - 116444736000000000) * 100;
#else
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  return now.tv_sec * NS_PER_S + now.tv_nsec;
#endif
}

int main(void) {
  for (int source = 0; source < 2; source++) {
    CHECK(instr_time_set_source(source) == 0);
    for (int i = 0; i < 100000; i++) {
      int64_t before = read_wall_clock_ns() - get_tolerance_ns(), direct = instr_time_unix_ns(),
              now = instr_time_now();
      int64_t after = read_wall_clock_ns() + get_tolerance_ns();
      CHECK_BETWEEN(direct, before, after);
      if (i % 10000 < 3) usleep(2000);
      CHECK_BETWEEN(instr_time_to_unix_ns(now), before, after);
      CHECK_BETWEEN(instr_time_to_unix_ns(now - NS_PER_S) + NS_PER_S, before, after);
    }
  }
}
