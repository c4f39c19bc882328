# shellcheck shell=bash disable=SC2154
# Builds the servers to compare under $builds: stock, drop-in and coarse. Needs server.sh.

# A variant starts from the stock build. The type is the same, so only users of the macros change.
rebuild_as() {
  (cd "$work/tree" && grep -rl INSTR_TIME_ src contrib --include='*.c' | xargs touch)
  make -s -j"$jobs" -C "$work/tree" install prefix="$builds/$1" >/dev/null
  make -s -C "$work/tree/contrib/auto_explain" install prefix="$builds/$1" >/dev/null
}

build_servers() {
  local header=$work/tree/src/include/portability/instr_time.h
  echo "Building PostgreSQL three ways, which takes a few minutes." >&2
  copy_stock_tree "$1" "$work/tree"
  grep -q INSTR_TIME_GET_NANOSEC "$header" || fail "The benchmark needs PostgreSQL 16 or later."
  (cd "$work/tree" && ./configure -q --prefix="$builds/stock" --without-icu --without-readline --without-zlib)
  make -s -j"$jobs" -C "$work/tree"
  rebuild_as stock

  "$root/postgres/drop-in" "$work/tree" >&2
  rebuild_as drop-in
  sed -i '1i #define USE_CLOCK_MONOTONIC_COARSE' "$work/tree/src/backend/executor/execProcnode.c"
  rebuild_as coarse
  rm -r "$work/tree"
}

build_helpers() {
  mkdir "$work/module"
  make_module "$work/module" "$builds/stock/bin/pg_config" >&2
  [ -z "${SERVER_19:-}" ] || { mkdir "$work/module19" && make_module "$work/module19" "$SERVER_19/bin/pg_config" >&2; }
  "${CC:-cc}" -O2 -shared -fPIC -o "$work/slow_clock.so" "$root/postgres/bench/slow_clock.c"
}
