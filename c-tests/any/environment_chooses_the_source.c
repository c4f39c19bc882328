#include "check.h"

int main(void) {
  putenv((char *) "INSTR_TIME_SOURCE= SYSTEM ");
  CHECK_CLOCK_OFFSET();
  CHECK(get_info().effective == INSTR_TIME_SOURCE_SYSTEM &&
        get_info().reason == INSTR_TIME_REASON_SYSTEM_REQUESTED);

  putenv((char *) "INSTR_TIME_SOURCE=rdtsc");
  CHECK(instr_time_init() == INSTR_TIME_ERROR_UNKNOWN_SOURCE_IN_ENVIRONMENT);
  CHECK(get_info().requested == INSTR_TIME_SOURCE_AUTO);
  CHECK(strstr(instr_time_strerror(get_info().environment_error), "INSTR_TIME_SOURCE"));
  CHECK_CLOCK_OFFSET();

  putenv((char *) "INSTR_TIME_SOURCE=tsc");
  CHECK(instr_time_init() ==
        (get_info().has_counter ? 0 : INSTR_TIME_ERROR_NO_COUNTER_FOR_ENVIRONMENT));
  CHECK(get_info().effective ==
        (get_info().has_counter ? INSTR_TIME_SOURCE_TSC : INSTR_TIME_SOURCE_SYSTEM));

  putenv((char *) "INSTR_TIME_SOURCE= ");
  CHECK(instr_time_init() == 0 && get_info().requested == INSTR_TIME_SOURCE_AUTO &&
        !get_info().environment_error);

  /* A call overrides the environment, even after another probe. */
  CHECK(instr_time_set_source(INSTR_TIME_SOURCE_SYSTEM) == 0);
  putenv((char *) "INSTR_TIME_SOURCE=auto");
  CHECK(instr_time_init() == 0 && get_info().requested == INSTR_TIME_SOURCE_SYSTEM);
}
