#include "check.h"

int main(void) {
  instr_stopwatch stopwatch = {0};
  CHECK(instr_stopwatch_stop(&stopwatch) == 0 && instr_stopwatch_laps(&stopwatch) == 0);
  CHECK(instr_stopwatch_ns(&stopwatch) == 0 && instr_stopwatch_error_ns(&stopwatch) == 0);

  /* A ticker does not affect a stopwatch, even with dense laps. */
  CHECK(instr_ticker_start(NS_PER_MS) == 0);
  for (int i = 0; i < 200000; i++)
    instr_stopwatch_start(&stopwatch), instr_stopwatch_stop(&stopwatch);
  check_lap_is_exact(&stopwatch);
  instr_ticker_stop();

  int64_t total = instr_stopwatch_ns(&stopwatch);
  CHECK(instr_stopwatch_stop(&stopwatch) == 0 && instr_stopwatch_ns(&stopwatch) == total);
  CHECK(instr_stopwatch_laps(&stopwatch) == 200001);

  /* Empty laps measure only the reads. Any one batch may be interrupted. */
  for (int attempt_count = 0;; CHECK(++attempt_count < 1000)) {
    instr_stopwatch empty = {0};
    for (int i = 0; i < 1000; i++) instr_stopwatch_start(&empty), instr_stopwatch_stop(&empty);
    if (instr_stopwatch_ns(&empty) <= instr_stopwatch_error_ns(&empty)) break;
  }
}
