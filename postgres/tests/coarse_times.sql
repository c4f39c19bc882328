-- With USE_CLOCK_MONOTONIC_COARSE, only the nodes' times are coarse.
CREATE EXTENSION IF NOT EXISTS pg_stat_statements;
SET pg_stat_statements.track = 'all';
-- A sleep lasts at least 1 ms, and so may always span a kernel tick.
CREATE FUNCTION spin_for_ms(duration_ms float8) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    start timestamptz := clock_timestamp();
BEGIN
    WHILE measure_ms_since(start) < duration_ms LOOP
    END LOOP;
END $$;
DO $$
DECLARE
    plan jsonb;
    min_node_ms float8;
BEGIN
    FOR attempt IN 1..200 LOOP
        plan := explain('SELECT spin_for_ms(0.3)');
        min_node_ms := least(min_node_ms, get_total_ms(plan -> 'Plan'));
        ASSERT (plan ->> 'Planning Time')::float8 > 0 AND (plan ->> 'Execution Time')::float8 > 0.25, plan;
        PERFORM sum(precise) FROM generate_series(1, 100) precise;
    END LOOP;
    -- Not zero: the server adds a node's shutdown, some microseconds on the precise clock.
    ASSERT min_node_ms < 0.15, format('node times are not coarse: the minimum is %s ms', min_node_ms);
    FOR attempt IN 1..20 LOOP
        ASSERT (explain('INSERT INTO triggered VALUES (1)') #>> '{Triggers,0,Time}')::float8 >= 0.999;
    END LOOP;
    ASSERT (SELECT min_exec_time > 0 FROM pg_stat_statements WHERE query LIKE 'SELECT sum(precise)%');
    ASSERT get_total_ms(explain('SELECT pg_sleep(0.1)') -> 'Plan') > 50;
END $$;
