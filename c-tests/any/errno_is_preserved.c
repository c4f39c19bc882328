#include "check.h"

#include <errno.h>

int main(void) {
  errno = EDOM;
  for (int i = 0; i < 100000; i++) instr_time_now(), instr_time_now_fast(), instr_time_now_coarse();
  instr_time_init();
  instr_time_set_source(INSTR_TIME_SOURCE_SYSTEM);
  instr_time_set_source(99);
  instr_ticker_start(NS_PER_MS), instr_ticker_stop();
  get_info();
  CHECK(errno == EDOM);
}
