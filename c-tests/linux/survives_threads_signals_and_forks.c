/* A soak test: `make soak` runs it for ten minutes, and the suite for a second. */
#include "children.h"

static bool is_finished;
static long signal_count;

static void *run_busy_loop(void *unused) {
  while (!__atomic_load_n(&is_finished, __ATOMIC_RELAXED)) {
  }
  return unused;
}

static void read_in_handler(int number) {
  (void) number;
  read_in_order();
  __atomic_fetch_add(&signal_count, 1, __ATOMIC_RELAXED);
}

static void check_child_reads(int read_count) {
  while (read_count--) CHECK_BETWEEN(measure_offset_ns(read_in_order), 0, get_tolerance_ns());
}

int main(int argc, char **argv) {
  int64_t max_offset_ns = 0, end = read_os_clock_ns() + (argc > 1 ? atoi(argv[1]) : 1) * NS_PER_S;
  long fork_count = 0;
  pthread_t busy_thread;
  reader_group group;
  CHECK(pthread_create(&busy_thread, NULL, run_busy_loop, NULL) == 0);
  start_readers(&group, 4);
  set_alarm(read_in_handler, is_under_runner() ? 20000 : 500);
  for (; read_os_clock_ns() < end; fork_count++) {
    for (int i = 0; i < 50000; i++) {
      int64_t offset = measure_offset_ns(read_in_order);
      if (offset > max_offset_ns) max_offset_ns = offset;
    }
    run_in_child(check_child_reads, 5000);
  }
  set_alarm(read_in_handler, 0);
  __atomic_store_n(&is_finished, true, __ATOMIC_RELAXED);
  stop_readers(&group);
  CHECK(pthread_join(busy_thread, NULL) == 0);
  instr_time_info now = get_info();
  printf(
      "on %s: worst offset %lld ns, no step back; %ld forks, %ld signals, %llu recalibrations, "
      "%llu discontinuities\n",
      now.effective_name, (long long) max_offset_ns, fork_count, signal_count,
      (unsigned long long) now.recalibrations, (unsigned long long) now.discontinuities);
  CHECK_BETWEEN(max_offset_ns, 0, get_tolerance_ns());
}
