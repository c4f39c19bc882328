# shellcheck shell=bash disable=SC2154
# Sections on EXPLAIN ANALYZE: what it costs, and how it attributes time.

# measure_over_plain SESSION PREFIX QUERY: sets $ratio. Both run in one session, whose memory layout counts.
measure_over_plain() {
  local plain
  time_ms "$1" "$3" && plain=$ms
  time_ms "$1" "$2 $3"
  ratio=$(awk "BEGIN { print $ms / $plain }") ms=$plain
}

compare_explain() {
  local name
  for _ in $(seq "$rounds"); do
    for name in stock system auto coarse module exact "${on_19[@]}"; do
      measure_over_plain "$name" 'EXPLAIN (ANALYZE, BUFFERS)' "$2"
      record_measurement "$1, EXPLAIN ANALYZE over the plain query" "${label[$name]}" "$ratio" stock
      record_measurement "$1, the top node's time over the plain query's" "${label[$name]}" \
        "$(awk -v plain="$ms" 'sub(/.*actual time=[0-9.]*\.\./, "") { print $1 / plain; exit }' <<<"$result")"
    done
    record_measurement 'plain query, ms' "$1" "$ms"
  done
}

section_explain() {
  start_sessions
  compare_explain lotsarows 'SELECT count(*) FROM lotsarows'
  compare_explain join 'SELECT count(*) FROM facts JOIN keys USING (key)'
  compare_explain union 'SELECT count(*) FROM (SELECT FROM facts UNION ALL SELECT FROM facts) both_halves'
}

# measure_perf_share FUNCTION QUERY: of the plain query's samples inside that function, the percentage in a scan.
# A scan may leave only SeqNext on the stack, by a tail call.
measure_perf_share() {
  local recorder
  run_in_session stock 'SELECT pg_backend_pid()'
  perf record -q -e cpu-clock -c 1000000 --call-graph dwarf,4096 -o "$work/perf.data" -p "${result%$'\n'}" &
  recorder=$!
  sleep 1
  for _ in {1..10}; do run_in_session stock "$2"; done
  kill -INT $recorder
  wait $recorder || true
  share=$(perf script -i "$work/perf.data" -F ip,sym --no-inline | awk -v inside="$1" '
    BEGIN { RS = "" } $0 ~ inside { all++; scan += /ExecSeqScan|SeqNext/ } END { print 100 * scan / all }')
}

# compare_attribution TITLE NODE FUNCTION QUERY: the last node's share of NODE, whose code is FUNCTION.
compare_attribution() {
  local name share title="the scan's share of $1, %"
  if command -v perf >/dev/null; then
    measure_perf_share "$3" "$4"
    record_measurement "$title" 'perf, on the plain query' "$share"
  else
    echo "No reference: it needs perf." >&2
  fi
  for _ in $(seq "$rounds"); do
    for name in "${session_names[@]}"; do
      run_in_session "$name" "EXPLAIN (ANALYZE, BUFFERS OFF) $4"
      record_measurement "$title" "${label[$name]}" "$(awk -v node="$2  " '{ is_node = index($0, node) }
        sub(/.*actual time=[0-9.]*\.\./, "") { scan = $1; if (is_node) whole = $1 } END { print 100 * scan / whole }' <<<"$result")"
    done
  done
}

section_attribution() {
  local name session_names=(stock module exact "${on_19[@]}")
  start_sessions
  for name in "${session_names[@]}"; do run_in_session "$name" 'SET enable_mergejoin = off; SET enable_nestloop = off'; done
  compare_attribution 'a Hash that misses the cache' Hash MultiExecHash 'SELECT * FROM facts a JOIN facts b USING (id) LIMIT 1'
  compare_attribution 'a count over a Limit' Aggregate ExecAgg 'SELECT count(*) FROM (SELECT FROM lotsarows LIMIT 10000000) limited'
  compare_attribution 'four aggregates' Aggregate ExecAgg 'SELECT sum(2 * id + 1), min(id), max(id), avg(id) FROM lotsarows'
  compare_attribution 'a filtered count' Aggregate ExecAgg 'SELECT count(*) FROM lotsarows WHERE id % 7 <> 0 AND id % 11 <> 0'
  for name in "${session_names[@]}"; do run_in_session "$name" 'RESET enable_mergejoin; RESET enable_nestloop'; done
}
