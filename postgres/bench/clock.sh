# shellcheck shell=bash disable=SC2154
# Sections on what the choice of clock changes beyond EXPLAIN's cost.

section_coarse() {
  local name rows query plain top scan
  start_sessions
  for rows in 20000 10000000; do
    query="SELECT count(*) FROM (SELECT FROM lotsarows LIMIT $rows) some_rows"
    for _ in $(seq $((rounds * 2 + 1))); do
      for name in auto coarse sampled; do
        time_ms $name "$query" && plain=$ms
        run_in_session $name "EXPLAIN (ANALYZE, BUFFERS OFF) $query"
        read -r top scan < <(awk 'sub(/.*actual time=[0-9.]*\.\./, "") { if (top == "") top = $1; scan = $1 } END { print top, scan }' <<<"$result")
        record_measurement "$rows rows: the top node over the plain query" "${label[$name]}" "$(awk "BEGIN { print $top / $plain }")"
        record_measurement "$rows rows: the scan over the plain query" "${label[$name]}" "$(awk "BEGIN { print $scan / $plain }")"
      done
    done
  done
}

section_sort() {
  local name setting settings=(off on 'off again')
  start_sessions
  for _ in $(seq $((rounds * 2 + 1))); do
    for name in stock auto; do
      for setting in "${settings[@]}"; do
        run_in_session $name "SET work_mem = '64kB'; SET track_io_timing = ${setting% again}"
        time_ms $name 'SELECT * FROM facts ORDER BY key OFFSET 2000000'
        record_measurement "external sort, ${label[$name]}, ms" "track_io_timing $setting" "$ms" 'track_io_timing off'
      done
      run_in_session $name 'RESET work_mem; RESET track_io_timing'
    done
  done
}

compare_plans() {
  local sequential query="$3 SELECT count(*) FROM pgbench_accounts"
  run_in_session "$1" 'SET enable_seqscan = on; SET enable_indexonlyscan = off'
  time_ms "$1" "$query" && sequential=$ms
  run_in_session "$1" 'SET enable_seqscan = off; RESET enable_indexonlyscan'
  time_ms "$1" "$query"
  run_in_session "$1" 'RESET enable_seqscan'
  record_measurement 'sequential ÷ index-only' "$2" "$(awk "BEGIN { print $sequential / $ms }")" 'stock, plain'
}

section_plans() {
  local name
  start_sessions
  for _ in $(seq "$rounds"); do
    compare_plans stock 'stock, plain' ''
    for name in stock system auto exact coarse sampled "${on_19[@]}"; do
      compare_plans "$name" "${label[$name]}" 'EXPLAIN (ANALYZE, BUFFERS OFF)'
    done
  done
}

# The client and the servers share one CPU: waking an idle one is the noisiest part of a transaction.
section_io() {
  local name setting tps cpu=$((jobs - 1)) small='-c shared_buffers=32MB' settings=(off on 'off again')
  local servers=(stock-32MB drop-in-32MB stock-slow-clock drop-in-slow-clock)
  for name in stock drop-in; do
    clone_server $name-32MB $name "$small"
    LD_PRELOAD=$work/slow_clock.so clone_server $name-slow-clock $name "$small"
  done
  for name in "${servers[@]}"; do taskset -pc $cpu "$(head -n 1 "$work/$name/data/postmaster.pid")" >/dev/null; done
  for _ in $(seq "$rounds"); do
    for name in "${servers[@]}"; do
      for setting in "${settings[@]}"; do
        tps=$(PGHOST=$work/$name PGOPTIONS="-c track_io_timing=${setting% again}" taskset -c $cpu \
          "$builds/stock/bin/pgbench" -nS -M prepared -t 20000 scale50 | sed -n 's/^tps = \([0-9.]*\).*/\1/p')
        record_measurement "pgbench, $name, µs a transaction" "track_io_timing $setting" \
          "$(awk "BEGIN { print 1e6 / $tps }")" 'track_io_timing off'
      done
    done
  done
}
