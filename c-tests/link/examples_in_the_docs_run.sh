#!/bin/sh
# Each C or C++ block in the docs is a whole program. The Rust blocks are doctests.
. c-tests/support/script.sh

awk -v work="$work" '/^```c(pp)?$/ { file = work "/" ++count "." substr($0, 4); next } /^```/ { file = "" } file { print >file }' \
  README.md docs/*.md
cmp "$work/1.c" examples/hello.c || fail "the README's example is not the one that make run runs"
for example in "$work"/*.c "$work"/*.cpp; do
  case $example in *.cpp) require_commands c++ && CC=c++ ;; esac
  compile -o "$work/example" "$example" "$archive" -pthread
  "$work/example"
done
