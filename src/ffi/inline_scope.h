typedef struct instr_private_call {
  /* Null if the call is not recorded, and always without the inline fast path. */
  instr_private_thread *thread;
  uint64_t id;
} instr_private_call;

#if defined(INSTRTIME_PRIVATE_HAS_BUILTINS) && defined(__linux__) && !defined(__ANDROID__) && \
    defined(__LP64__) && (defined(__x86_64__) || defined(__aarch64__))

INSTRTIME_PRIVATE_EXTERN uint32_t instr_private_recording_count;
/* glibc keeps room for this model in libraries that are loaded later. It needs no function call. */
#ifdef __GLIBC__
INSTRTIME_PRIVATE_EXTERN __thread instr_private_thread *instr_private_thread_slot
    __attribute__((tls_model("initial-exec")));
#else
INSTRTIME_PRIVATE_EXTERN __thread instr_private_thread *instr_private_thread_slot;
#endif

/* Out of line, so that the fast paths do not compute the slot's address. */
static __attribute__((noinline, unused)) instr_private_call
instr_private_enter_slowly(const char *name, size_t cache_index) {
  instr_private_call call;

  call.id = instr_private_enter_scope(&instr_private_thread_slot, name, cache_index);
  call.thread = instr_private_thread_slot;
  return call;
}

static __attribute__((noinline, unused)) void instr_private_exit_slowly(uint64_t call_id) {
  instr_private_exit_scope(&instr_private_thread_slot, call_id);
}

static __attribute__((noinline, unused)) void instr_private_on_overhead_sample(void) {
  instr_private_record_overhead_sample(&instr_private_thread_slot);
}

/* The upper half of a position is the timer's token. */
INSTRTIME_PRIVATE_INLINE bool instr_private_is_timer_pending(const uint32_t *timer_word,
                                                             uint64_t position) {
  bool is_pending;

  INSTRTIME_PRIVATE_FENCE();
  is_pending =
      INSTRTIME_PRIVATE_LOAD(*timer_word) == INSTRTIME_PRIVATE_CAST(uint32_t, position >> 32);
  INSTRTIME_PRIVATE_FENCE();
  return is_pending;
}

/* A sample that the second poll is the first to see has interrupted the transition itself. */
INSTRTIME_PRIVATE_INLINE instr_private_call instr_private_begin_scope(const char *name,
                                                                      size_t cache_index) {
  instr_private_call call = {INSTRTIME_PRIVATE_NULL, 0};
  const instr_private_cache_entry *entry;
  const uint32_t *timer_word;
  instr_private_node *node;
  uint64_t call_count;
  size_t index;

  if (!INSTRTIME_PRIVATE_LOAD(instr_private_recording_count) || !name) return call;
  call.thread = instr_private_thread_slot;
  if (!call.thread) __builtin_unreachable();
  call.id = call.thread->position + 1;
  timer_word = call.thread->timer_word;
  index = call.id % INSTRTIME_PRIVATE_STACK_SLOTS;
  if (INSTRTIME_PRIVATE_LIKELY(instr_private_is_timer_pending(timer_word, call.id)) &&
      INSTRTIME_PRIVATE_LIKELY(index)) {
    entry = &call.thread->nodes[index - 1]->cache[cache_index];
    if (INSTRTIME_PRIVATE_LIKELY(entry->callsite == name)) {
      node = entry->node;
      call_count = node->zone.private_call_count + 1;
      if (INSTRTIME_PRIVATE_LIKELY(call_count % INSTRTIME_PRIVATE_CALLS_PER_CHECK)) {
        INSTRTIME_PRIVATE_STORE(node->zone.private_call_count, call_count);
        INSTRTIME_PRIVATE_STORE(call.thread->nodes[index], node);
        INSTRTIME_PRIVATE_STORE(call.thread->position, call.id);
        if (!INSTRTIME_PRIVATE_LIKELY(instr_private_is_timer_pending(timer_word, call.id)))
          instr_private_on_overhead_sample();
        return call;
      }
    }
  }
  return instr_private_enter_slowly(name, cache_index);
}

INSTRTIME_PRIVATE_INLINE void instr_private_end_scope(const instr_private_call *guard) {
  const instr_private_call call = *guard;
  const uint32_t *timer_word;

  if (!call.thread) return;
  timer_word = INSTRTIME_PRIVATE_LOAD(call.thread->timer_word);
  if (INSTRTIME_PRIVATE_LIKELY(instr_private_is_timer_pending(timer_word, call.id)) &&
      INSTRTIME_PRIVATE_LIKELY(call.thread->position == call.id)) {
    INSTRTIME_PRIVATE_STORE(call.thread->position, call.id - 1);
    if (!INSTRTIME_PRIVATE_LIKELY(instr_private_is_timer_pending(timer_word, call.id)))
      instr_private_on_overhead_sample();
  } else
    instr_private_exit_slowly(call.id);
}

#else

static inline instr_private_call instr_private_begin_scope(const char *name, size_t cache_index) {
  instr_private_call call = {INSTRTIME_PRIVATE_NULL, 0};

  call.id = instr_private_enter_scope(INSTRTIME_PRIVATE_NULL, name, cache_index);
  return call;
}

static inline void instr_private_end_scope(const instr_private_call *guard) {
  if (guard->id) instr_private_exit_scope(INSTRTIME_PRIVATE_NULL, guard->id);
}

#endif

/* A call site is identified by its name's address, so the name must be a constant. */
#ifdef __cplusplus
struct instr_private_scope {
  instr_private_call call;
  ~instr_private_scope() { instr_private_end_scope(&call); }
};

#define INSTRTIME_PRIVATE_DEFINE_SCOPE(name, id)                                   \
  constexpr const char *instr_private_name_##id = (name);                          \
  const instr_private_scope instr_private_scope_##id = {instr_private_begin_scope( \
      instr_private_name_##id, (__LINE__ + id) % INSTRTIME_PRIVATE_CACHE_SLOTS)}
#elif defined(__GNUC__) || defined(__clang__)
#define INSTRTIME_PRIVATE_DEFINE_SCOPE(name, id)                                 \
  static const char *const instr_private_name_##id = (name);                     \
  __attribute__((cleanup(instr_private_end_scope), unused))                      \
  const instr_private_call instr_private_scope_##id = instr_private_begin_scope( \
      instr_private_name_##id, (__LINE__ + id) % INSTRTIME_PRIVATE_CACHE_SLOTS)
#else
#define INSTRTIME_PRIVATE_DEFINE_SCOPE(name, id) INSTR_SCOPE_in_C_needs_GCC_or_Clang
#endif
#define INSTRTIME_PRIVATE_EXPAND_SCOPE(name, id) INSTRTIME_PRIVATE_DEFINE_SCOPE(name, id)

/* Times the rest of the block while a recording is active. `name` is a string literal or __func__.
 * It is not for signal handlers. Define INSTR_SCOPES_OFF to compile every scope out. */
#ifdef INSTR_SCOPES_OFF
#define INSTR_SCOPE(name) INSTRTIME_PRIVATE_EXPAND_NO_SCOPE(name, __COUNTER__)
#define INSTRTIME_PRIVATE_EXPAND_NO_SCOPE(name, id) INSTRTIME_PRIVATE_DEFINE_NO_SCOPE(name, id)
#define INSTRTIME_PRIVATE_DEFINE_NO_SCOPE(name, id) enum { instr_private_scope_##id = sizeof(name) }
#else
#define INSTR_SCOPE(name) INSTRTIME_PRIVATE_EXPAND_SCOPE(name, __COUNTER__)
#endif
