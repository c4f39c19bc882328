#include "profiles.h"

static instr_zone shared_zone;
static struct worker {
  pthread_t thread;
  instr_profile profile;
  instr_zone private_zone;
} workers[4];

static void *run_worker(void *argument) {
  struct worker *worker = argument;
  instr_profile_start(&worker->profile);
  switch_until_sampled(&worker->profile, &shared_zone);
  switch_until_sampled(&worker->profile, &worker->private_zone);
  instr_profile_stop(&worker->profile);
  return NULL;
}

int main(void) {
  instr_profile total = {0};
  instr_zone private_zone = {0};
  int64_t elapsed = 0;
  start_ticker();
  for (int i = 0; i < COUNT(workers); i++)
    CHECK(pthread_create(&workers[i].thread, NULL, run_worker, &workers[i]) == 0);
  for (int i = 0; i < COUNT(workers); i++) {
    CHECK(pthread_join(workers[i].thread, NULL) == 0);
    CHECK(instr_profile_add(&total, &workers[i].profile) == 0 &&
          instr_zone_add(&private_zone, &workers[i].private_zone) == 0);
    elapsed += instr_profile_ns(&workers[i].profile);
  }
  instr_ticker_stop();
  CHECK(instr_profile_ns(&total) == elapsed && instr_profile_samples(&total) >= 2 * COUNT(workers));
  CHECK(instr_zone_ns(&shared_zone) + instr_zone_ns(&private_zone) +
            instr_profile_unzoned_ns(&total) ==
        elapsed);
  CHECK(instr_profile_error_ns(&total, &private_zone) > 0);
}
