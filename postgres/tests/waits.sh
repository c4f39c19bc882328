# shellcheck shell=bash disable=SC2154
# Part of check-module: the alarm beside waits that take a second session, or another extension.

# print_sampled_statement ACTION: a statement that does that near the end of a scan, and prints t if it was sampled.
print_sampled_statement() {
  echo "SELECT count_sampled_queries() AS initial_count \\gset
    SELECT explain(\$\$SELECT count(*) FROM facts WHERE id <> 399000 OR $1\$\$) IS NULL AS unused \\gset
    SELECT count_sampled_queries() > :initial_count;"
}

run_sampled() { run_in_mode sampled sql -c "$serial" "$@"; }

has_extension() { [ "$(sql -c "SELECT count(*) FROM pg_available_extensions WHERE name = '$1'")" = 1 ] || skip "needs $1"; }

# hold_lock STATEMENT: another session takes a lock, and keeps it until release_lock.
hold_lock() {
  PGAPPNAME=holder sql -c BEGIN -c "$1" -c 'SELECT pg_sleep(200)' >/dev/null 2>&1 &
  wait_until "SELECT count(*) = 1 FROM pg_stat_activity WHERE application_name = 'holder' AND wait_event = 'PgSleep'"
}

release_lock() {
  sql -c "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE application_name = 'holder'" >/dev/null
}

wait_until() { until [ "$(sql -c "$1")" = t ]; do sleep 0.05; done; }

lock_waits_last_and_time_out() {
  local lock_call='pg_advisory_xact_lock(1) IS NULL'
  hold_lock 'SELECT pg_advisory_xact_lock(1)'
  run_sampled -c "SET lock_timeout = '500ms'" -c "CALL run_after_sampling('it', '$lock_call', 500, 'canceling statement due to lock timeout')"
  print_sampled_statement "$lock_call" | run_sampled -f - >"$work/waited" &
  wait_until "SELECT count(*) = 1 FROM pg_locks WHERE NOT granted AND waitstart < now() - interval '0.3 s'"
  release_lock
  wait $!
  [ "$(cat "$work/waited")" = t ]
}

idle_timeouts_fire() {
  local setting
  for setting in idle_session_timeout idle_in_transaction_session_timeout; do
    { [ $setting = idle_session_timeout ] || echo 'BEGIN;'; print_sampled_statement true; printf '%s\n' "SET $setting = 200;" '\! sleep 1' 'SELECT 1;'; } |
      { run_sampled -f - 2>&1 || true; } | grep 'terminating connection due to idle'
  done
}

foreign_tables_work() {
  has_extension postgres_fdw
  sql -c "CREATE EXTENSION postgres_fdw; CREATE VIEW slow AS SELECT id FROM pages WHERE sleep_for(0.01);
    CREATE SERVER self FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '$PGHOST', dbname '$PGDATABASE', async_capable 'true');
    CREATE USER MAPPING FOR postgres SERVER self;
    CREATE FOREIGN TABLE remote_rows (id int) SERVER self OPTIONS (table_name 'slow')"
  run_sampled -c "CALL run_after_sampling('it', '1 / (SELECT (count(*) = 40)::int FROM (TABLE remote_rows UNION ALL TABLE remote_rows) both_halves) = 1', 400)"
  [ "$(run_sampled -c "SELECT do_times_fit(explain('SELECT count(*) FROM (SELECT id FROM remote_rows UNION ALL SELECT id FROM facts) mixed'))")" = t ]
}

python_sleeps_last() {
  has_extension plpython3u
  sql -c 'CREATE EXTENSION plpython3u' || skip "needs a working plpython3u"
  sql -c "CREATE FUNCTION python_sleep() RETURNS boolean LANGUAGE plpython3u AS 'import time; time.sleep(0.3); return True'"
  run_sampled -c "CALL run_after_sampling('it', 'python_sleep()', 300)"
}

idle_backend_is_not_woken() {
  [ -d /proc/self/task ] || skip "needs procfs"
  local pid before
  count_wakeups() { sed -n 's/^voluntary_ctxt_switches:\s*//p' "/proc/$pid/status"; }
  { print_sampled_statement true; echo 'SELECT pg_backend_pid();'; until [ -f "$work/checked" ]; do sleep 0.1; done; } | run_sampled -f - >"$work/idle" &
  until [ "$(wc -l <"$work/idle")" = 2 ]; do sleep 0.01; done
  pid=$(tail -n 1 "$work/idle") before=$(count_wakeups)
  sleep 1
  # One wake-up for the alarm, and one to flush statistics. It may not yet have been asleep.
  [ "$(head -n 1 "$work/idle")" = t ] && [ $(($(count_wakeups) - before)) -le 3 ] && grep -q '^Threads:\s*1$' "/proc/$pid/status" && pid=
  touch "$work/checked"
  [ -z "$pid" ]
}

step "the alarm and lock waits" lock_waits_last_and_time_out
step "the alarm and idle timeouts" idle_timeouts_fire
step "the alarm and postgres_fdw" foreign_tables_work
step "the alarm and a sleep in PL/Python" python_sleeps_last
step "an idle backend has no thread, and is not woken" idle_backend_is_not_woken
