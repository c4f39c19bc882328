#include "profiles.h"

#include <setjmp.h>

enum { ERROR_COUNT = 200000 };
static jmp_buf error_handler;

static void raise_error(int depth) {
  INSTR_SCOPE("parse");
  if (depth > 0) raise_error(depth - 1);
  if (depth >= 0) longjmp(error_handler, 1);
}

static void handle_request(int depth) {
  INSTR_SCOPE("request");
  if (setjmp(error_handler) == 0) raise_error(depth);
}

int main(void) {
  int64_t start_ns = read_os_clock_ns();
  instr_record_start();
  {
    INSTR_SCOPE("server");
    /* Enough for the thread to be sampled, and once deeper than the fast path's stack. */
    for (int i = 0; i < ERROR_COUNT; i++) handle_request(0);
    handle_request(999);
    usleep(100000);
  }
  int64_t elapsed_ns = read_os_clock_ns() - start_ns;
  CHECK(get_call_count("request") == ERROR_COUNT + 1 &&
        get_call_count("parse") == ERROR_COUNT + 1000);
  CHECK_BETWEEN(get_own_ns("server"), 90 * NS_PER_MS, elapsed_ns);
  CHECK(!strstr(format_report(INSTR_REPORT_FOLDED), "parse;"));
}
