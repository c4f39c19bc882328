#!/bin/sh
# With --gc-sections, a program that only reads the clock links none of the profiler.
. c-tests/support/script.sh
require_commands strip
[ "$(uname -sm)" = 'Linux x86_64' ] || skip "the limit is for x86-64 Linux"

printf '#include <instr_time.h>\nint main(void) { return instr_time_now() < 0; }\n' >"$work/clock.c"
${CC:-cc} -O2 -Iinclude -Wl,--gc-sections -o "$work/clock" "$work/clock.c" "$archive"
"$work/clock"
strip "$work/clock"
size=$(wc -c <"$work/clock")
[ "$size" -lt 32000 ] || fail "a clock-only program has $size bytes"
