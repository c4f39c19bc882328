#include "fake_os_clock.h"

static __thread bool is_writer;
static bool is_writer_blocked, is_finished;

static int64_t block_writer(int64_t ns) {
  /* The first call of a recalibration checks the time; the second is inside the sample. */
  static __thread int call_count;
  if (is_writer && ++call_count == 2) {
    __atomic_store_n(&is_writer_blocked, true, __ATOMIC_RELEASE);
    while (!__atomic_load_n(&is_finished, __ATOMIC_ACQUIRE)) usleep(1000);
  }
  return ns;
}

static void *run_writer(void *unused) {
  check_fast_path();
  is_writer = true;
  while (!__atomic_load_n(&is_finished, __ATOMIC_ACQUIRE)) read_in_order();
  return unused;
}

static void check_child(int unused) {
  (void) unused;
  check_fast_path();
  CHECK_CLOCK_OFFSET();
}

int main(void) {
  pthread_t writer;
  reader_group group;
  require_counter();
  transform_time = block_writer;
  CHECK(pthread_create(&writer, NULL, run_writer, NULL) == 0);
  while (!__atomic_load_n(&is_writer_blocked, __ATOMIC_ACQUIRE)) usleep(100);
  run_in_child(check_child, 0);

  start_readers(&group, 2);
  for (int i = 0; i < (is_under_runner() ? 3 : 100); i++) run_in_child(check_child, i);
  __atomic_store_n(&is_finished, true, __ATOMIC_RELEASE);
  stop_readers(&group);
  CHECK(pthread_join(writer, NULL) == 0);
}
