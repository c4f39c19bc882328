#include "profiles.h"

enum { CALL_COUNT = 2000, CONCURRENT_COUNT = 4 };

static void *run_dense_scopes(void *unused) {
  for (int i = 0; i < CALL_COUNT; i++) {
    INSTR_SCOPE("dense");
  }
  return unused;
}

int main(void) {
  int thread_count = is_under_runner() ? 40 : 10000;
  require_sampling();
  instr_record_start();
  for (int started_count = 0; started_count < thread_count; started_count += CONCURRENT_COUNT) {
    pthread_t threads[CONCURRENT_COUNT];
    for (int i = 0; i < CONCURRENT_COUNT; i++)
      CHECK(pthread_create(&threads[i], NULL, run_dense_scopes, NULL) == 0);
    for (int i = 0; i < CONCURRENT_COUNT; i++) CHECK(pthread_join(threads[i], NULL) == 0);
  }
  /* Without reuse, that many threads would exceed the recording's memory limit. */
  CHECK(get_call_count("dense") == (int64_t) thread_count * CALL_COUNT &&
        !strstr(format_report(INSTR_REPORT_TREE), "incomplete"));
  CHECK_BETWEEN(count_timer_rings(), 0, 4 * CONCURRENT_COUNT);
}
