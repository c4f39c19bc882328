# shellcheck shell=bash disable=SC2154
# Part of check-module: pg_instrtime.log_unfinished_after. Needs waits.sh.

endless='SELECT count(*) FROM facts a, facts b WHERE a.id < b.id'

# run_with_plan_log AGE ARGUMENT...: leaves what reaches the client in $work/client, and the new log lines in $work/logged.
run_with_plan_log() {
  local size
  size=$(wc -c <"$work/main/log")
  sql -c "$serial" -c "SET pg_instrtime.log_unfinished_after = '$1'" "${@:2}" >"$work/client" 2>&1 || true
  tail -c +$((size + 1)) "$work/main/log" | tee "$work/logged"
}

# get_logged_node NAME: its line and the next, as one.
get_logged_node() { grep -A1 -- "$1" "$work/logged" | tail -n 2 | paste -s; }

timeout_logs_plan() {
  run_with_plan_log 1500 -c "SET statement_timeout = 1500" -c "$endless"
  [ "$(cat "$work/client")" = 'ERROR:  canceling statement due to statement timeout' ]
  grep -E 'LOG:  duration: [0-9.]+ ms  plan:$' "$work/logged"
  grep -F "Query Text: $endless" "$work/logged"
  grep 'Status: canceling statement due to statement timeout' "$work/logged"
  get_logged_node 'Aggregate  ' | grep -E 'width=8\) \(actual time=[0-9.]+\.\.[0-9]{3,}\.[0-9]+ rows=0(\.00)? loops=1\)\s+Running: true'
  get_logged_node 'Nested Loop  ' | grep -E 'rows=[0-9]{4,}(\.00)? loops=1'
  grep 'Buffers: shared hit=[1-9]' "$work/logged"
  run_pgbadger | grep -iE '^1\) .* - select count\(\*\) from facts a, facts b where a.id < b.id;?$'
}

blocked_node_is_marked() {
  hold_lock 'SELECT FROM kinds WHERE kind = 7 FOR UPDATE'
  run_with_plan_log 100 -c 'SET lock_timeout = 400' -c 'SELECT FROM kinds FOR UPDATE'
  get_logged_node 'LockRows  ' | grep -E '\.\.(39[0-9]|[4-9][0-9]{2}|[0-9]{4,})\.[0-9]+ rows=7(\.00)? loops=1\)\s+Running: true'
  if get_logged_node 'Seq Scan' | grep Running; then false; fi
  release_lock
}

# expect_final_plan STATUS: the log has exactly one final plan, with that status.
expect_final_plan() {
  [ "$(grep -cE 'LOG:  duration: [0-9.]+ ms  plan:$' "$work/logged")" = 1 ]
  grep "Status: $1" "$work/logged"
}

every_ending_logs_one_plan() {
  run_with_plan_log 0 -c 'SELECT 1 / (id - id) FROM facts'
  expect_final_plan 'division by zero'
  run_with_plan_log 0 -c BEGIN -c 'SAVEPOINT inside' -c 'SELECT 1 / (id - id) FROM facts'
  expect_final_plan 'division by zero'
  run_with_plan_log 0 -c 'SET work_mem = 64' -c 'SET temp_file_limit = 64' -c 'SELECT id FROM facts ORDER BY -id'
  expect_final_plan 'temporary file size exceeds'
  run_with_plan_log 0 -c 'SELECT pg_terminate_backend(pg_backend_pid()), pg_sleep(60) FROM pages'
  expect_final_plan 'terminating connection'
  [ "$major" -ge 17 ] || return 0
  run_with_plan_log 0 -c 'SET transaction_timeout = 1000' -c "$endless"
  expect_final_plan 'terminating connection due to transaction timeout'
}

nested_statements_and_triggers_are_logged() {
  run_with_plan_log 0 -c 'SET statement_timeout = 500' -c 'SELECT sleep_for(60)'
  grep -F 'Query Text: SELECT sleep_for(60)' "$work/logged"
  grep -F 'Nested Statement: SELECT pg_sleep(seconds)' "$work/logged"
  grep -E 'Elapsed Time: [0-9.]+ ms' "$work/logged"
  run_with_plan_log 0 -c 'SET statement_timeout = 500' -c 'INSERT INTO triggered SELECT generate_series(1, 100000)'
  grep -E 'Trigger sleep_for on triggered: time=[0-9.]+ calls=[0-9]+' "$work/logged"
}

log_follows_auto_explain_format() {
  run_with_plan_log 0 -c "LOAD 'auto_explain'" -c 'SET auto_explain.log_format = json' -c 'SET compute_query_id = on' \
    -c 'SELECT 1 / (id - id) FROM facts'
  [ "$(echo "SELECT plan #>> '{Plan,Relation Name}', plan ? 'Query Identifier', plan ->> 'Status' FROM CAST(:'plan' AS jsonb) plan" |
    sql -v plan="$(sed -n '/^\t{/,/^\t}/p' "$work/logged")")" = 'facts|t|division by zero' ]
}

large_plan_is_truncated() {
  local query
  query="$(printf 'SELECT id FROM pages UNION ALL %.0s' {1..2000}) SELECT 1 / (id - id) FROM facts"
  run_with_plan_log 0 -c "LOAD 'auto_explain'" -c 'SET auto_explain.log_format = json' -c 'SET log_min_error_statement = panic' -c "$query" >/dev/null
  sed -n '/duration:/,$p' "$work/logged" >"$work/message"
  [ "$(wc -c <"$work/message")" -le 64000 ]
  grep '"Relation Name": "facts"' "$work/message"
  grep -E '"Nodes Left Out": 1[0-9]{3}' "$work/message"
}

nothing_else_is_logged() {
  for arguments in "1h|SELECT sleep_for(60)" "-1|SELECT sleep_for(60)"; do
    run_with_plan_log "${arguments%|*}" -c 'SET statement_timeout = 300' -c "${arguments#*|}"
    grep ERROR "$work/client"
    if grep plan: "$work/logged"; then false; fi
  done
  run_with_plan_log 0 -c 'DO $$ BEGIN PERFORM 1 / (id - id) FROM facts; EXCEPTION WHEN division_by_zero THEN NULL; END $$' -c 'SELECT missing'
  if grep duration: "$work/logged"; then false; fi
  { sql -c 'SET ROLE pg_monitor' -c 'SET pg_instrtime.log_unfinished_after = 1' 2>&1 || true; } | grep 'permission denied'
}

# The sleep is one context switch, and a periodic timeout would add 12. Disk reads and lock waits
# can add more, so the check takes the minimum of up to five attempts.
sleep_below_threshold_is_not_woken() {
  [ -d /proc/self/task ] || skip "needs procfs"
  local count="substring(pg_read_file('/proc/self/status') FROM '\nvoluntary_ctxt_switches:\s*(\d+)')"
  for _ in {1..5}; do
    run_with_plan_log 1h -c "SELECT $count, pg_sleep(3), $count"
    if awk -F '|' '{ print; switches = $3 - $1 } END { exit !(switches >= 1 && switches < 7) }' "$work/client"; then return; fi
  done
  false
}

logging_does_not_affect_a_running_query() {
  local query='SELECT count(*) FROM pages JOIN kinds ON kind = id WHERE sleep_for(0.04 + 0 * id * kind)'
  local counts="SELECT extract_counts(explain('$query', ', BUFFERS, WAL'))"
  sql -c "$serial" -c "$counts" -c "$counts" | tail -n 1 >"$work/plain_counts"
  # The outermost query is the one that is tracked.
  run_with_plan_log 0 -c "$query" -c "EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON, WAL) $query"
  [ "$(head -n 1 "$work/client")" = 20 ]
  tail -n +2 "$work/client" | sed -n '/^\[/,$p' >"$work/logged_plan.json"
  echo "SELECT extract_counts(:'plan'::jsonb -> 0)" | sql -v plan="$(cat "$work/logged_plan.json")" | diff "$work/plain_counts" -
  run_with_plan_log 0 -c "$query"
  grep -c 'Status: still running' "$work/logged"
  awk '/ running for .* plan:$/ { age = $(NF - 2); if (age < 100 * 2 ^ count++) exit 1 } END { exit count < 2 }' "$work/logged"
  if run_pgbadger | grep -i 'select count'; then false; fi
}

# The planner expects one row of each scan, so auto leaves this plan to the server's wrappers.
misestimated_lookup_is_logged() {
  local mode lookup='SELECT FROM pages a, pages b WHERE a.id + 0 = a.id AND b.id + 0 = b.id AND sleep_for(0.002 + 0 * a.id * b.id)'
  for mode in auto off; do
    run_in_mode $mode run_with_plan_log 0 -c "$lookup"
    grep 'Status: still running' "$work/logged"
    get_logged_node 'Nested Loop  ' | grep -E 'rows=1 width.* rows=[0-9]+(\.00)? loops=1'
  done
}

logging_does_not_affect_writes_and_commits() {
  local slow='SELECT id FROM pages WHERE sleep_for(0.02)'
  run_with_plan_log 0 -c 'CREATE TEMP TABLE copies AS SELECT id FROM pages' -c 'INSERT INTO copies SELECT id FROM copies WHERE sleep_for(0.02)' \
    -c BEGIN -c "DECLARE held CURSOR WITH HOLD FOR $slow" -c COMMIT -c 'FETCH LAST FROM held' -c 'SELECT count(*) FROM copies'
  [ "$(xargs <"$work/client")" = '20 40' ]
  grep 'Query Text: INSERT' "$work/logged"
  grep 'Query Text: DECLARE' "$work/logged"
}

parallel_plan_includes_workers() {
  run_with_plan_log 100 -c 'CALL plan_in_parallel()' -c 'SET statement_timeout = 3000' -c 'SELECT count(*) FROM facts, generate_series(1, 99999)'
  grep 'Status: still running' "$work/logged"
  get_logged_node 'Partial Aggregate  ' | grep -E 'loops=[23]'
  get_logged_node 'Gather  ' | grep 'Running: true'
  [ "$(grep -c 'Status: canceling' "$work/logged")" = 1 ]
}

step "a statement that times out logs its plan" timeout_logs_plan
step "a node that waits for a lock is marked" blocked_node_is_marked
step "any error or termination logs one plan" every_ending_logs_one_plan
step "nested statements and triggers are logged" nested_statements_and_triggers_are_logged
step "the log follows auto_explain.log_format" log_follows_auto_explain_format
step "a large plan keeps its running nodes within 64 kB" large_plan_is_truncated
step "a short statement or a caught error logs nothing" nothing_else_is_logged
step "a statement below the threshold gets no timeout" sleep_below_threshold_is_not_woken
step "a running statement logs its plan, and is not affected" logging_does_not_affect_a_running_query
step "so does one that writes, or runs during a COMMIT" logging_does_not_affect_writes_and_commits
step "so does a lookup that returns many rows" misestimated_lookup_is_logged
step "a parallel plan includes the workers' figures" parallel_plan_includes_workers
