#!/bin/sh
. c-tests/support/script.sh

echo 'int marked(void) { return 0; }' >"$work/marked.c"
${CC:-cc} -fcf-protection=full -c -o "$work/marked.o" "$work/marked.c" || skip "needs a compiler for x86's shadow stack"
readelf -n "$work/marked.o" | grep SHSTK || skip "needs an ELF target"
# With no C runtime, whose objects may lack the mark.
${CC:-cc} -nostdlib -r -o "$work/linked.o" "$work/marked.o" -Wl,--whole-archive "$archive"
readelf -n "$work/linked.o" | grep 'x86 feature: SHSTK$'
