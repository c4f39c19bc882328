\set ECHO none
-- The alarm disturbs no wait and no timeout.  Each comes at the end of a scan that is being sampled.
SET pg_instrtime.node_timing = sampled;
SET max_parallel_workers_per_gather = 0;

CREATE PROCEDURE run_after_sampling(description text, action text, min_ms float8, error text DEFAULT NULL) LANGUAGE plpgsql AS $$
DECLARE
    initial_count bigint := count_sampled_queries();
    start timestamptz := clock_timestamp();
    caught text;
BEGIN
    BEGIN
        PERFORM explain(format('SELECT count(*) FROM facts WHERE id <> 399000 OR %s', action));
    EXCEPTION WHEN query_canceled OR lock_not_available THEN
        caught := SQLERRM;
    END;
    CALL check_that(description, count_sampled_queries() > initial_count AND measure_ms_since(start) >= min_ms AND caught IS NOT DISTINCT FROM error, caught);
END $$;

CREATE FUNCTION copy_slowly() RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    COPY sink FROM PROGRAM 'sleep 0.3; echo -7';
    COPY (SELECT generate_series(1, 200000)) TO PROGRAM 'sleep 0.3; test $(wc -l) = 200000';
    RETURN 1 / (SELECT count(*) FROM sink WHERE id = -7) = 1;
END $$;

CALL run_after_sampling('pg_sleep lasts', 'sleep_for(0.3)', 300);
CALL run_after_sampling('COPY waits for its program', 'copy_slowly()', 600);
SET statement_timeout = '2s';
CALL run_after_sampling('statement_timeout comes, and not early', 'sleep_for(60)', 1900, 'canceling statement due to statement timeout');
RESET statement_timeout;
