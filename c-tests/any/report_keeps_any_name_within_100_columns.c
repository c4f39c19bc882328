#include "profiles.h"

#define LONG_NAME "a_name_that_is_far_longer_than_the_column_for_names"
#define NEST(name, body) \
  {                      \
    INSTR_SCOPE(name);   \
    spin_ns(NS_PER_US);  \
    body                 \
  }

static void check_line_widths(const char *text) {
  for (const char *end; (end = strchr(text, '\n')); text = end + 1)
    CHECK_BETWEEN(end - text, 1, 100);
}

int main(void) {
  char truncated[64];
  instr_record_start();
  NEST("",
       NEST("a;b",
            NEST("line\nbreak\xff",
                 NEST("pass 1",
                      NEST("#",
                           NEST("f",
                                NEST("g",
                                     NEST("h", NEST("i", NEST("deep",
                                                              NEST(LONG_NAME,
                                                                   NEST(LONG_NAME LONG_NAME
                                                                            LONG_NAME, ))))))))))))
  instr_record_stop();

  check_line_widths(format_report(INSTR_REPORT_FLAT));
  const char *tree = format_report(INSTR_REPORT_TREE);
  check_line_widths(tree);
  CHECK(strstr(tree, "\n(none) ") && strstr(tree, " a;b ") &&
        strstr(tree, " line\\x0abreak\\xff ") && strstr(tree, " [9] deep ") &&
        strstr(tree, " " LONG_NAME "\n"));
  CHECK(get_own_ns("\"\";a\\x3bb;line\\x0abreak\\xff;\"pass 1\";\"#\"") > 0);

  const char *flat = format_report(INSTR_REPORT_FLAT);
  int length = (int) strlen(flat);
  CHECK(instr_report_format(NULL, 0, INSTR_REPORT_FLAT) == length);
  memset(truncated, '#', sizeof truncated);
  CHECK(instr_report_format(truncated, 20, INSTR_REPORT_FLAT) == length &&
        memcmp(truncated, flat, 19) == 0 && truncated[19] == '\0' && truncated[20] == '#');
  CHECK(instr_report_format(NULL, 1, INSTR_REPORT_TREE) == -1 &&
        instr_report_format(truncated, sizeof truncated, 3) == -1 && truncated[19] == '\0');
}
