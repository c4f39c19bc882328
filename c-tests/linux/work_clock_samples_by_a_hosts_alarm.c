#include "children.h"

static instr_alarm host_alarm;
static instr_work_clock work;
static instr_site before, after;
static int request_count;

static void handle_signal(int number) {
  (void) number;
  instr_alarm_ring(&host_alarm);
}

static bool set_timer(int64_t delay_ns) {
  struct itimerval once = {{0, 0}, {delay_ns / NS_PER_S, delay_ns % NS_PER_S / NS_PER_US | 1}};
  request_count++;
  return setitimer(ITIMER_REAL, &once, NULL) == 0;
}

static int64_t time_call(int64_t ns) {
  int64_t start = instr_work_read(&work, &before);
  if (ns) spin_ns(ns);
  return instr_work_read(&work, &after) - start;
}

static int empty_call_count;
static const int64_t host_ns = 20 * NS_PER_US;
static void run_empty_call(void) {
  static instr_site sites[2];
  empty_call_count++;
  instr_work_read(&work, &sites[0]);
  spin_ns(host_ns);
  instr_work_read(&work, &sites[1]);
  spin_ns(host_ns);
}

int main(void) {
  int64_t start = read_os_clock_ns();
  set_alarm(handle_signal, 0);
  host_alarm = (instr_alarm){.set = set_timer, .period_ns = NS_PER_MS};
  CHECK(instr_work_start(&work, &host_alarm) == 0);
  while (request_count < 20) {
    for (int i = 0; i < 1000; i++) CHECK(time_call(0) >= 0);
    if (is_under_runner() && read_os_clock_ns() > start + 4 * NS_PER_S)
      skip("too slow here for a clock to sample");
    CHECK(read_os_clock_ns() < start + 120 * NS_PER_S);
  }
  int64_t stall_start = read_os_clock_ns(), stall = time_call(200 * NS_PER_MS);
  /* An emulator delivers signals late, so the sample can be from before the call. */
  CHECK_BETWEEN(stall, 160 * NS_PER_MS,
                read_os_clock_ns() - (is_under_runner() ? start : stall_start) + 4 * NS_PER_MS);
  int64_t last = instr_work_stop(&work);
  instr_work_totals totals = instr_work_get_totals(&work);
  CHECK(totals.sampled_ns > 0 && time_call(NS_PER_MS) == 0 && instr_work_stop(&work) == last);
  CHECK_BETWEEN(totals.elapsed_ns, 200 * NS_PER_MS, read_os_clock_ns() - start);

  /* With no alarm it requests no timer, and its readings and overhead add up to the real time. */
  int previous_request_count = request_count;
  CHECK(instr_work_start(&work, NULL) == 0);
  for (int i = 0; i < 200000; i++) time_call(0);
  int64_t work_ns = instr_work_stop(&work) - last;
  instr_work_totals later = instr_work_get_totals(&work);
  CHECK(request_count == previous_request_count && later.sampled_ns == totals.sampled_ns &&
        later.overhead_ns > totals.overhead_ns);
  CHECK(work_ns + later.overhead_ns - totals.overhead_ns == later.elapsed_ns - totals.elapsed_ns);

  /* A host whose own code takes 20 us of each step. All but the other 20 us is overhead. */
  instr_work_set_empty_call(&work, run_empty_call);
  CHECK(instr_work_start(&work, NULL) == 0 && empty_call_count > 0);
  int64_t min_ns = INT64_MAX;
  for (int i = 0; i < 2000; i++) {
    int64_t ns = time_call(2 * host_ns);
    if (ns < min_ns) min_ns = ns;
  }
  instr_work_stop(&work);
  if (!is_under_runner()) CHECK_BETWEEN(min_ns, 0, host_ns * 3 / 2);

  /* Two standard deviations of 500 samples, plus three periods. */
  CHECK_BETWEEN(instr_work_error_ns(NS_PER_S, NS_PER_MS), 94 * NS_PER_MS, 96 * NS_PER_MS);
}
