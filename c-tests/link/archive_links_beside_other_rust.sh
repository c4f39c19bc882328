#!/bin/sh
. c-tests/support/script.sh
require_commands rustc
require_elf

echo '#[no_mangle] pub extern "C" fn other() -> usize { format!("{}", 42).len() }' >"$work/other.rs"
rustc -O --edition 2021 --crate-type staticlib -o "$work/libother.a" "$work/other.rs"
cat >"$work/main.c" <<'C'
#include <instr_time.h>
size_t other(void);
int main(void) { return !(other() == 2 && instr_time_now() > 0); }
C
compile -o "$work/first" "$work/main.c" "$archive" "$work/libother.a" -pthread -ldl -lm
compile -o "$work/last" "$work/main.c" "$work/libother.a" "$archive" -pthread -ldl -lm
"$work/first"
"$work/last"
