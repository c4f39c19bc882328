/* The C side of the benchmark: each function makes `count` calls and keeps their results alive. */
#include <instr_time.h>

#undef unix
#define LOOP(name, value)                      \
  uint64_t loop_##name(uint64_t count) {       \
    uint64_t sum = 0;                          \
    while (count--) sum += (uint64_t) (value); \
    return sum;                                \
  }

#define READ(macro)            \
  __extension__({              \
    instr_time t;              \
    macro(t);                  \
    INSTR_TIME_GET_NANOSEC(t); \
  })

static inline int64_t read_os_clock(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return now.tv_sec * INSTR_TIME_NS_PER_S + now.tv_nsec;
}

static inline int64_t read_without_macros(void) {
  instr_time t, zero = {0};
  instr_time_set_current(&t);
  instr_time_subtract(&t, zero);
  return instr_time_get_nanosec(t);
}

static instr_stopwatch stopwatch;
static instr_time_info info;
static instr_profile profile;
static instr_zone zones[3];
static char table[512];

#define PROFILED_LOOP(name, body)        \
  uint64_t loop_##name(uint64_t count) { \
    uint64_t value = 0;                  \
    instr_profile_start(&profile);       \
    while (count--) {                    \
      body;                              \
    }                                    \
    instr_profile_stop(&profile);        \
    return value;                        \
  }

#define IN_ZONE(index, work)                                           \
  do {                                                                 \
    instr_zone *outer = instr_profile_switch(&profile, &zones[index]); \
    work;                                                              \
    instr_profile_switch(&profile, outer);                             \
  } while (0)

__attribute__((noinline)) static uint64_t multiply_chain(uint64_t x, int steps) {
  __asm__ volatile("" : "+r"(steps));
  for (x |= 1; steps > 0; steps--) x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9;
  return x;
}

PROFILED_LOOP(zone, IN_ZONE(0, ))
LOOP(stopped_zone, __extension__({
       IN_ZONE(0, );
       0;
     }))
PROFILED_LOOP(untimed_pipeline,
              value = multiply_chain(multiply_chain(multiply_chain(value, 8), 20), 12))
PROFILED_LOOP(pipeline, IN_ZONE(0, value = multiply_chain(value, 8));
              IN_ZONE(1, value = multiply_chain(value, 20));
              IN_ZONE(2, value = multiply_chain(value, 12)))

uint64_t loop_idle_scope(uint64_t count) {
  while (count--) {
    INSTR_SCOPE("scope");
  }
  return 0;
}

uint64_t loop_scope(uint64_t count) {
  instr_record_start();
  loop_idle_scope(count);
  instr_record_stop();
  return 0;
}

#ifdef __x86_64__
#include <x86intrin.h>
LOOP(rdtsc, __rdtsc())
LOOP(rdtscp, __extension__({
       unsigned cpu;
       __rdtscp(&cpu);
     }))
LOOP(two_rdtscs, -__rdtsc() + __rdtsc())
#endif
LOOP(nothing, count)
LOOP(clock_gettime, read_os_clock(CLOCK_MONOTONIC))
LOOP(clock_gettime_coarse, read_os_clock(CLOCK_MONOTONIC_COARSE))
LOOP(stamp, instr_stamp_now().private_bits)
LOOP(stamp_and_convert, instr_stamp_to_ns(instr_stamp_now()))
LOOP(interval, instr_stamp_elapsed_ns(instr_stamp_now()))
LOOP(fast, READ(INSTR_TIME_SET_CURRENT_FAST))
LOOP(ordered, READ(INSTR_TIME_SET_CURRENT))
LOOP(coarse, READ(INSTR_TIME_SET_CURRENT_COARSE))
LOOP(unix, instr_time_unix_ns())
LOOP(converted, instr_time_to_unix_ns(instr_time_now_fast()))
LOOP(functions, read_without_macros())
LOOP(stopwatch, (instr_stopwatch_start(&stopwatch), instr_stopwatch_stop(&stopwatch)))
LOOP(stopwatch_ns, instr_stopwatch_ns(&stopwatch))
LOOP(stopwatch_error_ns, instr_stopwatch_error_ns(&stopwatch))
LOOP(refresh, (instr_time_refresh(), 0))
LOOP(init, instr_time_init())
LOOP(get_info, instr_time_get_info(&info))
LOOP(switch_source,
     instr_time_set_source(count & 1 ? INSTR_TIME_SOURCE_SYSTEM : INSTR_TIME_SOURCE_AUTO))
LOOP(profile_start_stop, (instr_profile_start(&profile), instr_profile_stop(&profile)))
LOOP(profile_error_ns, instr_profile_error_ns(&profile, zones))
LOOP(profile_format, instr_profile_format(table, sizeof table, &profile, zones, 3))
LOOP(ticker_start_stop, (instr_ticker_start(INSTR_TIME_NS_PER_MS), instr_ticker_stop(), 0))

/* Controls, in the same shape, for this copy of the library. */
uint64_t loop_set_source(uint64_t source) { return (uint64_t) instr_time_set_source((int) source); }
uint64_t loop_set_ticker(uint64_t period_ns) {
  instr_ticker_stop();
  return period_ns ? (uint64_t) instr_ticker_start((int64_t) period_ns) : 0;
}
