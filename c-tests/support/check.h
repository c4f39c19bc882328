/* What every C test shares. A test exits 0 to pass, and 77 to be skipped. */
#ifndef CHECK_H
#define CHECK_H

#include <instr_time.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#ifdef _WIN32
#include <windows.h>
#endif

#define NS_PER_S INSTR_TIME_NS_PER_S
#define NS_PER_MS INSTR_TIME_NS_PER_MS
#define NS_PER_US INSTR_TIME_NS_PER_US

#define COUNT(array) ((int) (sizeof(array) / sizeof(*(array))))
#define CHECK(condition) ((condition) ? (void) 0 : fail(__FILE__, __LINE__, #condition))
/* Evaluates low, value and high in that order, since each may read a clock. */
#define CHECK_BETWEEN(value, low, high)                                                  \
  do {                                                                                   \
    int64_t checked_low = (low), checked_value = (value), checked_high = (high);         \
    check_between(__FILE__, __LINE__, #value, checked_value, checked_low, checked_high); \
  } while (0)

static inline void fail(const char *file, int line, const char *expression) {
  fprintf(stderr, "%s:%d: failed: %s\n", file, line, expression);
  _exit(1);
}

static inline void check_between(const char *file, int line, const char *expression, int64_t value,
                                 int64_t low, int64_t high) {
  if (value >= low && value <= high) return;
  fprintf(stderr, "%.0f is outside %.0f..%.0f\n", (double) value, (double) low, (double) high);
  fail(file, line, expression);
}

static inline void skip(const char *reason) {
  fprintf(stderr, "%s\n", reason);
  _exit(77);
}

static inline bool is_under_runner(void) {
  const char *value = getenv("UNDER_RUNNER");
  return value && *value;
}

/* The guaranteed offset. It is larger under an emulator, which can delay every sample. */
static inline int64_t get_tolerance_ns(void) {
  return is_under_runner() ? 200 * NS_PER_US : NS_PER_US;
}

static inline int64_t read_os_clock_ns(void) {
#ifdef _WIN32
  LARGE_INTEGER count, hz;
  QueryPerformanceCounter(&count);
  QueryPerformanceFrequency(&hz);
  return count.QuadPart / hz.QuadPart * NS_PER_S +
         count.QuadPart % hz.QuadPart * NS_PER_S / hz.QuadPart;
#else
  struct timespec now;
#ifdef __APPLE__
  clock_gettime(CLOCK_MONOTONIC_RAW, &now);
#else
  clock_gettime(CLOCK_MONOTONIC, &now);
#endif
  return now.tv_sec * NS_PER_S + now.tv_nsec;
#endif
}

static inline void spin_ns(int64_t ns) {
  for (int64_t end = read_os_clock_ns() + ns; read_os_clock_ns() < end;) {
  }
}

static inline instr_time_info get_info(void) {
  instr_time_info result;
  CHECK(instr_time_get_info(&result) == 0);
  return result;
}

/* Exercises the counter even where `auto` would not choose it. */
static inline void prefer_counter(void) {
  if (get_info().has_counter) CHECK(instr_time_set_source(INSTR_TIME_SOURCE_TSC) == 0);
}

static inline void require_counter(void) {
  if (!get_info().has_counter) skip("this platform has no counter");
  prefer_counter();
}

/* Returns how far `read` is outside two OS clock reads around it, which no delay can increase. */
static inline int64_t measure_offset_ns(int64_t (*read)(void)) {
  int64_t before = read_os_clock_ns(), now = read(), after = read_os_clock_ns();
  return now < before ? before - now : now > after ? now - after : 0;
}

#define CHECK_CLOCK_OFFSET() CHECK_BETWEEN(measure_offset_ns(instr_time_now), 0, get_tolerance_ns())

/* An ordered read, which must be at least any that a thread or signal handler has returned. */
static inline int64_t read_in_order(void) {
  static int64_t latest_ns __attribute__((aligned(8)));
  int64_t previous_ns = __atomic_load_n(&latest_ns, __ATOMIC_ACQUIRE), now = instr_time_now();
  if (now < previous_ns)
    CHECK_BETWEEN(previous_ns - now, 0, getenv("UNFENCED_COUNTER") ? get_tolerance_ns() : 0);
  while (previous_ns < now && !__atomic_compare_exchange_n(&latest_ns, &previous_ns, now, true,
                                                           __ATOMIC_RELEASE, __ATOMIC_RELAXED)) {
  }
  return now;
}

/* Threads that read in order until they are stopped. */
typedef struct {
  pthread_t threads[64];
  int count;
  bool stop;
} reader_group;

static inline void *read_until_stopped(void *group) {
  while (!__atomic_load_n(&((reader_group *) group)->stop, __ATOMIC_RELAXED)) read_in_order();
  return NULL;
}

static inline void start_readers(reader_group *group, int count) {
  *group = (reader_group) {.count = count};
  for (int i = 0; i < count; i++)
    CHECK(pthread_create(&group->threads[i], NULL, read_until_stopped, group) == 0);
}

static inline void stop_readers(reader_group *group) {
  __atomic_store_n(&group->stop, true, __ATOMIC_RELAXED);
  for (int i = 0; i < group->count; i++) CHECK(pthread_join(group->threads[i], NULL) == 0);
}

/* Times one lap of 50 us. */
static inline void check_lap_is_exact(instr_stopwatch *stopwatch) {
  int64_t previous_ns = instr_stopwatch_ns(stopwatch), start = read_os_clock_ns();
  instr_stopwatch_start(stopwatch);
  spin_ns(50 * NS_PER_US);
  int64_t lap_ns = instr_stopwatch_stop(stopwatch);
  CHECK_BETWEEN(lap_ns, 50 * NS_PER_US - 2 * get_tolerance_ns(),
                read_os_clock_ns() - start + 2 * get_tolerance_ns());
  CHECK(instr_stopwatch_ns(stopwatch) == previous_ns + lap_ns);
}

#endif
