\set ECHO none
-- Apart from times, each mode gives the server's own output, and children fit their parent.
SET temp_buffers = '64MB';
CREATE TEMP TABLE temporary_facts AS TABLE facts;

CREATE FUNCTION compare(query text, setup text, OUT counters text, OUT as_stock boolean, OUT times_fit boolean)
LANGUAGE plpgsql SET work_mem = '64MB' SET max_parallel_workers_per_gather = 0 AS $$
DECLARE
    options text;
    mode text;
    plan jsonb;
    stock jsonb;
BEGIN
    EXECUTE coalesce(nullif(setup, ''), 'SELECT');
    as_stock := true;
    times_fit := true;
    -- It warms the caches.
    TRUNCATE sink;
    PERFORM explain(query, ', TIMING OFF');
    FOREACH options IN ARRAY ARRAY[', BUFFERS OFF', ', BUFFERS, WAL, TIMING OFF', ', BUFFERS, WAL'] LOOP
        FOREACH mode IN ARRAY '{off, exact, sampled}'::text[] LOOP
            PERFORM set_config('pg_instrtime.node_timing', mode, true);
            TRUNCATE sink;
            plan := explain(query, options);
            IF mode = 'off' THEN stock := extract_counts(plan); CONTINUE; END IF;
            as_stock := as_stock AND extract_counts(plan) = stock;
            times_fit := times_fit AND (options LIKE '%TIMING OFF' OR do_times_fit(plan));
            ASSERT as_stock AND times_fit, format(E'%s%s:\n%s\n%s', mode, options, stock, plan);
        END LOOP;
    END LOOP;
    SELECT string_agg(DISTINCT split_part(key, ' ', 1), ', ') INTO counters
    FROM list_nodes(plan) node, jsonb_each(node) WHERE key ~ '(Hit|Written) Blocks|WAL Records' AND value > '0';
    SET work_mem = '64MB';
    SET max_parallel_workers_per_gather = 0;
END $$;

SET max_parallel_workers_per_gather = 0;
SET parallel_setup_cost = 1e9;
SELECT count_sampled_queries() AS initial_count \gset
SELECT name, compared.* FROM (SELECT * FROM queries ORDER BY id) ordered, compare(query, setup) compared;
SELECT count_sampled_queries() - :initial_count > count(*) AS most_were_sampled FROM queries;
