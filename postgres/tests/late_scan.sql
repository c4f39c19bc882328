-- With late_scan and pg_instrtime loaded.
SET max_parallel_workers_per_gather = 0;
DO $$
DECLARE
    mode text;
    initial_count bigint;
    plan jsonb;
BEGIN
    FOREACH mode IN ARRAY '{exact, sampled}'::text[] LOOP
        PERFORM set_config('pg_instrtime.node_timing', mode, true);
        initial_count := count_sampled_queries();
        plan := explain('SELECT count(*) FROM facts, generate_series(1, 4)');
        CALL check_that('the times fit', plan #>> '{Plan,Node Type}' = 'Custom Scan' AND do_times_fit(plan), plan::text);
        CALL check_between('the node that is timed by hand', get_total_ms(plan #> '{Plan,Plans,0}'), get_total_ms(plan -> 'Plan') / 2, 1e9);
    END LOOP;
    -- Only the late nodes are called often enough for that.
    CALL check_that('late nodes were sampled', count_sampled_queries() > initial_count);
END $$;
