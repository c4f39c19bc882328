/* An initializer: instr_zone parse = INSTR_ZONE("parse"); */
#define INSTR_ZONE(name) {(name), false, 0, 0, 0, 0, {0}}

#ifdef INSTRTIME_PRIVATE_HAS_BUILTINS

INSTRTIME_PRIVATE_INLINE bool instr_private_try_count_call(instr_private_profile_fast_path *state,
                                                           instr_zone *zone) {
  size_t key = INSTRTIME_PRIVATE_LOAD(zone->private_key);
  size_t call_count;
  uint32_t phase;

  if (INSTRTIME_PRIVATE_LIKELY(key == state->hot_key)) {
    call_count = INSTRTIME_PRIVATE_LOAD(zone->private_batch_call_count) + 1;
    if (!INSTRTIME_PRIVATE_LIKELY(call_count < INSTRTIME_PRIVATE_CALLS_PER_CHECK)) return false;
    INSTRTIME_PRIVATE_STORE(zone->private_batch_call_count, call_count);
    return true;
  }
  phase = state->sampling_phase +
          INSTRTIME_PRIVATE_CAST(uint32_t, INSTRTIME_PRIVATE_SAMPLING_PHASE_INCREMENT);
  if (key != (INSTRTIME_PRIVATE_SHARED | INSTRTIME_PRIVATE_HOT) ||
      phase <= INSTRTIME_PRIVATE_LOAD(zone->private_sampling_threshold))
    return false;
  state->sampling_phase = phase;
  return true;
}

/* Whether a switch needs no read of the clock. If so, a call has been counted. */
INSTRTIME_PRIVATE_INLINE bool instr_private_try_switch_fast(instr_private_profile_fast_path *state,
                                                            instr_zone *zone, bool is_call) {
  if (!INSTRTIME_PRIVATE_LIKELY(state->timer_word)) return true;
  if (!INSTRTIME_PRIVATE_LIKELY(INSTRTIME_PRIVATE_LOAD(*state->timer_word) == state->timer_token))
    return false;
  if (!zone) return true;
  return is_call ? instr_private_try_count_call(state, zone)
                 : (INSTRTIME_PRIVATE_LOAD(zone->private_key) & INSTRTIME_PRIVATE_HOT) != 0;
}

INSTRTIME_PRIVATE_INLINE instr_zone *instr_private_replace_zone(instr_profile *profile,
                                                                instr_zone *zone, bool is_call) {
  instr_zone *outer;

  INSTRTIME_PRIVATE_FENCE();
  outer = profile->private_fast_path.zone;
  if (INSTRTIME_PRIVATE_LIKELY(
          instr_private_try_switch_fast(&profile->private_fast_path, zone, is_call)))
    profile->private_fast_path.zone = zone;
  else
    instr_private_switch_with_read(profile, zone, is_call);
  INSTRTIME_PRIVATE_FENCE();
  return outer;
}

INSTRTIME_PRIVATE_INLINE instr_zone *instr_private_switch(instr_profile *profile,
                                                          instr_zone *zone) {
  return INSTRTIME_PRIVATE_LIKELY(profile) ? instr_private_replace_zone(profile, zone, true)
                                           : instr_profile_switch(profile, zone);
}

INSTRTIME_PRIVATE_INLINE instr_stay instr_private_enter(instr_profile *profile, instr_zone *zone) {
  instr_stay stay;
  uint32_t depth;

  if (!INSTRTIME_PRIVATE_LIKELY(profile)) return instr_profile_enter(profile, zone);
  depth = ++profile->private_guards.depth;
  stay.private_token = (profile->private_guards.serial += UINT64_C(1) << 32) | depth;
  profile->private_guards.tokens[depth % INSTRTIME_PRIVATE_GUARD_SLOTS] = stay.private_token;
  stay.private_outer = instr_private_replace_zone(profile, zone, true);
  return stay;
}

INSTRTIME_PRIVATE_INLINE void instr_private_leave(instr_profile *profile, instr_stay stay) {
  uint32_t depth = INSTRTIME_PRIVATE_CAST(uint32_t, stay.private_token);

  if (INSTRTIME_PRIVATE_LIKELY(profile) &&
      INSTRTIME_PRIVATE_LIKELY(depth - 1 < profile->private_guards.depth) &&
      INSTRTIME_PRIVATE_LIKELY(
          profile->private_guards.tokens[depth % INSTRTIME_PRIVATE_GUARD_SLOTS] ==
          stay.private_token)) {
    profile->private_guards.depth = depth - 1;
    instr_private_replace_zone(profile, stay.private_outer, false);
  } else
    instr_profile_leave(profile, stay);
}

#define instr_profile_switch(profile, zone) instr_private_switch(profile, zone)
#define instr_profile_enter(profile, zone) instr_private_enter(profile, zone)
#define instr_profile_leave(profile, stay) instr_private_leave(profile, stay)

#endif
