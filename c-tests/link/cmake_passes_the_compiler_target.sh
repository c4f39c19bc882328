#!/bin/sh
. c-tests/support/script.sh
require_commands cmake clang cargo

cmake -S . -B "$work/out" -G 'Unix Makefiles' -DCMAKE_C_COMPILER=clang -DCMAKE_C_COMPILER_TARGET=aarch64-linux-gnu \
  -DCMAKE_SYSROOT="$work" -DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY -DINSTRTIME_TARGET=aarch64-unknown-linux-gnu
make -n -C "$work/out" instrtime_build | grep -E "CC=[^\"]*clang +--target=aarch64-linux-gnu --sysroot=$work"
