/* Without sampling, dense zones are upper bounds whose error intervals contain the untimed loop's
 * time. */
#include "profiles.h"

/* Preemption adds to one loop only, and can affect most rounds. So only the fastest are checked. */
enum { ROUND_COUNT = 200, CHECKED_ROUND_COUNT = 21, ITERATION_COUNT = 5000 };
static volatile uint64_t sink = 3;

typedef struct {
  /* First, so that compare_int64 sorts rounds by it. */
  int64_t elapsed_ns;
  int64_t excess_percent, distance_percent;
  bool is_upper_bound;
} round_result;

static round_result run_round(void) {
  instr_profile profile = {0};
  instr_zone fast = {0}, slow = {0};
  uint64_t x = sink;
  int64_t start_ns = read_os_clock_ns();
  for (int i = 0; i < ITERATION_COUNT; i++) x = multiply(multiply(x, 8), 72);
  int64_t untimed_ns = read_os_clock_ns() - start_ns;

  instr_profile_start(&profile);
  for (int i = 0; i < ITERATION_COUNT; i++) {
    instr_profile_switch(&profile, &fast), x = multiply(x, 8);
    instr_profile_switch(&profile, &slow), x = multiply(x, 72);
  }
  instr_profile_stop(&profile);
  sink = x;

  int64_t zoned_ns = instr_zone_ns(&fast) + instr_zone_ns(&slow);
  CHECK(zoned_ns + instr_profile_unzoned_ns(&profile) == instr_profile_ns(&profile));
  return (round_result){.elapsed_ns = read_os_clock_ns() - start_ns,
                        .excess_percent = 100 * (zoned_ns - untimed_ns) / untimed_ns,
                        .distance_percent = 100 * llabs(instr_zone_ns(&fast) - untimed_ns / 10) /
                                            instr_profile_error_ns(&profile, &fast),
                        .is_upper_bound = instr_zone_is_upper_bound(&fast)};
}

static void check_source(int source) {
  round_result rounds[ROUND_COUNT];
  int64_t excess_percent[CHECKED_ROUND_COUNT], distance_percent[CHECKED_ROUND_COUNT];
  int upper_bound_count = 0;
  CHECK(instr_time_set_source(source) == 0);
  for (int round = 0; round < ROUND_COUNT; round++) rounds[round] = run_round();
  qsort(rounds, ROUND_COUNT, sizeof *rounds, compare_int64);
  for (int round = 0; round < CHECKED_ROUND_COUNT; round++) {
    excess_percent[round] = rounds[round].excess_percent;
    distance_percent[round] = rounds[round].distance_percent;
    upper_bound_count += rounds[round].is_upper_bound;
  }
  /* The OS clock's reads take over 40% of the untimed loop's time. */
  CHECK_BETWEEN(compute_median(excess_percent, CHECKED_ROUND_COUNT), -15, 35);
  CHECK_BETWEEN(compute_median(distance_percent, CHECKED_ROUND_COUNT), 0, 100);
  CHECK(upper_bound_count > CHECKED_ROUND_COUNT / 2);
}

int main(void) {
#ifdef __SANITIZE_ADDRESS__
  skip("the sanitizer's checks are work that only the timed loop does");
#endif
  if (is_under_runner()) skip("an emulator's reads have no constant cost");
  check_source(INSTR_TIME_SOURCE_AUTO);
  check_source(INSTR_TIME_SOURCE_SYSTEM);
}
