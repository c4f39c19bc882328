#!/bin/sh
. c-tests/support/script.sh
require_commands c++

for CC in 'c++ -std=c++11' 'c++ -std=c++20' 'clang++ -std=c++11'; do
  command -v "${CC%% *}" >/dev/null || continue
  compile -pedantic -Wconversion -Wsign-conversion -Wold-style-cast -Wshadow -O0 -o "$work/use" \
    c-tests/support/every_class.cpp "$archive" -pthread
  "$work/use"
done
