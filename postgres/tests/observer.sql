-- With observer_extension and pg_instrtime loaded, and :observer naming the former.
CREATE FUNCTION pg_temp.get_running_ms() RETURNS float8 LANGUAGE C AS :'observer', 'get_running_ms';
CREATE FUNCTION pg_temp.share_function() RETURNS boolean LANGUAGE C AS :'observer', 'share_function';
CREATE FUNCTION pg_temp.add_root_time() RETURNS boolean LANGUAGE C AS :'observer', 'add_root_time';
SET max_parallel_workers_per_gather = 0;

CREATE FUNCTION pg_temp.check_running() RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    start timestamptz := statement_timestamp();
BEGIN
    PERFORM pg_sleep(0.2);
    CALL check_between('the call so far', coalesce(pg_temp.get_running_ms(), -1), 199, measure_ms_since(start));
    RETURN true;
END $$;

DO $$
DECLARE
    query text := 'SELECT count(*) FROM facts WHERE id <> 399000 OR %s';
    join_query text := 'SELECT count(*) FROM facts JOIN kinds USING (kind)';
    stock jsonb;
    plan jsonb;
BEGIN
    IF current_setting('pg_instrtime.node_timing') = 'sampled' THEN
        plan := explain(format(query, 'pg_temp.add_root_time()'));
        CALL check_between('the root', get_total_ms(plan -> 'Plan'), 0.001, (plan ->> 'Execution Time')::float8 + 0.001);
    END IF;
    PERFORM explain(format(query, 'pg_temp.check_running()'));
    BEGIN
        PERFORM explain(format(query, 'sleep_for(0.2) AND 1 / (id - id) = 0'), ', BUFFERS');
    EXCEPTION WHEN division_by_zero THEN
    END;

    PERFORM explain(join_query);
    stock := extract_counts(explain(join_query, ', BUFFERS'));
    -- Untimed nodes, and nodes with other options, get a function that was made for a timed one.
    PERFORM explain(format(query, 'pg_temp.share_function() AND (SELECT count_in_nested_explain(1000)) = 1000'), ', BUFFERS OFF');
    ASSERT (SELECT count(*) FROM facts JOIN kinds USING (kind)) = 400000;
    ASSERT extract_counts(explain(join_query, ', BUFFERS')) = stock;
    ASSERT (explain(join_query, ', TIMING OFF') #>> '{Plan,Plans,0,Actual Rows}')::numeric = 400000;
END $$;
