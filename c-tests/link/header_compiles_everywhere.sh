#!/bin/sh
. c-tests/support/script.sh
require_commands gcc g++ clang clang++

# The names that PostgreSQL's own header takes, in its shape on 15.
cat >"$work/stock.h" <<'C'
#define INSTR_TIME_H
typedef struct { long seconds, nanoseconds; } instr_time;
#define INSTR_TIME_SET_CURRENT(t) ((t).seconds = 1)
#define NS_PER_S 1000000000L
C
for CC in 'gcc -std=c99' 'gcc -std=gnu11' 'clang -std=c99' 'clang -std=gnu11' \
  'g++ -x c++ -std=c++11 -Wold-style-cast' 'clang++ -x c++ -std=c++11 -Wold-style-cast'; do
  compile -pedantic -Wshadow -Wundef -Wcast-qual -Wconversion -Wsign-conversion -c -o "$work/use.o" c-tests/support/every_macro.c
  compile -pedantic -DAFTER_STOCK -include "$work/stock.h" -c -o "$work/use.o" c-tests/support/every_macro.c
done

if grep -hE '^ *# *define' include/* | grep -viE 'define +instr(_|time_)'; then fail "these macros lack our prefix"; fi
