/* A linked-list traversal that misses the cache, then one store. The traversal dominates. */
#include "profiles.h"

enum { NODE_COUNT = 16 << 20, ITERATION_COUNT = 300000 };
static uint32_t *next;
static volatile uint32_t position, sink;

static void traverse_list(void) {
  uint32_t index = position;
  for (int i = 0; i < 8; i++) index = next[index];
  position = index;
}

static void run_short_stage(void) { sink = 1; }

static void check_profile(bool is_sampled) {
  instr_profile profile = {0};
  instr_zone traversal = {0}, short_stage = {0};
  instr_profile_start(&profile);
  if (is_sampled) switch_until_sampled(&profile, &traversal);
  int64_t initial_traversal_ns = instr_zone_ns(&traversal);
  for (int i = 0; i < ITERATION_COUNT; i++) {
    instr_profile_switch(&profile, &traversal), traverse_list();
    instr_profile_switch(&profile, &short_stage), run_short_stage();
  }
  instr_profile_stop(&profile);
  CHECK(instr_zone_ns(&traversal) - initial_traversal_ns > instr_zone_ns(&short_stage));
}

int main(void) {
  instr_stopwatch traversal = {0}, short_stage = {0};
  if (is_under_runner()) skip("an emulator does not run ahead of cache misses");
  CHECK((next = malloc(NODE_COUNT * sizeof *next)));
  for (uint32_t i = 0; i < NODE_COUNT; i++) next[i] = (i * 1664525u + 1013904223u) % NODE_COUNT;

  for (int i = 0; i < ITERATION_COUNT; i++) {
    instr_stopwatch_start(&traversal), traverse_list(), instr_stopwatch_stop(&traversal);
    instr_stopwatch_start(&short_stage), run_short_stage(), instr_time_now(),
        instr_stopwatch_stop(&short_stage);
  }
  CHECK(instr_stopwatch_ns(&traversal) > instr_stopwatch_ns(&short_stage));
  check_profile(false);
  start_ticker();
  check_profile(true);
  instr_ticker_stop();
  free(next);
}
