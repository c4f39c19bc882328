#include "check.h"

#include <limits.h>

int main(void) {
  instr_time zero = {0};
  CHECK(instr_time_set_source_by_name(" System\n") == 0);

  const int values[] = {-1, 3, 256, INT_MAX, INT_MIN};
  for (int i = 0; i < COUNT(values); i++)
    CHECK(instr_time_set_source(values[i]) == INSTR_TIME_ERROR_UNKNOWN_SOURCE);
  const char *names[] = {"", "tcs", "tsc2", "t sc", "\xff"};
  for (int i = 0; i < COUNT(names); i++)
    CHECK(instr_time_set_source_by_name(names[i]) == INSTR_TIME_ERROR_UNKNOWN_SOURCE);
  CHECK(get_info().requested == INSTR_TIME_SOURCE_SYSTEM);

  CHECK(instr_time_set_source_by_name(NULL) == INSTR_TIME_ERROR_NULL_POINTER);
  CHECK(instr_time_get_info(NULL) == INSTR_TIME_ERROR_NULL_POINTER);
  CHECK(instr_time_set_current(NULL) == INSTR_TIME_ERROR_NULL_POINTER);
  CHECK(instr_time_subtract(NULL, zero) == INSTR_TIME_ERROR_NULL_POINTER);
  CHECK(instr_stopwatch_start(NULL) == INSTR_TIME_ERROR_NULL_POINTER);
  CHECK(instr_stopwatch_stop(NULL) == -1);
  CHECK(instr_stopwatch_ns(NULL) == -1 && instr_stopwatch_error_ns(NULL) == -1);
  CHECK(instr_stopwatch_laps(NULL) == -1);

  instr_profile profile = {0};
  instr_zone zone = {0};
  CHECK(instr_profile_start(NULL) == INSTR_TIME_ERROR_NULL_POINTER &&
        instr_profile_stop(NULL) == INSTR_TIME_ERROR_NULL_POINTER);
  CHECK(instr_profile_add(NULL, &profile) == INSTR_TIME_ERROR_NULL_POINTER &&
        instr_zone_add(&zone, NULL) == INSTR_TIME_ERROR_NULL_POINTER);
  CHECK(instr_profile_switch(NULL, &zone) == NULL && instr_zone_ns(NULL) == -1 &&
        instr_profile_error_ns(NULL, &zone) == -1);
  CHECK(instr_profile_ns(NULL) == -1 && instr_profile_unzoned_ns(NULL) == -1 &&
        instr_profile_samples(NULL) == -1);
  CHECK(instr_profile_format(NULL, 0, NULL, &zone, 1) == -1 &&
        instr_profile_format(NULL, 1, &profile, &zone, 1) == -1);
  CHECK(instr_profile_format(NULL, 0, &profile, NULL, 1) == -1 &&
        instr_profile_error_ns(&profile, NULL) == 0);

  CHECK(instr_zone_entries(NULL, NULL) == -1 &&
        instr_zone_reset(NULL) == INSTR_TIME_ERROR_NULL_POINTER);
  CHECK(instr_profile_overhead_ns(NULL) == -1 && !instr_profile_is_sampled(NULL));
  instr_profile_leave(NULL, instr_profile_enter(NULL, &zone));

  instr_work_clock clock = {0};
  instr_alarm alarm = {.period_ns = 9999};
  CHECK(instr_work_start(NULL, NULL) == INSTR_TIME_ERROR_NULL_POINTER &&
        instr_work_stop(NULL) == -1);
  CHECK(instr_work_start(&clock, &alarm) == INSTR_TIME_ERROR_BAD_PERIOD &&
        instr_work_get_totals(&clock).read_at_ns == 0);
  CHECK(instr_work_get_totals(NULL).elapsed_ns == 0 && instr_work_error_ns(-1, NS_PER_MS) == -1 &&
        instr_work_error_ns(1, 0) == -1);
  instr_alarm_ring(NULL);

  const int64_t periods[] = {INT64_MIN, -1, 0, 9999, NS_PER_S + 1, INT64_MAX};
  for (int i = 0; i < COUNT(periods); i++)
    CHECK(instr_ticker_start(periods[i]) == INSTR_TIME_ERROR_BAD_PERIOD);
  instr_ticker_stop();

  CHECK(strstr(instr_time_strerror(INSTR_TIME_ERROR_UNKNOWN_SOURCE), "auto, system or tsc"));
  CHECK(strstr(instr_time_strerror(INSTR_TIME_ERROR_BAD_PERIOD), "period"));
  CHECK(strcmp(instr_time_strerror(0), "success") == 0 &&
        strstr(instr_time_strerror(-5), "not a status"));
  CHECK_CLOCK_OFFSET();
}
