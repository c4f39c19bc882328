\set ECHO none
-- Each plan here is first proved to have been sampled.
SET pg_instrtime.node_timing = sampled;
SET max_parallel_workers_per_gather = 0;

CREATE FUNCTION explain_sampled(query text, options text DEFAULT '') RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    initial_count bigint := count_sampled_queries();
    plan jsonb := explain(query, options);
BEGIN
    ASSERT count_sampled_queries() > initial_count, 'not sampled: ' || query;
    RETURN plan;
END $$;

CREATE FUNCTION get_startup_share(node jsonb) RETURNS float8 LANGUAGE sql
RETURN (node ->> 'Actual Startup Time')::float8 / (node ->> 'Actual Total Time')::float8;

DO $$
DECLARE
    stalling text := 'SELECT count(*) FROM facts WHERE id <> 399000 OR %s';
    initial_count bigint := count_sampled_queries();
    start timestamptz;
    plan jsonb;
    node jsonb;
BEGIN
    PERFORM explain('SELECT count(*) FROM pages');
    PERFORM explain('SELECT count(*) FROM facts', ', TIMING OFF');
    PERFORM explain('SELECT pg_sleep(0.02)');
    CALL check_that('short, slow and untimed queries are not sampled', count_sampled_queries() = initial_count);

    -- A stall goes to the node that stalled, and to neither its parent nor its child.
    start := clock_timestamp();
    plan := explain_sampled(format(stalling, 'sleep_for(0.3)'));
    CALL check_between('a stall in the scan', get_total_ms(plan #> '{Plan,Plans,0}'), 280, measure_ms_since(start));
    plan := explain_sampled('SELECT count(CASE id WHEN 399000 THEN sleep_for(0.3) END) FROM facts');
    CALL check_between('a stall above it', get_total_ms(plan -> 'Plan') - get_total_ms(plan #> '{Plan,Plans,0}'), 280, measure_ms_since(start));
    CALL check_between('the root', get_total_ms(plan -> 'Plan'), 280, (plan ->> 'Execution Time')::float8);
    CALL check_between('its share of start-up', get_startup_share(plan -> 'Plan'), 0.9, 1);

    plan := explain_sampled('SELECT count(*) FROM (SELECT id FROM facts WHERE id <> 399000 OR sleep_for(0.3)) a JOIN facts b USING (id)');
    node := (SELECT hash FROM list_nodes(plan) hash WHERE hash ->> 'Node Type' = 'Hash');
    CALL check_that('a Hash is all start-up, and holds its child', get_startup_share(node) > 0.999 AND do_times_fit(plan), plan::text);

    -- Over many loops, an inner node whose first row is its only costly one, and one whose last is.
    -- A loop's times are shown to a microsecond, so it must take several, and rounding may cost one.
    plan := explain_sampled('SELECT count(*) FROM generate_series(1, 1000000) n,
        LATERAL (SELECT FROM (VALUES (1), (2)) v(k) WHERE k = 2 OR length(md5(repeat(n::text, 300))) > 0 OFFSET 0) inner_side');
    node := plan #> '{Plan,Plans,0,Plans,1}';
    CALL check_that('a costly first row is start-up', (node ->> 'Actual Loops')::int = 1000000 AND
        (node ->> 'Actual Startup Time')::float8 + 0.001 > 0.6 * (node ->> 'Actual Total Time')::float8, node::text);
    plan := explain_sampled('SELECT count(*) FROM generate_series(1, 100000) n,
        LATERAL (SELECT FROM (VALUES (1), (2)) v(k) WHERE k = 1 OR length(md5(repeat(n::text, 1000))) > 0 OFFSET 0) inner_side,
        generate_series(1, 20 + n * 0)');
    node := (SELECT scan FROM list_nodes(plan) scan WHERE scan ->> 'Node Type' = 'Values Scan');
    CALL check_that('a costly last row is not', get_startup_share(node) < 0.4, node::text);

    -- An inner query leaves the outer one sampling, and so do an error and a cancel that are caught.
    plan := explain_sampled(format(stalling, 'count_in_nested_explain(400000) > 0'));
    BEGIN
        PERFORM explain(format(stalling, '1 / (id - id) = 0'));
        RAISE 'no error';
    EXCEPTION WHEN division_by_zero THEN
    END;
    BEGIN
        PERFORM explain(format(stalling, 'pg_cancel_backend(pg_backend_pid()) AND sleep_for(60)'));
        RAISE 'no cancel';
    EXCEPTION WHEN query_canceled THEN
    END;

    plan := explain_sampled('SELECT count(*) FROM facts', ', SETTINGS');
    CALL check_that('sampling goes on after those, and SETTINGS shows it', plan #>> '{Settings,pg_instrtime.node_timing}' = 'sampled');
END $$;
