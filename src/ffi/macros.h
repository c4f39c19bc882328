#define INSTR_TIME_NS_PER_S INT64_C(1000000000)
#define INSTR_TIME_NS_PER_MS INT64_C(1000000)
#define INSTR_TIME_NS_PER_US INT64_C(1000)

#ifdef __cplusplus
#define INSTRTIME_PRIVATE_CAST(type, value) static_cast<type>(value)
#else
#define INSTRTIME_PRIVATE_CAST(type, value) ((type) (value))
#endif

/* The coarse read is so cheap that one more call would show. */
#if defined(__linux__) && defined(CLOCK_MONOTONIC_COARSE)
static inline int64_t instr_private_now_coarse(void) {
  struct timespec now;

  if (clock_gettime(CLOCK_MONOTONIC_COARSE, &now) == 0)
    return now.tv_sec * INSTR_TIME_NS_PER_S + now.tv_nsec;
  return instr_time_now();
}

#define instr_time_now_coarse() instr_private_now_coarse()
#endif

#ifndef INSTRTIME_PRIVATE_AFTER_POSTGRES

/* PostgreSQL's format strings expect its own int64, which may be another type of that size. */
#ifdef INSTRTIME_PRIVATE_HOSTED_BY_POSTGRES
#define INSTRTIME_PRIVATE_INT64 int64
#else
#define INSTRTIME_PRIVATE_INT64 int64_t
#endif

/* Whole-struct assignment, as in PostgreSQL: setting the field draws false warnings from GCC there.
 */
static inline instr_time instr_time_from_nanosec(int64_t ns) {
  instr_time result;

  result.ticks = ns;
  return result;
}

#define INSTR_TIME_SET_CURRENT(t) ((t) = instr_time_from_nanosec(instr_time_now()))
#define INSTR_TIME_SET_CURRENT_FAST(t) ((t) = instr_time_from_nanosec(instr_time_now_fast()))
#define INSTR_TIME_SET_CURRENT_COARSE(t) ((t) = instr_time_from_nanosec(instr_time_now_coarse()))
#define INSTR_TIME_SET_CURRENT_LAZY(t) \
  (INSTR_TIME_IS_ZERO(t) ? (INSTR_TIME_SET_CURRENT(t), true) : false)

#define INSTR_TIME_SET_ZERO(t) ((t).ticks = 0)
#define INSTR_TIME_IS_ZERO(t) ((t).ticks == 0)
#define INSTR_TIME_GT(x, y) ((x).ticks > (y).ticks)

/* Unsigned operands make overflow wrap, where it would be undefined. */
#define INSTRTIME_PRIVATE_BITS(t) INSTRTIME_PRIVATE_CAST(uint64_t, (t).ticks)
#ifdef __GNUC__
#define INSTRTIME_PRIVATE_ADD_BITS(t, bits)                                        \
  __extension__({                                                                  \
    __typeof__((t).ticks) *instr_private_ticks = &(t).ticks;                       \
    *instr_private_ticks = INSTRTIME_PRIVATE_CAST(                                 \
        int64_t, INSTRTIME_PRIVATE_CAST(uint64_t, *instr_private_ticks) + (bits)); \
  })
#else
#define INSTRTIME_PRIVATE_ADD_BITS(t, bits) ((t).ticks += (bits))
#endif

#define INSTR_TIME_ADD(x, y) INSTRTIME_PRIVATE_ADD_BITS(x, INSTRTIME_PRIVATE_BITS(y))
#define INSTR_TIME_ADD_NANOSEC(t, n) \
  INSTRTIME_PRIVATE_ADD_BITS(t,      \
                             INSTRTIME_PRIVATE_CAST(uint64_t, INSTRTIME_PRIVATE_CAST(int64_t, n)))
#define INSTR_TIME_SUBTRACT(x, y) INSTRTIME_PRIVATE_ADD_BITS(x, 0 - INSTRTIME_PRIVATE_BITS(y))
#define INSTR_TIME_ACCUM_DIFF(x, y, z) \
  INSTRTIME_PRIVATE_ADD_BITS(x, INSTRTIME_PRIVATE_BITS(y) - INSTRTIME_PRIVATE_BITS(z))

#define INSTR_TIME_GET_NANOSEC(t) INSTRTIME_PRIVATE_CAST(INSTRTIME_PRIVATE_INT64, (t).ticks)
#define INSTR_TIME_GET_MICROSEC(t) (INSTR_TIME_GET_NANOSEC(t) / 1000)
#define INSTR_TIME_GET_MILLISEC(t) (INSTRTIME_PRIVATE_CAST(double, (t).ticks) / 1e6)
#define INSTR_TIME_GET_DOUBLE(t) (INSTRTIME_PRIVATE_CAST(double, (t).ticks) / 1e9)

#endif /* INSTRTIME_PRIVATE_AFTER_POSTGRES */

#if defined(__GNUC__) || defined(__clang__)
/* Other compilers call the library in place of each inline fast path, with the same result. */
#define INSTRTIME_PRIVATE_HAS_BUILTINS
#define INSTRTIME_PRIVATE_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define INSTRTIME_PRIVATE_INLINE static inline __attribute__((always_inline))
/* Relaxed: no value that the inline code loads or stores publishes other data. */
#define INSTRTIME_PRIVATE_LOAD(lvalue) __atomic_load_n(&(lvalue), __ATOMIC_RELAXED)
#define INSTRTIME_PRIVATE_STORE(lvalue, value) __atomic_store_n(&(lvalue), value, __ATOMIC_RELAXED)
/* Keeps the compiler from moving loads and stores into another zone. */
#define INSTRTIME_PRIVATE_FENCE() __atomic_signal_fence(__ATOMIC_SEQ_CST)
#endif

#ifdef __cplusplus
#define INSTRTIME_PRIVATE_EXTERN extern "C"
#define INSTRTIME_PRIVATE_NULL nullptr
#else
#define INSTRTIME_PRIVATE_EXTERN extern
#define INSTRTIME_PRIVATE_NULL NULL
#endif
