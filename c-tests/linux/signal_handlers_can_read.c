#include "fake_os_clock.h"

static volatile sig_atomic_t signal_count;

static void read_in_handler(int number) {
  (void) number;
  read_in_order();
  signal_count++;
}

/* The library calls the OS clock during recalibration, so this signal interrupts that. */
static int64_t raise_signal(int64_t ns) {
  static volatile bool is_in_handler;
  if (!is_in_handler && os_clock_call_count % 5 == 0) {
    is_in_handler = true;
    raise(SIGALRM);
    is_in_handler = false;
  }
  return ns;
}

int main(void) {
  set_alarm(read_in_handler, 0);
  raise(SIGALRM);
  CHECK(signal_count == 1);

  require_counter();
  transform_time = raise_signal;
  while (signal_count < 100) read_in_order();
  transform_time = NULL;

  set_alarm(read_in_handler, is_under_runner() ? 2000 : 50);
  while (signal_count < (is_under_runner() ? 200 : 5000)) read_in_order();
  set_alarm(read_in_handler, 0);
  CHECK_CLOCK_OFFSET();
  check_fast_path();
}
