/* To preload: a coarse clock that steps back on every hundredth read. */
#define _GNU_SOURCE
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *now) {
  static int coarse_reads;
  int status = (int) syscall(SYS_clock_gettime, clock, now);
  if (clock == CLOCK_MONOTONIC_COARSE && ++coarse_reads % 100 == 0) now->tv_sec--;
  return status;
}
