/* Compiled by each available compiler, and never run. */
#include <instr_time.h>
#include <instr_time.h>
double use_macros(instr_stopwatch *stopwatch, instr_time t, instr_time other);
double use_macros(instr_stopwatch *stopwatch, instr_time t, instr_time other) {
  static instr_profile profile;
  static instr_zone zone = INSTR_ZONE("zone");
  static instr_work_clock clock;
  static instr_site site;
#if defined(__cplusplus) || defined(__GNUC__) || defined(__clang__)
  INSTR_SCOPE("first");
  INSTR_SCOPE(__func__);
#endif
  instr_profile_switch(&profile, &zone);
  instr_profile_leave(&profile, instr_profile_enter(&profile, &zone));
  instr_work_read(&clock, &site);
  instr_stopwatch_start(stopwatch);
  INSTR_TIME_SET_CURRENT(t);
  instr_stopwatch_stop(stopwatch);
  instr_time_set_source(INSTR_TIME_SOURCE_TSC);
#ifdef AFTER_STOCK
  return t.seconds + other.seconds + instr_time_now_coarse() > 0;
#else
  INSTR_TIME_SET_CURRENT_FAST(t);
  INSTR_TIME_SET_CURRENT_COARSE(t);
  INSTR_TIME_ADD(t, t);
  INSTR_TIME_ADD_NANOSEC(t, INSTR_TIME_NS_PER_S + INSTR_TIME_NS_PER_MS + INSTR_TIME_NS_PER_US);
  INSTR_TIME_SUBTRACT(t, t);
  INSTR_TIME_ACCUM_DIFF(t, t, t);
  if (INSTR_TIME_SET_CURRENT_LAZY(t) || INSTR_TIME_GT(t, other)) INSTR_TIME_SET_ZERO(t);
  return INSTR_TIME_GET_DOUBLE(t) + INSTR_TIME_GET_MILLISEC(t) + (INSTR_TIME_GET_MICROSEC(t) > 0);
#endif
}
