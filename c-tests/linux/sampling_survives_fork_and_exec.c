#include "children.h"
#include "profiles.h"

static instr_profile profile;
static instr_zone zone;
static char *program_path;

static void *run_other_thread(void *unused) {
  INSTR_SCOPE("other_thread");
  pause();
  return unused;
}

static void sample_and_exec(int unused) {
  (void) unused;
  /* A few zones create no timer, which would delay the exec. */
  for (int i = 0; i < 10; i++) {
    INSTR_SCOPE("dense");
    call_zone(&profile, &zone);
  }
  CHECK(count_timer_rings() == 0 && get_call_count("dense") == 10 &&
        !strstr(format_report(INSTR_REPORT_TREE), "other_thread"));
  switch_until_sampled(&profile, &zone);
  if (!is_under_runner()) CHECK(execl(program_path, program_path, "sleep", (char *) NULL) == 0);
}

/* Forks a daemon that reports through `fd` once it has sampled after its parent's exit. */
static void start_daemon(int fd) {
  pid_t parent = getpid();
  switch_until_sampled(&profile, &zone);
  if (fork() != 0) return;
  while (getppid() == parent) usleep(1000);
  switch_until_sampled(&profile, &zone);
  run_scopes_until_sampled();
  CHECK(write(fd, "", 1) == 1);
}

int main(int argc, char **argv) {
  pthread_t thread;
  int pipe_fds[2];
  char byte;
  if (argc > 1) return usleep(10000);
  program_path = argv[0];
  require_sampling();
  instr_record_start();
  CHECK(pthread_create(&thread, NULL, run_other_thread, NULL) == 0);
  while (get_call_count("other_thread") == 0) usleep(1000);
  instr_profile_start(&profile);
  for (int round = 0; round < 3; round++) {
    switch_until_sampled(&profile, &zone);
    run_scopes_until_sampled();
    run_in_child(sample_and_exec, round);
  }
  CHECK(pipe(pipe_fds) == 0);
  run_in_child(start_daemon, pipe_fds[1]);
  CHECK(close(pipe_fds[1]) == 0 && read(pipe_fds[0], &byte, 1) == 1);
  CHECK(pthread_cancel(thread) == 0 && pthread_join(thread, NULL) == 0);
}
