/* A store that misses the cache overlaps with the arithmetic after it, so its zone gets little
 * time. With a fence after the store, the zone gets the share that a sampler which waited for it
 * would report. The cache line is flushed, since a large table would add TLB misses, which do not
 * overlap. */
#include <emmintrin.h>

#include "profiles.h"

enum { ROUND_COUNT = 15, SAMPLES_PER_ROUND = 50, SLOT_COUNT = 8 };
static uint64_t slots[SLOT_COUNT][512];

static int64_t measure_store_percent(bool has_fence) {
  instr_profile profile = {0};
  instr_zone store = {0}, compute = {0};
  instr_profile_start(&profile);
  for (uint64_t x = 3; instr_profile_samples(&profile) < SAMPLES_PER_ROUND;)
    for (unsigned i = 0; i < 10000; i++) {
      instr_profile_switch(&profile, &store);
      *(volatile uint64_t *) slots[i % SLOT_COUNT] = i;
      if (has_fence) _mm_mfence();
      instr_profile_switch(&profile, &compute);
      x = multiply(x, 256);
      _mm_clflush(slots[(i + SLOT_COUNT / 2) % SLOT_COUNT]);
    }
  instr_profile_stop(&profile);
  return 100 * instr_zone_ns(&store) / (instr_zone_ns(&store) + instr_zone_ns(&compute));
}

int main(void) {
  int64_t unfenced_percent[ROUND_COUNT], fenced_percent[ROUND_COUNT];
  if (is_under_runner()) skip("an emulator has no store buffer");
  start_ticker();
  for (int round = 0; round < ROUND_COUNT; round++) {
    unfenced_percent[round] = measure_store_percent(false);
    fenced_percent[round] = measure_store_percent(true);
  }
  instr_ticker_stop();
  int64_t fenced_median = compute_median(fenced_percent, ROUND_COUNT);
  CHECK_BETWEEN(fenced_median, 5, 100);
  CHECK_BETWEEN(compute_median(unfenced_percent, ROUND_COUNT), 0, fenced_median / 2);
}
