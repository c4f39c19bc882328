/* Replaces clock_gettime with one that counts its calls and can inject faults. */
#ifndef FAKE_OS_CLOCK_H
#define FAKE_OS_CLOCK_H

#include "children.h"

#include <sys/syscall.h>

static __thread long os_clock_call_count;
static volatile bool os_clock_fails;
/* Maps the real time to the reported one. It may block. */
static int64_t (*volatile transform_time)(int64_t real_ns);

static inline int64_t read_real_clock_ns(void) {
  struct timespec now;
  syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
  return now.tv_sec * NS_PER_S + now.tv_nsec;
}

int clock_gettime(clockid_t clock, struct timespec *now) {
  int64_t ns = transform_time ? transform_time(read_real_clock_ns()) : read_real_clock_ns();
  (void) clock;
  if (os_clock_fails) return errno = EPERM, -1;
  os_clock_call_count++;
  *now = (struct timespec) {.tv_sec = ns / NS_PER_S, .tv_nsec = ns % NS_PER_S};
  return 0;
}

/* Passes once 1,000 consecutive reads call the OS clock under 100 times. */
static inline void check_fast_path(void) {
  for (int64_t deadline_ns = read_real_clock_ns() + 30 * NS_PER_S;;
       CHECK(read_real_clock_ns() < deadline_ns)) {
    long before = os_clock_call_count;
    for (int i = 0; i < 1000; i++) read_in_order();
    if (os_clock_call_count - before < 100) return;
  }
}

#endif
