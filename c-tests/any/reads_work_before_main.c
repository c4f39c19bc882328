#include "check.h"

static int64_t constructor_read_ns;

__attribute__((constructor(101))) static void read_before_main(void) {
  for (int i = 0; i < 20000; i++) constructor_read_ns = read_in_order();
}

int main(void) {
  CHECK_BETWEEN(constructor_read_ns, 1, read_in_order());
  CHECK_CLOCK_OFFSET();
}
