#include "check.h"

#include <pthread.h>

static bool is_finished;

static void *change_sources(void *unused) {
  for (int index = 0; index < 400; index++) {
    CHECK(instr_time_set_source(index % 2 ? INSTR_TIME_SOURCE_TSC : INSTR_TIME_SOURCE_SYSTEM) == 0);
    usleep(200);
  }
  __atomic_store_n(&is_finished, true, __ATOMIC_RELAXED);
  return unused;
}

int main(void) {
  require_counter();
  if (is_under_runner()) skip("an emulator's counter is not steady");
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, change_sources, NULL) == 0);
  long lost_count = 0;
  while (!__atomic_load_n(&is_finished, __ATOMIC_RELAXED)) {
    instr_stamp stamps[1000];
    for (int index = 0; index < COUNT(stamps); index++) stamps[index] = instr_stamp_now();
    for (int index = 0; index < COUNT(stamps); index++)
      lost_count += instr_stamp_to_ns(stamps[index]) < 0;
  }
  CHECK(pthread_join(thread, NULL) == 0);
  CHECK_BETWEEN(lost_count, 0, 0);
}
