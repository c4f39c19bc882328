\set ECHO none
-- EXPLAIN ANALYZE reports the real time of sleeps, in the leader, in workers and in triggers.
DO $$
DECLARE
    start timestamptz := clock_timestamp();
    plan jsonb := explain('SELECT pg_sleep(0.05) FROM generate_series(1, 4)');
    wall float8 := measure_ms_since(start);
BEGIN
    CALL check_between('total', get_total_ms(plan -> 'Plan'), 199, wall);
    CALL check_between('start-up', (plan #>> '{Plan,Actual Startup Time}')::float8, 49, wall - 149);
    CALL check_between('execution', (plan ->> 'Execution Time')::float8, get_total_ms(plan -> 'Plan'), wall);

    start := clock_timestamp();
    plan := explain('INSERT INTO triggered SELECT generate_series(1, 20)');
    CALL check_between('trigger', (plan #>> '{Triggers,0,Time}')::float8, 19.9, measure_ms_since(start));

    CALL plan_in_parallel();
    SET parallel_leader_participation = off;
    start := clock_timestamp();
    plan := explain('SELECT id FROM pages WHERE sleep_for(0.01)');
    CALL check_that('two workers ran', (plan #>> '{Plan,Workers Launched}')::int = 2);
    CALL check_between('workers', get_total_ms(plan #> '{Plan,Plans,0}'), 199, 2 * measure_ms_since(start));
END $$;
