#include "profiles.h"

enum { CALL_COUNT = 1000000 };
static instr_zone zones[] = {
    INSTR_ZONE("outer"), INSTR_ZONE("inner"), {.name = "exact", .always_exact = true}};
static instr_zone *const outer = &zones[0], *const inner = &zones[1], *const exact = &zones[2];

static void *run_request(void *result) {
  instr_profile profile = {0};
  instr_profile_start(&profile);
  instr_stay outer_call = instr_profile_enter(&profile, outer);
  for (int i = 0; i < CALL_COUNT; i++)
    instr_profile_leave(&profile, instr_profile_enter(&profile, inner));
  instr_profile_leave(&profile, outer_call);
  instr_profile_stop(&profile);
  call_zone(&profile, inner);
  if (result) *(instr_profile *) result = profile;
  return NULL;
}

int main(void) {
  instr_profile last_profile;
  bool is_estimate;
  char table[1024];
  run_request(NULL);
  CHECK(instr_ticker_start(NS_PER_MS) == 0);
  run_request(&last_profile);
  CHECK(instr_zone_entries(inner, &is_estimate) == 2 * CALL_COUNT && !is_estimate &&
        instr_zone_entries(outer, NULL) == 2);

  CHECK(instr_zone_reset(outer) == 0 && instr_zone_reset(inner) == 0 && instr_zone_ns(inner) == 0);
  run_request(&last_profile);
  CHECK(instr_zone_entries(inner, NULL) == CALL_COUNT);
  CHECK(instr_zone_ns(outer) + instr_zone_ns(inner) + instr_profile_unzoned_ns(&last_profile) ==
        instr_profile_ns(&last_profile));

  pthread_t threads[3];
  for (int i = 0; i < COUNT(threads); i++)
    CHECK(pthread_create(&threads[i], NULL, run_request, NULL) == 0);
  for (int i = 0; i < COUNT(threads); i++) CHECK(pthread_join(threads[i], NULL) == 0);
  CHECK_BETWEEN(instr_zone_entries(inner, &is_estimate), 4 * CALL_COUNT * 9 / 10,
                4 * CALL_COUNT * 11 / 10);
  CHECK(is_estimate && instr_zone_entries(outer, &is_estimate) == 4 && !is_estimate);

  /* The zones' sum exceeds this profile's elapsed time. */
  instr_profile short_profile = {0};
  instr_profile_format(table, sizeof table, &short_profile, zones, COUNT(zones));
  CHECK(strstr(table, " ~") && strstr(table, "shares are of their sum") && !strstr(table, "exact"));

  /* Adding a hot zone leaves an exact one exact. */
  CHECK(instr_zone_add(exact, inner) == 0 && instr_profile_start(&short_profile) == 0);
  for (int i = 0; i < CALL_COUNT / 5; i++) call_zone(&short_profile, exact);
  CHECK(instr_profile_samples(&short_profile) == 0 && !instr_profile_is_sampled(&short_profile));
  instr_ticker_stop();
}
