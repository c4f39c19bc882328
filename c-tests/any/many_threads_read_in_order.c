#include "check.h"

int main(void) {
  reader_group group;
  /* They race for the first read too. */
  start_readers(&group, is_under_runner() ? 4 : 64);
  usleep(200000);
  prefer_counter();
  usleep(300000);
  stop_readers(&group);
  CHECK_CLOCK_OFFSET();
}
