# shellcheck shell=sh
# What the script tests share. They run from the checkout's root, and exit 77 to be skipped.
set -eu
unset MAKEFLAGS MAKELEVEL
CC=${CC:-cc}
BUILD=${BUILD:-build}
archive=$BUILD/libinstrtime.a
. scripts/runner.sh
create_work_directory

require_elf() {
  require_commands readelf
  readelf -h "$archive" >/dev/null 2>&1 || skip "needs an ELF platform"
}

compile() {
  # shellcheck disable=SC2086 # CC may carry arguments.
  $CC -O2 -Wall -Wextra -Werror -Iinclude "$@"
}
