-- auto samples from the start only where the timing is discarded unless the statement is long.
LOAD 'auto_explain';
SET max_parallel_workers_per_gather = 0;
SET auto_explain.log_analyze = on;
SET auto_explain.log_nested_statements = on;
SET auto_explain.log_level = debug5;
SET auto_explain.log_min_duration = '1h';

CREATE FUNCTION is_sampled(statement text, threshold text, mode text DEFAULT 'auto') RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    initial_count bigint;
    start timestamptz;
    has_sampled boolean := false;
BEGIN
    PERFORM set_config('pg_instrtime.node_timing', mode, true), set_config('auto_explain.log_min_duration', threshold, true);
    FOR round IN 1..100 LOOP
        initial_count := count_sampled_queries();
        start := clock_timestamp();
        EXECUTE statement;
        -- Preemption can make a statement last 25 ms, after which auto may sample it anyway.
        has_sampled := has_sampled OR (measure_ms_since(start) < 25 AND count_sampled_queries() > initial_count);
    END LOOP;
    RETURN has_sampled;
END $$;

\set short 'SELECT count(*) FROM facts, generate_series(1, 2000) WHERE amount = 7919'
SELECT threshold, is_sampled(:'short', threshold) AS statement, is_sampled('EXPLAIN ANALYZE ' || :'short', threshold) AS explain
FROM unnest('{-1, 0, 99ms, 100ms, 1h}'::text[]) threshold;
SELECT mode, is_sampled(:'short', '1h', mode) FROM unnest('{exact, sampled, off}'::text[]) mode;
