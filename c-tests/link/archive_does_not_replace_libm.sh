#!/bin/sh
# Cargo's own archive would supply sqrt and fmod, which set no errno.
. c-tests/support/script.sh
require_elf

cat >"$work/main.c" <<'C'
#include <errno.h>
#include <instr_time.h>
#include <math.h>
int main(int argc, char **argv) {
  (void) argv;
  double remainder = fmod(argc, argc - 1);
  return !(errno == EDOM && isnan(remainder) && sqrt(argc) == 1 && instr_time_now() > 0);
}
C
compile -o "$work/before" "$work/main.c" "$archive" -lm -pthread
compile -o "$work/after" "$work/main.c" -lm "$archive" -pthread
"$work/before"
"$work/after"
