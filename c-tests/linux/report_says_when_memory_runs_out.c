#include "profiles.h"
#include "sandbox.h"

static void *run_without_memory(void *unused) {
#ifdef SYS_mmap2
  const bpf_instruction rules[] = {LOAD_CALL_NUMBER, ON_CALL(SYS_mmap2, FAIL_WITH(ENOMEM)),
                                   OTHERWISE(ALLOW)};
#else
  const bpf_instruction rules[] = {LOAD_CALL_NUMBER, ON_CALL(SYS_mmap, FAIL_WITH(ENOMEM)),
                                   OTHERWISE(ALLOW)};
#endif
  enter_sandbox(rules, COUNT(rules));
  errno = EDOM;
  INSTR_SCOPE("lost");
  CHECK(strstr(format_report(INSTR_REPORT_TREE), "incomplete") && errno == EDOM);
  return unused;
}

int main(void) {
  pthread_t thread;
#ifdef __SANITIZE_ADDRESS__
  skip("the sanitizer needs mmap");
#endif
  instr_record_start();
  INSTR_SCOPE("recorded");
  CHECK(!strstr(format_report(INSTR_REPORT_TREE), "incomplete"));
  CHECK(pthread_create(&thread, NULL, run_without_memory, NULL) == 0 &&
        pthread_join(thread, NULL) == 0);
  CHECK(get_call_count("recorded") == 1 && get_call_count("lost") == 0);
  CHECK(strstr(format_report(INSTR_REPORT_FLAT), "incomplete") &&
        strncmp(format_report(INSTR_REPORT_FOLDED), "# ", 2) == 0);
}
