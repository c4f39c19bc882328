# shellcheck shell=bash disable=SC2154
# Part of check-module: pg_instrtime_get_plan. Needs waits.sh and unfinished.sh.

target_pid="(SELECT pid FROM pg_stat_activity WHERE application_name = 'target' AND backend_type = 'client backend')"

# start_target PSQL_ARGUMENT...: runs statements in a session that publishes its plans.
start_target() {
  stop_target
  PGAPPNAME=target PGOPTIONS='-c pg_instrtime.track_plans=on' sql -c "$serial" "$@" >/dev/null 2>&1 &
  wait_until "SELECT pg_instrtime_get_plan($target_pid) IS NOT NULL"
}

stop_target() { sql -c "SELECT pg_terminate_backend($target_pid, 60000)" >/dev/null; }

# wait_for_plan CONDITION: until the target's JSON plan, named `plan`, satisfies it.
wait_for_plan() {
  wait_until "SELECT $1 FROM (SELECT pg_instrtime_get_plan($target_pid, ' JSON ')::jsonb -> 0 AS plan) snapshot"
}

get_plan() { sql -c "SELECT pg_instrtime_get_plan($target_pid)"; }

scan_that_returns_no_row_is_visible() {
  local removed="(plan #>> '{Plan,Rows Removed by Filter}')::int"
  start_target -c 'SELECT FROM facts WHERE pg_sleep(0.01 + 0 * id) IS NULL'
  wait_for_plan "$removed > 0"
  wait_for_plan "$removed > 100 AND (plan #>> '{Plan,Actual Total Time}')::float8 > 1000"
  get_plan | tee "$work/plan"
  grep -E '^Seq Scan on facts  \(cost=.*\(actual time=.* rows=0(\.00)? loops=1\)' "$work/plan"
  grep 'Running: true' "$work/plan"
  grep -E 'Snapshot Age: [0-9.]+ ms' "$work/plan"
  stop_target
}

blocked_backend_keeps_publishing() {
  hold_lock 'SELECT FROM kinds WHERE kind = 7 FOR UPDATE'
  start_target -c 'SELECT FROM kinds FOR UPDATE'
  wait_for_plan "plan ->> 'Wait Event Type' = 'Lock' AND (plan #>> '{Plan,Actual Total Time}')::float8 > 1500
    AND (plan #>> '{Plan,Actual Rows}')::float8 = 7"
  release_lock
  wait_until "SELECT pg_instrtime_get_plan($target_pid) IS NULL"
}

nested_statements_and_workers_are_visible() {
  start_target -c 'CALL plan_in_parallel()' -c 'SET parallel_leader_participation = off' \
    -c 'SELECT count(*) FROM facts, generate_series(1, 99999)'
  wait_for_plan "EXISTS (SELECT FROM list_nodes(plan) node WHERE node ->> 'Node Type' = 'Nested Loop' AND (node ->> 'Actual Rows')::float8 > 0)"
  start_target -c 'DO $$ BEGIN PERFORM sleep_for(600); END $$'
  wait_for_plan "plan -> 'Nested Statements' -> -1 ->> 'Query Text' = 'SELECT pg_sleep(seconds)'"
  stop_target
}

access_follows_pg_stat_activity() {
  sql -c 'CREATE ROLE plan_owner LOGIN' -c 'CREATE ROLE other_user' -c 'CREATE ROLE stats_reader IN ROLE pg_read_all_stats' \
    -c "CREATE FUNCTION run_as_definer() RETURNS void SECURITY DEFINER LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(600) AS secret; END'" \
    -c 'GRANT SET ON PARAMETER pg_instrtime.track_plans TO plan_owner'
  start_target -U plan_owner -c 'SELECT run_as_definer()'
  wait_for_plan "plan::text LIKE '%secret%'"
  local role pid
  pid=$(sql -c "SELECT $target_pid")
  for role in plan_owner stats_reader; do
    sql -c "SET ROLE $role" -c "SELECT pg_instrtime_get_plan($pid)" | tee "$work/plan"
    grep -F 'Query Text: SELECT run_as_definer()' "$work/plan"
    if grep secret "$work/plan"; then false; fi
  done
  { sql -c 'SET ROLE other_user' -c "SELECT pg_instrtime_get_plan($pid)" 2>&1 || true; } | grep 'permission denied'
  stop_target
  [ "$(sql -c "SELECT pg_instrtime_get_plan($pid) IS NULL")" = t ]
}

bad_arguments_are_handled() {
  [ "$(sql -c "SELECT count(pg_instrtime_get_plan(pid)) FROM (SELECT pid FROM pg_stat_activity UNION VALUES (0), (-1)) pids")" = 0 ]
  { sql -c "SELECT pg_instrtime_get_plan(1, 'yaml')" 2>&1 || true; } | grep 'unrecognized format "yaml"'
}

# A torn snapshot would fail the cast to jsonb, or have no text.
poll_and_terminate() {
  local backends="pg_stat_activity WHERE application_name = 'random_plans' AND backend_type = 'client backend'"
  until [ -f "$work/clients_finished" ]; do
    sql -c "DO \$\$ DECLARE plan jsonb; BEGIN FOR round IN 1..100 LOOP
        FOR plan IN SELECT pg_instrtime_get_plan(pid, 'json')::jsonb -> 0 FROM $backends LOOP
          ASSERT plan IS NULL OR plan ->> 'Query Text' <> '';
          IF plan IS NOT NULL THEN RAISE INFO 'snapshot'; END IF;
        END LOOP;
        PERFORM pg_sleep(0.002);
      END LOOP; END \$\$" -c "SELECT pg_terminate_backend(pid) FROM $backends AND random() < 0.1" >/dev/null
  done
}

survives_random_cancels() {
  local size client batch poller_pid client_pids=() statement_count=${CANCELS:-100}
  size=$(wc -c <"$work/main/log")
  sql -f "$tests/cancels.sql"
  poll_and_terminate 2>"$work/poller" &
  poller_pid=$!
  for client in 1 2 3; do
    for ((batch = 0; batch < statement_count / 10; batch++)); do
      sql -c 'SELECT script FROM generate_cancel_script(10)' >"$work/script.$client"
      PGAPPNAME=random_plans "$bindir/psql" -Xq <"$work/script.$client" >/dev/null || true
    done 2>"$work/cancels.$client" &
    client_pids+=($!)
  done
  wait "${client_pids[@]}"
  touch "$work/clients_finished"
  wait "$poller_pid" || { grep -v INFO "$work/poller" && false; }
  grep -c 'INFO:  snapshot' "$work/poller"
  # The server reports a timeout that expires while it parses the statement as a user request.
  if grep -hE 'ERROR|FATAL' "$work"/cancels.[123] | grep -vE 'canceling statement|transaction is aborted|administrator command'; then false; fi
  tail -c +$((size + 1)) "$work/main/log" >"$work/logged"
  if grep -E 'TRAP|PANIC|WARNING: .*(leak|not closed|still)|terminated by signal' "$work/logged"; then false; fi
  [ "$(grep -c 'Status: canceling' "$work/logged")" -ge $((statement_count / 2)) ]
  grep -c 'Status: still running' "$work/logged"
}

step "get_plan shows a scan that returns no row" scan_that_returns_no_row_is_visible
step "get_plan follows a backend that waits for a lock" blocked_backend_keeps_publishing
step "get_plan shows parallel workers and nested statements" nested_statements_and_workers_are_visible
step "get_plan shows only what the role may see" access_follows_pg_stat_activity
step "get_plan with no snapshot, or an unknown format" bad_arguments_are_handled
step "random plans, polled, cancelled and terminated at random moments" survives_random_cancels
