#ifdef INSTRTIME_PRIVATE_HAS_BUILTINS

INSTRTIME_PRIVATE_INLINE bool instr_private_work_skip(instr_work_clock *clock) {
  const uint32_t *timer_word = clock->private_timer_word;

  return timer_word &&
         INSTRTIME_PRIVATE_LIKELY(INSTRTIME_PRIVATE_LOAD(*timer_word) ==
                                  clock->private_timer_token) &&
         INSTRTIME_PRIVATE_LIKELY(--clock->private_countdown > 0);
}

#define instr_work_skip(clock) instr_private_work_skip(clock)

#if defined(__x86_64__) || defined(__aarch64__)
INSTRTIME_PRIVATE_INLINE uint64_t instr_private_read_counter(void) {
#ifdef __x86_64__
  return __builtin_ia32_rdtsc();
#else
  uint64_t count;

  __asm__ __volatile__("mrs %0, cntvct_el0" : "=r"(count));
  return count;
#endif
}

INSTRTIME_PRIVATE_INLINE int64_t instr_private_work_read(instr_work_clock *clock,
                                                         instr_site *site) {
  const uint32_t *generation_word = clock->private_generation_word;
  const instr_private_line *line = &clock->private_line;
  uint64_t mean = site->private_short_mean, now_ns, length_ns;

  if (!INSTRTIME_PRIVATE_LIKELY(generation_word) || !INSTRTIME_PRIVATE_LIKELY(mean) ||
      !INSTRTIME_PRIVATE_LIKELY(clock->private_countdown > 0) ||
      !INSTRTIME_PRIVATE_LIKELY(INSTRTIME_PRIVATE_LOAD(*generation_word) ==
                                clock->private_source_generation))
    return instr_work_read(clock, site);
  now_ns = line->ns + ((instr_private_read_counter() - line->base) * line->scale >>
                       INSTRTIME_PRIVATE_LINE_SCALE_SHIFT);
  length_ns = now_ns - clock->private_last_read_ns;
  if (!INSTRTIME_PRIVATE_LIKELY(length_ns <= INSTRTIME_PRIVATE_STALL_NS) ||
      !INSTRTIME_PRIVATE_LIKELY(mean <= clock->private_overhead_fixed_point))
    return instr_work_read(clock, site);
  clock->private_countdown--;
  clock->private_last_read_is_unordered = true;
  clock->private_last_read_ns = now_ns;
  clock->private_overhead_fixed_point += length_ns * INSTRTIME_PRIVATE_FIXED_POINT_SCALE - mean;
  clock->private_work_fixed_point += mean;
  return INSTRTIME_PRIVATE_CAST(
      int64_t, clock->private_work_ns +
                   clock->private_work_fixed_point / INSTRTIME_PRIVATE_FIXED_POINT_SCALE);
}

#define instr_work_read(clock, site) instr_private_work_read(clock, site)

/* Windows would have to be told whether the variable is in a DLL. */
#ifndef _WIN32
INSTRTIME_PRIVATE_EXTERN struct instr_private_stamp_fast_path {
  uint64_t state, verified_stamp, tagged_scale, span_ticks;
} instr_private_stamp_state;

INSTRTIME_PRIVATE_INLINE instr_stamp instr_private_stamp_now(void) {
  instr_stamp stamp;

  stamp.private_bits = INSTRTIME_PRIVATE_LOAD(instr_private_stamp_state.state) %
                       (1u << INSTRTIME_PRIVATE_STAMP_TAG_BITS);
  if (!INSTRTIME_PRIVATE_LIKELY(stamp.private_bits)) return instr_stamp_now();
  stamp.private_bits |= instr_private_read_counter() << INSTRTIME_PRIVATE_STAMP_TAG_BITS;
  return stamp;
}

/* As FastPathState::try_measure_interval. Inline, since a rare call would fetch a page of cold
 * code. */
INSTRTIME_PRIVATE_INLINE int64_t instr_private_stamp_interval_ns(instr_stamp start,
                                                                 instr_stamp end) {
  const int tag_bits = INSTRTIME_PRIVATE_STAMP_TAG_BITS;
  uint64_t verified_stamp = INSTRTIME_PRIVATE_LOAD(instr_private_stamp_state.verified_stamp);
  uint64_t tagged_scale = INSTRTIME_PRIVATE_LOAD(instr_private_stamp_state.tagged_scale);
  uint64_t span_ticks = INSTRTIME_PRIVATE_LOAD(instr_private_stamp_state.span_ticks);
  uint64_t bits = end.private_bits, ticks = (bits - start.private_bits) >> tag_bits;
  uint64_t radius = span_ticks << (INSTRTIME_PRIVATE_STAMP_RATE_WINDOW_SHIFT + tag_bits);
  uint64_t tag_differences = (bits ^ start.private_bits) | (bits ^ verified_stamp) |
                             (bits ^ tagged_scale) |
                             (bits ^ INSTRTIME_PRIVATE_LOAD(instr_private_stamp_state.state));

  if (!INSTRTIME_PRIVATE_LIKELY(tag_differences % (1u << tag_bits) == 0 && ticks < span_ticks &&
                                bits - verified_stamp + radius < 2 * radius))
    return instr_stamp_interval_ns(start, end);
  return INSTRTIME_PRIVATE_CAST(int64_t, ticks *(tagged_scale >> tag_bits) >> 32);
}

INSTRTIME_PRIVATE_INLINE int64_t instr_private_stamp_elapsed_ns(instr_stamp start) {
  return instr_private_stamp_interval_ns(start, instr_private_stamp_now());
}

#define instr_stamp_now() instr_private_stamp_now()
#define instr_stamp_interval_ns(...) instr_private_stamp_interval_ns(__VA_ARGS__)
#define instr_stamp_elapsed_ns(...) instr_private_stamp_elapsed_ns(__VA_ARGS__)
#endif
#endif

#endif
