#include "check.h"

int main(void) {
  instr_time a = {1500000999}, b = {500000000}, t;
  CHECK(sizeof(instr_time) == 8);
  CHECK(INSTR_TIME_GET_NANOSEC(a) == 1500000999 && INSTR_TIME_GET_MICROSEC(a) == 1500000);
  CHECK(INSTR_TIME_GET_MILLISEC(b) == 500.0 && INSTR_TIME_GET_DOUBLE(b) == 0.5);
  CHECK(INSTR_TIME_GT(a, b) && !INSTR_TIME_GT(b, a) && !INSTR_TIME_GT(a, a));

  INSTR_TIME_SET_ZERO(t);
  CHECK(INSTR_TIME_IS_ZERO(t));
  INSTR_TIME_ACCUM_DIFF(t, b, a);
  CHECK(t.ticks == -1000000999 && INSTR_TIME_GET_MICROSEC(t) == -1000000 &&
        INSTR_TIME_GET_DOUBLE(t) < -1.0);
  INSTR_TIME_ADD(t, a);
  INSTR_TIME_ADD_NANOSEC(t, -7);
  INSTR_TIME_SUBTRACT(t, b);
  CHECK(t.ticks == -7);
  CHECK(instr_time_subtract(&t, b) == 0 && instr_time_get_nanosec(t) == -500000007);

  /* Overflow wraps; UBSan would report a signed overflow. */
  instr_time maximum = {INT64_MAX}, minimum = {INT64_MIN};
  t = maximum;
  INSTR_TIME_ADD_NANOSEC(t, 1);
  CHECK(t.ticks == INT64_MIN && INSTR_TIME_GET_MICROSEC(t) == INT64_MIN / 1000);
  INSTR_TIME_ACCUM_DIFF(t, maximum, minimum);
  CHECK(t.ticks == INT64_MAX);
  CHECK(instr_time_subtract(&t, minimum) == 0 && t.ticks == -1);

  /* Each argument is evaluated once. */
  instr_time list[2] = {{1}, {2}}, *next = list;
  INSTR_TIME_ADD(*next++, b);
  CHECK(next == list + 1 && list[0].ticks == 500000001);

  INSTR_TIME_SET_ZERO(t);
  CHECK(INSTR_TIME_SET_CURRENT_LAZY(t) && t.ticks > 0);
  a = t;
  CHECK(!INSTR_TIME_SET_CURRENT_LAZY(t) && t.ticks == a.ticks);
  CHECK(instr_time_set_current(&t) == 0 && !INSTR_TIME_GT(a, t));
}
