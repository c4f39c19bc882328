#include "profiles.h"
#include "sandbox.h"

static void check_not_sampled(void) {
  instr_profile profile = {0};
  instr_zone zone = {0};
  errno = EDOM;
  CHECK(instr_ticker_start(NS_PER_MS) == 0 && instr_record_start() == 0);
  instr_profile_start(&profile);
  check_profile_reads_the_clock(&profile, &zone);
  for (int i = 0; i < 200000; i++) {
    INSTR_SCOPE("dense");
  }
  CHECK(errno == EDOM && instr_profile_samples(&profile) == 0 && get_call_count("dense") == 200000);
}

static void run_with_failing_call(int call) {
  const bpf_instruction rules[] = {LOAD_CALL_NUMBER, ON_CALL(call, FAIL_WITH(EPERM)),
                                   OTHERWISE(ALLOW)};
  enter_sandbox(rules, COUNT(rules));
  check_not_sampled();
}

static void run_with_sampling_disabled(int call) {
  const bpf_instruction rules[] = {LOAD_CALL_NUMBER, ON_CALL(call, KILL_PROCESS), OTHERWISE(ALLOW)};
  enter_sandbox(rules, COUNT(rules));
  instr_profile_set_sampling(false);
  check_not_sampled();
}

int main(void) {
  const int calls[] = {SYS_timerfd_create, SYS_io_setup, SYS_io_submit};
  for (int index = 0; index < COUNT(calls); index++) {
    run_in_child(run_with_failing_call, calls[index]);
    run_in_child(run_with_sampling_disabled, calls[index]);
  }
}
