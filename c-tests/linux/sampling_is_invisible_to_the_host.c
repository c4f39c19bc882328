/* Each blocking call begins with a timer pending, and outlasts it. */
#include "profiles.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>

static int pipe_fds[2];

static void *drain_pipe(void *unused) {
  static char input[1 << 16];
  usleep(10000);
  while (read(pipe_fds[0], input, sizeof input) > 0) {
  }
  return unused;
}

static int find_lowest_free_fd(void) {
  int fd = open("/dev/null", O_RDONLY);
  close(fd);
  return fd;
}

int main(void) {
  static char output[1 << 20];
  instr_profile profile = {0};
  instr_zone zone = {0};
  sigset_t signals;
  int free_fd = find_lowest_free_fd();
  start_ticker();
  instr_profile_start(&profile);
  for (int round = 0; round < 10; round++) {
    pthread_t reader;
    errno = EDOM;
    switch_until_sampled(&profile, &zone);
    CHECK(errno == EDOM && find_lowest_free_fd() == free_fd && poll(NULL, 0, 10) == 0);

    CHECK(pipe(pipe_fds) == 0 && pthread_create(&reader, NULL, drain_pipe, NULL) == 0);
    switch_until_sampled(&profile, &zone);
    CHECK(write(pipe_fds[1], output, sizeof output) == sizeof output);
    CHECK(close(pipe_fds[1]) == 0 && pthread_join(reader, NULL) == 0 && close(pipe_fds[0]) == 0);
  }

  /* Sampling goes on with every signal blocked, and leaves none pending. */
  CHECK(sigfillset(&signals) == 0 && sigprocmask(SIG_BLOCK, &signals, NULL) == 0);
  switch_until_sampled(&profile, &zone);
  CHECK(sigpending(&signals) == 0 && sigisemptyset(&signals));
}
