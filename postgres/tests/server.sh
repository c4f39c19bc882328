# shellcheck shell=bash
# A scratch directory and private servers in it, for the PostgreSQL tests and benchmarks.
# Servers listen only on a socket in that directory, and are stopped on exit.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
# shellcheck source=scripts/runner.sh
. "$root/scripts/runner.sh"
create_work_directory
# shellcheck disable=SC2034 # For the scripts that include this one.
jobs=$(getconf _NPROCESSORS_ONLN)
declare -A server_bindirs=()

# PostgreSQL will not run as root.
as_server_user=()
chmod 755 "$work"
if [ "$(id -u)" = 0 ]; then as_server_user=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups); fi
unset "${!PG@}" INSTR_TIME_SOURCE MAKEFLAGS MAKELEVEL
export PGUSER=postgres PGDATABASE=postgres LC_ALL=C

unprivileged() { HOME=$work "${as_server_user[@]}" "$@"; }
give_to_server_user() { [ "$(id -u)" != 0 ] || chown -R nobody "$@"; }

require_source_tree() {
  [ -f "$1/src/include/portability/instr_time.h" ] || fail "PG_SRC must name a PostgreSQL source tree, not '$1'."
}

# copy_stock_tree SOURCE_TREE DIRECTORY: the user's tree is never changed.
copy_stock_tree() {
  cp -Rp "$1/." "$2"
  "$root/postgres/drop-in" --undo "$2" >/dev/null
  [ ! -f "$2/config.status" ] || make -s -C "$2" distclean
}

# create_server NAME BINDIR [SETTING...]
create_server() {
  mkdir "$work/$1"
  give_to_server_user "$work/$1"
  (cd / && unprivileged "$2/initdb" -U postgres -A trust -E UTF8 --no-sync "$work/$1/data" >/dev/null)
  printf '%s\n' "listen_addresses = ''" "unix_socket_directories = '$work/$1'" 'fsync = off' "${@:3}" \
    >>"$work/$1/data/postgresql.conf"
  server_bindirs[$1]=$2
}

pg_control() { (cd / && unprivileged "${server_bindirs[$1]}/pg_ctl" -s -w -t 120 -D "$work/$1/data" "${@:2}"); }

# start_server NAME [OPTIONS]: also points the client programs at it.
start_server() {
  pg_control "$1" -l "$work/$1/log" -o "${2:-}" start || { tail "$work/$1/log" >&2 && return 1; }
  export PGHOST=$work/$1
  bindir=${server_bindirs[$1]}
}

stop_server() { [ ! -f "$work/$1/data/postmaster.pid" ] || pg_control "$1" -m fast stop; }

sql() { "$bindir/psql" -XqAt -v ON_ERROR_STOP=1 "$@"; }

# make_module DIRECTORY PG_CONFIG [TARGET...]: builds outside the checkout, with warnings as errors.
make_module() {
  make -s -C "$1" -f "$root/postgres/module/Makefile" VPATH="$root/postgres/module" PG_CONFIG="$2" CC="${CC:-cc}" \
    COPT='-Wall -Wextra -Wno-unused-parameter -Wno-sign-compare -Werror' "${@:3}"
}

clean_up() {
  for name in "${!server_bindirs[@]}"; do stop_server "$name" || true; done
  remove_work_directory
}
trap clean_up EXIT
