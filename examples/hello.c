#include <instr_time.h>
#include <stdio.h>

int main(void) {
  instr_time start, elapsed;
  instr_time_info info;
  INSTR_TIME_SET_CURRENT(start);
  for (volatile int i = 0; i < 1000000; i++) {
  }
  INSTR_TIME_SET_CURRENT(elapsed);
  INSTR_TIME_SUBTRACT(elapsed, start);
  instr_time_get_info(&info);
  printf("%.3f ms, on %s: %s\n", INSTR_TIME_GET_MILLISEC(elapsed), info.effective_name,
         info.reason_text);
}
