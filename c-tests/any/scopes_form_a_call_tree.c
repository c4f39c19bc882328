#include "profiles.h"

static void run_leaf(void) {
  INSTR_SCOPE(__func__);
  spin_ns(2 * NS_PER_MS);
}

static void *run_branch(void *unused) {
  INSTR_SCOPE("branch");
  for (int i = 0; i < 3; i++) {
    INSTR_SCOPE("iteration");
    if (i == 1) continue;
    run_leaf();
  }
  return unused;
}

int main(void) {
  pthread_t thread;
  run_leaf();
  instr_record_stop();
  CHECK(*format_report(INSTR_REPORT_FOLDED) == '\0');

  int64_t start_ns = read_os_clock_ns();
  CHECK(instr_record_start() == 0 && instr_record_start() == 0);
  instr_record_stop();
  CHECK(pthread_create(&thread, NULL, run_branch, NULL) == 0 && pthread_join(thread, NULL) == 0);
  run_branch(NULL);
  run_leaf();
  instr_record_stop();
  int64_t elapsed_ns = read_os_clock_ns() - start_ns;
  run_leaf();

  CHECK(get_call_count("branch") == 2 && get_call_count("iteration") == 6 &&
        get_call_count("run_leaf") == 5);
  CHECK_BETWEEN(get_own_ns("branch;iteration;run_leaf"), 7 * NS_PER_MS, elapsed_ns - 2 * NS_PER_MS);
  CHECK_BETWEEN(get_own_ns("run_leaf"), NS_PER_MS, elapsed_ns - 8 * NS_PER_MS);
  const char *tree = format_report(INSTR_REPORT_TREE);
  CHECK(strstr(tree, "\nbranch ") && strstr(tree, "\n  iteration ") &&
        strstr(tree, "\n    run_leaf ") && strstr(tree, "\n(overhead) "));
}
