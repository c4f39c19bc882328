#!/bin/sh
. c-tests/support/script.sh

size=$(wc -c <"$archive")
[ "$size" -le 294912 ] || fail "the archive has $size bytes"

if readelf -h "$archive" >/dev/null 2>&1; then
  # nm's LTO plugin misreads Rust objects.
  readelf -sW "$archive" >"$work/table"
  awk '$5 ~ /GLOBAL|WEAK/ && $7 != "UND" { print $8 }' "$work/table" >"$work/exported"
  awk '$5 ~ /GLOBAL|WEAK/ && $7 == "UND" { print $8 }' "$work/table" >"$work/needed"
  if readelf -SW "$archive" | grep -E 'init_array|ctors|llvmbc'; then fail "it has a constructor or bitcode"; fi
else
  require_commands llvm-nm
  llvm-nm "$archive" >"$work/table"
  llvm-nm -gUj "$archive" | sed -E '/:$|^$|^(__real|__xmm|@feat)/d; s/^_instr/instr/' >"$work/exported"
  llvm-nm -uj "$archive" | sed -E '/:$|^$/d' >"$work/needed"
fi

grep -qx instr_time_now "$work/exported" || fail "the symbol table lacks instr_time_now"
if grep -v '^instr_' "$work/exported"; then fail "the archive exports these symbols"; fi
if grep -iE 'panic|unwind|personality|_fail' "$work/table"; then fail "the archive has a panic path"; fi

# The permitted imports: no allocator, no output, no abort.
clock='clock_gettime|clock_getres|getenv|syscall|errno_location|errno|error'
recording='pthread_(self|atfork|key_create|key_delete|[gs]etspecific|setcancelstate)|sched_getcpu|mmap|munmap|atexit|usleep(.UNIX2003)?'
compiler='strlen|mem(cpy|move|set|cmp)|bcmp|bzero|u?(div|mod)di3|aarch64_[a-z0-9_]+|GLOBAL_OFFSET_TABLE_'
if grep -vE "^_*($clock|$recording|$compiler)[0-9]*\$|^__imp_" "$work/needed"; then fail "the archive imports these symbols"; fi
