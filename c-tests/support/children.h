/* Child processes and timers, for the Linux tests. */
#ifndef CHILDREN_H
#define CHILDREN_H

#include "check.h"

#include <errno.h>
#include <signal.h>
#include <sys/time.h>
#include <sys/wait.h>

/* Runs `body` in a child, whose clock is uninitialized if this process has not read its own. */
static inline void run_in_child(void (*body)(int), int argument) {
  int status;
  pid_t child = fork();
  CHECK(child >= 0);
  if (child == 0) {
    body(argument);
    _exit(0);
  }
  while (waitpid(child, &status, 0) < 0) CHECK(errno == EINTR);
  if (WIFEXITED(status) && WEXITSTATUS(status) == 77) _exit(77);
  if (status != 0) fprintf(stderr, "case %d ended with status %#x\n", argument, status);
  CHECK(status == 0);
}

static void (*volatile alarm_handler)(int);

/* qemu 7 enters an x86-64 handler with the stack misaligned. */
#ifdef __x86_64__
__attribute__((force_align_arg_pointer))
#endif
static inline void handle_alarm(int number) {
  alarm_handler(number);
}

/* Calls `handler` on SIGALRM every `period_us`, or never again if that is 0. */
static inline void set_alarm(void (*handler)(int), int period_us) {
  struct sigaction action = {.sa_handler = handle_alarm, .sa_flags = SA_RESTART};
  struct itimerval timer = {{0, period_us}, {0, period_us}};
  alarm_handler = handler;
  CHECK(sigaction(SIGALRM, &action, NULL) == 0 && setitimer(ITIMER_REAL, &timer, NULL) == 0);
}

#endif
