# shellcheck shell=bash disable=SC2154
# Sections on auto_explain left on, with log_analyze, log_timing and log_buffers, logging nothing.
# They run on SERVER_19 if that is set.

report='SELECT region, count(*), sum(amount * (1 - discount)), avg(amount) FROM sales JOIN shops USING (shop) GROUP BY 1 ORDER BY 1'
declare -A mode_label=([plain]='no auto_explain' [off]=stock [auto]=module [tracked]='module, with plans tracked and logged')

start_always_on() {
  [ ! -d "$work/always-on" ] || return 0
  local options="-c auto_explain.log_analyze=on -c auto_explain.log_buffers=on -c auto_explain.log_nested_statements=on
    -c shared_preload_libraries=auto_explain,$work/module${SERVER_19:+19}/pg_instrtime"
  if [ -n "${SERVER_19:-}" ]; then
    load_data always-on "$SERVER_19/bin"
    start_server always-on "${options//$'\n'/}"
  else
    clone_server always-on stock "${options//$'\n'/}"
  fi
  open_session always-on always-on
}

# format_settings MODE FORMAT
format_settings() {
  local threshold=3600000 timing=${1/plain/off} track_plans=off log_after=-1
  [ "$1" != plain ] || threshold=-1
  [ "$1" != tracked ] || timing=auto track_plans=on log_after=10000
  # shellcheck disable=SC2059 # The format is the argument.
  printf -- "$2" auto_explain.log_min_duration $threshold pg_instrtime.node_timing "$timing" \
    pg_instrtime.track_plans $track_plans pg_instrtime.log_unfinished_after $log_after
}

list_modes_in_random_order() { shuf -e plain off auto tracked; }

# compare_modes TITLE DIVISOR STATEMENT: many short rounds, since the machine's speed changes within a second.
compare_modes() {
  local mode
  for _ in $(seq $((10 * rounds))); do
    for mode in $(list_modes_in_random_order); do
      run_in_session always-on "$(format_settings "$mode" 'SET %s = %s; ')"
      time_ms always-on "$3"
      record_measurement "$1" "${mode_label[$mode]}" "$(awk "BEGIN { print $ms / ($2) }")" 'no auto_explain;stock'
    done
  done
}

# compare_loop TITLE COUNT QUERY: runs it COUNT times in PL/pgSQL, with the variable i.
compare_loop() {
  compare_modes "$1, µs" "$2 / 1000" "DO \$\$ BEGIN FOR i IN 1..$2 LOOP PERFORM $3; END LOOP; END \$\$"
}

section_statements() {
  local rows lookup='FROM pgbench_accounts WHERE aid = i'
  start_always_on
  compare_modes 'a report, ms' 1 "$report"
  for rows in 200 1000 5000; do
    compare_loop "a statement of $rows rows" $((60000 / rows)) \
      "sum(abalance) FROM pgbench_accounts WHERE aid BETWEEN i * 50 AND i * 50 + $rows"
  done
  compare_modes 'a fetch of 1,000 rows from a cursor, µs' 0.1 'DO $$ DECLARE c CURSOR FOR SELECT abalance FROM pgbench_accounts
    WHERE aid < 100000; BEGIN OPEN c; FOR i IN 1..100 LOOP MOVE 1000 IN c; END LOOP; CLOSE c; END $$'
  compare_loop 'a three-way primary key join' 800 'FROM pgbench_accounts a JOIN pgbench_accounts b ON b.aid = a.aid + 1
    JOIN pgbench_accounts c ON c.aid = b.aid + 1 WHERE a.aid = i'
  compare_loop 'a statement of one row' 2000 "$lookup"
  run_in_session always-on "BEGIN; DO \$\$ DECLARE c refcursor; BEGIN FOR i IN 1..20000 LOOP
    c := NULL; OPEN c FOR SELECT FROM generate_series(1, 2); MOVE c; END LOOP; END \$\$"
  compare_loop 'the same with 20,000 open cursors' 2000 "$lookup"
  run_in_session always-on COMMIT
}

# compare_pgbench TITLE COMMAND...
compare_pgbench() {
  local mode tps
  for _ in $(seq "$rounds"); do
    for mode in $(list_modes_in_random_order); do
      tps=$(PGHOST=$work/always-on PGOPTIONS=$(format_settings "$mode" '-c %s=%s ') "${@:2}" | sed -n 's/^tps = \([0-9.]*\).*/\1/p')
      record_measurement "$1, µs a transaction" "${mode_label[$mode]}" "$(awk "BEGIN { print 1e6 / $tps }")" 'no auto_explain;stock'
    done
  done
}

section_clients() {
  local pgbench=("$builds/stock/bin/pgbench" -n -M prepared)
  start_always_on
  echo "$report" >"$work/report.sql"
  compare_pgbench 'pgbench, read-only, 4 clients' "${pgbench[@]}" -S -c 4 -t 5000
  compare_pgbench 'the report, 50 clients' "${pgbench[@]}" -f "$work/report.sql" -c 50 -t 2
}

# TPCH names a directory with two programs: `load SCALE`, and `write-queries SCALE DIRECTORY`.
section_tpch() {
  local mode file query logs scale=${TPCH_SCALE:-1}
  [ -n "${TPCH:-}" ] || { echo "No TPC-H: set TPCH." >&2 && return; }
  start_always_on
  "$TPCH/write-queries" "$scale" "$work/queries"
  PGHOST=$work/always-on "$TPCH/load" "$scale" >&2
  for _ in $(seq "$rounds"); do
    declare -A logs=()
    for file in "$work"/queries/*.sql; do
      # The shell would be slow to read the rows.
      query=$(sed 's/;$//' "$file")$'\n\\g /dev/null\n'
      # Or the first mode would warm the caches for the others.
      run_in_session always-on "$query"
      for mode in $(list_modes_in_random_order); do
        run_in_session always-on "$(format_settings "$mode" 'SET %s = %s; ')"
        time_ms always-on "$query"
        logs[$mode]+=" + log($ms)"
      done
    done
    for mode in plain off auto tracked; do
      record_measurement 'TPC-H, geometric mean, ms' "${mode_label[$mode]}" "$(awk "BEGIN { print exp((0 ${logs[$mode]}) / 22) }")" 'no auto_explain;stock'
    done
  done
}
