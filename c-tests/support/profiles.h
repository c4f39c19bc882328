/* For the tests of profiles and recordings. A test of sampling first proves that sampling happened.
 */
#ifndef PROFILES_H
#define PROFILES_H

#include "check.h"

#ifdef __linux__
#include <errno.h>
#include <sys/syscall.h>
#endif

static inline void require_sampling(void) {
#ifdef __linux__
  /* A kernel with AIO rejects these arguments, and creates nothing. */
  unsigned long context = 0;
  if (syscall(SYS_io_setup, 0, &context) < 0 && errno == EINVAL) return;
#endif
  skip("this platform or emulator has no sampling timer");
}

static inline void start_ticker(void) {
  require_sampling();
  CHECK(instr_ticker_start(NS_PER_MS) == 0);
}

static inline void call_zone(instr_profile *profile, instr_zone *zone) {
  instr_profile_switch(profile, instr_profile_switch(profile, zone));
}

static inline int64_t get_sampling_deadline_ns(void) {
  return read_os_clock_ns() + (is_under_runner() ? 3 : 120) * NS_PER_S;
}

static inline void check_sampling_deadline(int64_t deadline_ns) {
  if (read_os_clock_ns() <= deadline_ns) return;
  CHECK(is_under_runner());
  skip("this emulator is too slow for zones to be dense");
}

/* Calls the zone until the profile has taken a sample and is being sampled. */
static inline void switch_until_sampled(instr_profile *profile, instr_zone *zone) {
  int64_t sample_count = instr_profile_samples(profile), deadline_ns = get_sampling_deadline_ns();
  while (instr_profile_samples(profile) == sample_count || !instr_profile_is_sampled(profile)) {
    check_sampling_deadline(deadline_ns);
    for (int i = 0; i < 1000; i++) call_zone(profile, zone);
  }
}

/* Spins in the zone for 50 us, which only reads of the clock can measure. */
static inline void check_call_is_measured(instr_profile *profile, instr_zone *zone) {
  instr_profile_switch(profile, NULL);
  int64_t previous_ns = instr_zone_ns(zone), start_ns = read_os_clock_ns();
  instr_profile_switch(profile, zone);
  spin_ns(50 * NS_PER_US);
  instr_profile_switch(profile, NULL);
  CHECK_BETWEEN(instr_zone_ns(zone) - previous_ns, 50 * NS_PER_US - 2 * get_tolerance_ns(),
                read_os_clock_ns() - start_ns + 2 * get_tolerance_ns());
}

/* Calls the zone for long enough that a profile which could sample would do so. */
static inline void check_profile_reads_the_clock(instr_profile *profile, instr_zone *zone) {
  for (int64_t end_ns = read_os_clock_ns() + 60 * NS_PER_MS; read_os_clock_ns() < end_ns;)
    for (int i = 0; i < 2000; i++) call_zone(profile, zone);
  int64_t sample_count = instr_profile_samples(profile);
  for (int i = 0; i < 200000; i++) call_zone(profile, zone);
  check_call_is_measured(profile, zone);
  CHECK(instr_profile_samples(profile) == sample_count && !instr_profile_is_sampled(profile));
}

/* Each multiplication depends on the one before, and takes about a nanosecond. */
static inline uint64_t multiply(uint64_t x, int count) {
  for (int i = 0; i < count; i++) {
    x *= x | 1;
    __asm__ volatile("" : "+r"(x));
  }
  return x;
}

static inline int compare_int64(const void *first, const void *second) {
  return (*(const int64_t *) first > *(const int64_t *) second) -
         (*(const int64_t *) first < *(const int64_t *) second);
}

static inline int64_t compute_median(int64_t *values, int count) {
  qsort(values, count, sizeof *values, compare_int64);
  return values[count / 2];
}

/* The result is valid until the next call. */
static inline const char *format_report(instr_report_view view) {
  static char text[1 << 16];
  CHECK_BETWEEN(instr_report_format(text, sizeof text, view), 0, sizeof text - 1);
  return text;
}

/* Returns the own time of a path such as "outer;inner", or 0. */
static inline int64_t get_own_ns(const char *path) {
  size_t length = strlen(path);
  for (const char *line = format_report(INSTR_REPORT_FOLDED); *line; line = strchr(line, '\n') + 1)
    if (strncmp(line, path, length) == 0 && line[length] == ' ') return atoll(line + length);
  return 0;
}

/* Returns the calls of a name on all its paths, or 0. */
static inline int64_t get_call_count(const char *name) {
  size_t length = strlen(name);
  for (const char *line = format_report(INSTR_REPORT_FLAT); *line; line = strchr(line, '\n') + 1)
    if (strncmp(line, name, length) == 0 && line[length] == ' ') return atoll(line + length);
  return 0;
}

/* Returns the number of lines in a file that contain `text`. */
static inline int count_lines(const char *path, const char *text) {
  char line[512];
  int count = 0;
  FILE *file = fopen(path, "r");
  if (!file) skip("needs procfs");
  while (fgets(line, sizeof line, file)) count += strstr(line, text) != NULL;
  fclose(file);
  return count;
}

static inline int count_timer_rings(void) { return count_lines("/proc/self/maps", "[aio]"); }

/* Runs a scope named "dense" until this process has a timer, and then for 10 ms more. */
static inline void run_scopes_until_sampled(void) {
  for (int64_t deadline_ns = get_sampling_deadline_ns(), end_ns = INT64_MAX;
       read_os_clock_ns() < end_ns;) {
    for (int i = 0; i < 100000; i++) {
      INSTR_SCOPE("dense");
    }
    if (end_ns == INT64_MAX && count_timer_rings() > 0)
      end_ns = read_os_clock_ns() + 10 * NS_PER_MS;
    check_sampling_deadline(deadline_ns);
  }
}

#endif
