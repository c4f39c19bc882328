/* Two stages whose dependent multiplications are in the ratio 1 to 3. */
#include "profiles.h"

enum { ROUND_COUNT = 21, ITERATION_COUNT = 400000 };
static volatile uint64_t sink = 3;

static int64_t read_cpu_time_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * NS_PER_S + now.tv_nsec;
}

static void run_stages(void) {
  uint64_t x = sink;
  for (int i = 0; i < ITERATION_COUNT; i++) {
    {
      INSTR_SCOPE("short");
      x = multiply(x, 40);
    }
    INSTR_SCOPE("long");
    x = multiply(x, 120);
  }
  sink = x;
}

int main(void) {
  int64_t total_percent[ROUND_COUNT], short_percent[ROUND_COUNT], short_ns = 0, long_ns = 0;
  require_sampling();
  if (is_under_runner()) skip("an emulator changes the stages' costs");
  for (int round = 0; round < ROUND_COUNT; round++) {
    int64_t start_cpu_ns = read_cpu_time_ns();
    run_stages();
    int64_t untimed_cpu_ns = read_cpu_time_ns() - start_cpu_ns, start_ns = read_os_clock_ns();
    start_cpu_ns = read_cpu_time_ns();
    instr_record_start();
    run_stages();
    instr_record_stop();
    int64_t cpu_ns = read_cpu_time_ns() - start_cpu_ns, elapsed_ns = read_os_clock_ns() - start_ns;
    int64_t round_short_ns = get_own_ns("short") - short_ns,
            round_long_ns = get_own_ns("long") - long_ns;
    short_ns += round_short_ns, long_ns += round_long_ns;
    short_percent[round] = 100 * round_short_ns / (round_short_ns + round_long_ns);
    /* Zones hold wall time, so the time in which the thread was preempted is scaled out. */
    total_percent[round] =
        100 * (round_short_ns + round_long_ns) / elapsed_ns * cpu_ns / untimed_cpu_ns;
  }
  CHECK(count_timer_rings() > 0);
  CHECK_BETWEEN(compute_median(total_percent, ROUND_COUNT), 80, 115);
  CHECK_BETWEEN(compute_median(short_percent, ROUND_COUNT), 13, 37);
}
