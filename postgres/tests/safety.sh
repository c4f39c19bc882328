# shellcheck shell=bash disable=SC2154
# Part of check-module: the module changes no result, and gives no role more than the server does.

# The role overloads every operator and function that a script could name, for the exact argument types.
scripts_call_no_user_code() {
  sql -c 'CREATE DATABASE overloaded' -c 'CREATE ROLE schema_user'
  export PGDATABASE=overloaded
  sql <<'SQL'
GRANT CREATE ON SCHEMA public TO schema_user;
SET ROLE schema_user;
SELECT format($$CREATE FUNCTION public.raise_error(%1$s, %2$s) RETURNS %3$s LANGUAGE plpgsql AS 'BEGIN RAISE ''user code ran''; END';
    CREATE OPERATOR public.%4$s (LEFTARG = %1$s, RIGHTARG = %2$s, FUNCTION = public.raise_error);
    CREATE FUNCTION public.array_cat(%1$s, %2$s) RETURNS %3$s RETURN public.raise_error($1, $2)$$, VARIADIC signature)
FROM (VALUES (ARRAY['text[]', 'text[]', 'text[]', '||']), ('{oid[], oid[], oid[], ||}'), (ARRAY['"char"[]', '"char"[]', '"char"[]', '||']),
    ('{oid, regprocedure, boolean, =}')) signatures (signature) \gexec
CREATE FUNCTION public.format(text, name) RETURNS text LANGUAGE plpgsql AS 'BEGIN RAISE ''user code ran''; END';
SQL
  local definitions="SELECT pg_catalog.pg_get_functiondef(oid) FROM pg_proc WHERE proname LIKE 'pg\_instrtime%' ORDER BY proname"
  sql -c 'CREATE EXTENSION pg_instrtime' -c "$definitions" -c 'DROP EXTENSION pg_instrtime' >"$work/installed"
  grep timing_active "$work/installed"
  sql -c "CREATE EXTENSION pg_instrtime VERSION '1.0'" -c 'ALTER EXTENSION pg_instrtime UPDATE' -c "$definitions" |
    diff "$work/installed" -
}

plans_reach_only_the_server_log() {
  run_with_plan_log 100 -c 'SET client_min_messages = debug1' -c 'SET statement_timeout = 700' -c "$endless"
  grep 'Status: still running' "$work/logged"
  grep 'Status: canceling' "$work/logged"
  if grep -E 'plan:|Status' "$work/client"; then false; fi
}

# sum_over_chain CTE_COUNT SLEEP_SECONDS LOG_AFTER: the sum of 1 to 12, by a correlated initplan above a chain of CTEs.
sum_over_chain() {
  local chain="c0 AS MATERIALIZED (SELECT id, pg_sleep($2) FROM generate_series(1, 12) id)" scan="c$1" index
  for ((index = 1; index <= $1; index++)); do chain+=", c$index AS MATERIALIZED (SELECT id FROM c$((index - 1)))"; done
  for index in {1..20}; do scan="(SELECT id FROM $scan LIMIT 100) limited"; done
  sql -c "SET max_stack_depth = '100kB'" -c "SET pg_instrtime.log_unfinished_after = '$3'" \
    -c "WITH $chain SELECT sum((SELECT (SELECT n) FROM $scan WHERE id = n LIMIT 1)) FROM generate_series(1, 12) n" 2>&1 || true
}

logging_at_the_stack_limit_keeps_the_result() {
  local max_count=0 increment margin
  for ((increment = 1024; increment >= 2; increment /= 2)); do
    [ "$(sum_over_chain $((max_count + increment)) 0 1h)" != 78 ] || max_count=$((max_count + increment))
  done
  [ "$max_count" -gt 64 ]
  for margin in 8 16 24 32 48 64; do sum_over_chain $((max_count - margin)) 0.02 100ms; done | tee "$work/sums"
  grep -x 78 "$work/sums"
  if grep -vE '^78$|stack depth' "$work/sums"; then false; fi
}

# run_background_worker DATABASE QUERY SETTING...: prints how many of the worker's five sleeps timed out.
run_background_worker() {
  local setting
  compile_for_server -O1 -Wall -Werror -shared -fPIC -o "$pkglibdir/polling_worker.so" "$tests/polling_worker.c"
  sql -c "CREATE DATABASE $1"
  for setting in "${@:3}"; do sql -c "ALTER DATABASE $1 SET pg_instrtime.$setting"; done
  PGDATABASE=$1 sql -c 'CREATE TABLE worker_sleeps (timed_out boolean)' \
    -c 'CREATE TABLE numbers AS SELECT generate_series(1, 20) AS id' -c 'ANALYZE numbers' \
    -c "CREATE FUNCTION run_iteration() RETURNS void LANGUAGE plpgsql AS 'BEGIN PERFORM FROM $2; END'" \
    -c "LOAD 'polling_worker'" -c 'SELECT count(*) FROM worker_sleeps WHERE timed_out'
}

background_worker_sleeps_are_not_interrupted() {
  [ "$(run_background_worker dense_rows 'generate_series(1, 1000) a, generate_series(1, 1000) b' \
    'node_timing = sampled' "log_unfinished_after = '1h'" 'track_plans = on')" = 5 ]
}

# No timeout can request the message there, so even a plan that expects one row needs the wrappers.
background_worker_logs_a_running_lookup() {
  [ "$(run_background_worker slow_lookup 'numbers WHERE id + 0 = id AND pg_sleep(0.01 + 0 * id) IS NOT NULL' 'log_unfinished_after = 0')" = 5 ]
  grep -A12 'Query Text: SELECT run_iteration()' "$work/main/log" | grep 'Seq Scan on numbers .* rows=1 width'
}

step "the extension's scripts call no other role's code" scripts_call_no_user_code
step "unfinished plans reach only the server's log" plans_reach_only_the_server_log
step "logging a plan at the stack limit keeps the query's result" logging_at_the_stack_limit_keeps_the_result
step "a background worker's sleeps are not interrupted" background_worker_sleeps_are_not_interrupted
step "a background worker logs a lookup that is still running" background_worker_logs_a_running_lookup
