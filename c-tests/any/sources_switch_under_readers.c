#include "check.h"

int main(void) {
  reader_group group;
  int source_count = get_info().has_counter ? 3 : 2;
  start_readers(&group, 3);
  for (int i = 0; i < (is_under_runner() ? 12 : 200); i++) {
    CHECK(instr_time_set_source(i % source_count) == 0);
    CHECK((int) get_info().requested == i % source_count);
    read_in_order();
    CHECK_CLOCK_OFFSET();
    if (i % 16 == 0) CHECK(instr_time_init() == 0);
  }
  stop_readers(&group);
}
