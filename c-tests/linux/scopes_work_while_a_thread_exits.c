#include "profiles.h"

static pthread_key_t key;

static void destroy_value(void *unused) {
  INSTR_SCOPE("destructor");
  (void) unused;
}

static void *exit_inside_scope(void *value) {
  INSTR_SCOPE("worker");
  pthread_setspecific(key, value);
  usleep(20000);
  pthread_exit(NULL);
}

int main(void) {
  pthread_t thread;
  int64_t start_ns = read_os_clock_ns();
  instr_record_start();
  CHECK(pthread_key_create(&key, destroy_value) == 0);
  CHECK(pthread_create(&thread, NULL, exit_inside_scope, &key) == 0 &&
        pthread_join(thread, NULL) == 0);
  int64_t elapsed_ns = read_os_clock_ns() - start_ns;
  usleep(50000);
  CHECK(get_call_count("destructor") == 1);
  CHECK_BETWEEN(get_own_ns("worker"), 19 * NS_PER_MS, elapsed_ns);
}
