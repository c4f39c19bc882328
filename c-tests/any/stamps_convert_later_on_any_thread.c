#include "check.h"

#include <pthread.h>

typedef struct {
  int64_t before, after;
  instr_stamp stamp;
} bracketed_stamp;

static bracketed_stamp stamps[40];

static bracketed_stamp take_stamp(bool is_inline) {
  bracketed_stamp result;
  result.before = read_os_clock_ns();
  result.stamp = is_inline ? instr_stamp_now() : (instr_stamp_now) ();
  result.after = read_os_clock_ns();
  return result;
}

static void *convert_all(void *unused) {
  const int64_t tolerance_ns = get_tolerance_ns();
  for (int i = 0; i < COUNT(stamps); i++) {
    int64_t ns = instr_stamp_to_ns(stamps[i].stamp);
    CHECK_BETWEEN(ns, stamps[i].before - tolerance_ns, stamps[i].after + tolerance_ns);
    CHECK_BETWEEN(instr_stamp_to_unix_ns(stamps[i].stamp) - instr_time_to_unix_ns(ns), -NS_PER_MS,
                  NS_PER_MS);
    CHECK_BETWEEN(instr_stamp_interval_ns(stamps[0].stamp, stamps[i].stamp),
                  stamps[i].before - stamps[0].after - 2 * tolerance_ns,
                  stamps[i].after - stamps[0].before + 2 * tolerance_ns);
  }
  return unused;
}

int main(void) {
  /* They are the program's first reads, and the last ten come from the OS clock. */
  for (int i = 0; i < COUNT(stamps); i++) {
    if (i == COUNT(stamps) - 10) CHECK(instr_time_set_source(INSTR_TIME_SOURCE_SYSTEM) == 0);
    stamps[i] = take_stamp(i % 2);
    usleep(25000);
  }
  convert_all(NULL);
  prefer_counter();
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, convert_all, NULL) == 0 && pthread_join(thread, NULL) == 0);

  instr_stamp zero_stamp = {0};
  CHECK(instr_stamp_to_ns(zero_stamp) == -1 && instr_stamp_to_unix_ns(zero_stamp) == -1 &&
        instr_stamp_interval_ns(zero_stamp, stamps[0].stamp) == -1);
  CHECK(instr_stamp_interval_ns(stamps[9].stamp, stamps[0].stamp) == 0);
  CHECK(instr_stamp_elapsed_ns(zero_stamp) == -1);
  /* An emulator's samples vary so much in width that it can appear to jump. */
  for (int i = 0; i < 100 && !is_under_runner(); i++) {
    bracketed_stamp start = take_stamp(true);
    usleep(20 * i);
    int64_t min_ns = read_os_clock_ns() - start.after,
            elapsed_ns = instr_stamp_elapsed_ns(start.stamp);
    CHECK_BETWEEN(elapsed_ns, min_ns - get_tolerance_ns(),
                  read_os_clock_ns() - start.before + get_tolerance_ns());
  }
  for (int i = 0; i < 10000; i++) {
    int64_t ns = instr_stamp_to_ns(instr_stamp_now());
    CHECK(is_under_runner() || (ns > 0 && ns <= instr_time_now() + NS_PER_US));
  }
}
