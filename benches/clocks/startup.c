/* Prints the nanoseconds that a new process spends on `init`, or on its first 1,000 reads. */
#include <instr_time.h>
#include <stdio.h>
#include <string.h>

static int64_t read_os_clock_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * INSTR_TIME_NS_PER_S + now.tv_nsec;
}

int main(int argc, char **argv) {
  bool init = argc > 1 && strcmp(argv[1], "init") == 0;
  read_os_clock_ns(); /* Excludes the cost of the OS clock's first call. */
  int64_t start = read_os_clock_ns();
  if (init)
    instr_time_init();
  else
    for (int i = 0; i < 1000; i++) instr_time_now();
  printf("%lld\n", (long long) (read_os_clock_ns() - start));
}
