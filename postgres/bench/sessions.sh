# shellcheck shell=bash disable=SC2154,SC2034
# The servers' data, and one open session for each case. Needs server.sh and builds.sh.

declare -A to_session=() from_session=()
declare -A label=([stock]=stock [stock19]='stock 19' [module19]='module on 19' [exact19]='module on 19, exact'
  [system]='drop-in, system' [auto]=drop-in [coarse]='drop-in, coarse' [module]=module [exact]='module, exact' [sampled]='module, sampled')
# The sessions on PostgreSQL 19, if there is one.
read -ra on_19 <<<"${SERVER_19:+stock19 module19 exact19}"

record_measurement() { printf '%s\t%s\t%s\t%s\n' "$1" "$2" "$3" "${4:-}" >>"$work/measurements"; }

# Sessions stay open, so that no run pays for mapping the buffers. `run_in_session` sets $result.
open_session() {
  local input output
  mkfifo "$work/$1.in" "$work/$1.out"
  PGHOST=$work/$2 "$builds/stock/bin/psql" -XqAt -v ON_ERROR_STOP=1 <"$work/$1.in" >"$work/$1.out" &
  exec {input}>"$work/$1.in" {output}<"$work/$1.out"
  to_session[$1]=$input from_session[$1]=$output
  run_in_session "$1" "${3:-} SET client_min_messages = warning; SELECT count(*) FROM lotsarows; SELECT count(*) FROM pgbench_accounts"
}

run_in_session() {
  local line
  printf '%s;\n\\echo end_of_result\n' "$2" >&"${to_session[$1]}"
  result=
  while read -r line <&"${from_session[$1]}"; do
    [ "$line" != end_of_result ] || return 0
    result+=$line$'\n'
  done
  fail "The session $1 ended."
}

# time_ms SESSION STATEMENT: by the wall clock outside the server, which is independent of the timing under test.
time_ms() {
  local start=${EPOCHREALTIME/./} us
  run_in_session "$1" "$2"
  us=$((${EPOCHREALTIME/./} - start))
  printf -v ms '%d.%03d' $((us / 1000)) $((us % 1000))
}

# load_data SERVER BINDIR
load_data() {
  create_server "$1" "$2" 'shared_buffers = 1GB' 'autovacuum = off' 'jit = off' \
    'max_parallel_workers_per_gather = 0' 'work_mem = 256MB' 'max_wal_size = 200MB'
  start_server "$1"
  sql -c 'CREATE TABLE lotsarows AS SELECT generate_series(1, 10000000) AS id' \
    -c 'CREATE TABLE facts AS SELECT id, (id::bigint * 7919 % 100003)::int AS key FROM generate_series(1, 2000000) id' \
    -c 'CREATE TABLE keys AS SELECT generate_series(1, 10000) * 10 AS key' \
    -c "CREATE TABLE shops AS SELECT shop, 'region ' || shop % 12 AS region FROM generate_series(0, 499) shop" \
    -c 'CREATE TABLE sales AS SELECT key % 500 AS shop, key * 0.01 AS amount, id % 9 * 0.01 AS discount FROM facts LIMIT 150000' \
    -c 'CREATE DATABASE scale50'
  "$bindir/pgbench" -iq -s 20 2>/dev/null
  "$bindir/pgbench" -iq -s 50 scale50 2>/dev/null
  sql -c 'VACUUM (FREEZE, ANALYZE)'
  stop_server "$1"
}

# clone_server NAME BUILD [OPTIONS]
clone_server() {
  cp -a "$work/template" "$work/$1"
  server_bindirs[$1]=$builds/$2/bin
  start_server "$1" "-k $work/$1 ${3:-}"
}

load_module() { echo "LOAD '$work/module${2:-}/pg_instrtime'; SET pg_instrtime.node_timing = $1;"; }

# With 2 GB of buffers, a sequential scan keeps each of these tables whole in them.
start_sessions() {
  local name
  [ ${#to_session[@]} = 0 ] || return 0
  for name in stock coarse; do clone_server $name $name '-c shared_buffers=2GB'; done
  clone_server auto drop-in '-c shared_buffers=2GB'
  INSTR_TIME_SOURCE=system clone_server system drop-in '-c shared_buffers=2GB'
  for name in stock coarse auto system; do open_session $name $name; done
  for name in exact sampled; do open_session $name stock "$(load_module $name)"; done
  open_session module stock "$(load_module auto)"
  [ -n "${SERVER_19:-}" ] || return 0
  load_data nineteen "$SERVER_19/bin"
  start_server nineteen '-c shared_buffers=2GB'
  open_session stock19 nineteen
  open_session module19 nineteen "$(load_module auto 19)"
  open_session exact19 nineteen "$(load_module exact 19)"
}
