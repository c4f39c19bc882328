-- Writes a psql script of random statements, most of which their timeout ends.
CREATE FUNCTION catch_error(n int) RETURNS int LANGUAGE plpgsql AS $$
BEGIN
    RETURN 1 / (SELECT count(*)::int FROM kinds WHERE kind < n % 2);
EXCEPTION WHEN division_by_zero THEN
    RETURN 0;
END $$;

CREATE FUNCTION pick_random(VARIADIC choices text[]) RETURNS text LANGUAGE sql RETURN choices[1 + floor(random() * cardinality(choices))];

CREATE FUNCTION generate_query(depth int) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    IF depth = 0 THEN
        RETURN pick_random('SELECT id FROM facts', 'SELECT id FROM facts WHERE kind < 90 OR amount < 900', 'SELECT kind AS id FROM kinds',
            'SELECT generate_series(1, 50000) AS id', 'SELECT catch_error(kind) AS id FROM kinds');
    END IF;
    RETURN format(pick_random('SELECT id FROM (%s) a JOIN (%s) b USING (id)', 'SELECT id FROM (%s) a WHERE id NOT IN (%s)',
        'SELECT (SELECT max(b.id) FROM (%s) b WHERE b.id < a.id) AS id FROM (%s) a', '(%s) UNION ALL (%s)', '(%s) INTERSECT (%s)',
        'SELECT count(*)::int AS id FROM (%s) a GROUP BY a.id', 'SELECT id FROM (%s) a ORDER BY -id',
        'SELECT (rank() OVER (ORDER BY id))::int AS id FROM (%s) a', 'WITH c AS MATERIALIZED (%s) SELECT id FROM c JOIN c d USING (id)'),
        generate_query(depth - 1), generate_query(depth - 1));
END $$;

CREATE FUNCTION generate_cancel_script(count int) RETURNS TABLE (script text) LANGUAGE sql AS $$
    SELECT format(E'BEGIN; SET LOCAL pg_instrtime.track_plans = on; '
        'SET LOCAL pg_instrtime.log_unfinished_after = 0; SET LOCAL pg_instrtime.node_timing = %s; '
        'SET LOCAL work_mem = %s; SET LOCAL enable_%s = off; %s; SET LOCAL statement_timeout = %s;\n%s;\nROLLBACK;',
        pick_random('auto', 'exact', 'sampled'), pick_random('64', '8192'), pick_random('hashjoin', 'mergejoin', 'hashagg', 'seqscan'),
        pick_random('SET max_parallel_workers_per_gather = 0', 'CALL plan_in_parallel()'), (5 + 500 * random() ^ 6)::int,
        format(pick_random('SELECT count(*) FROM (%s) q', 'EXPLAIN (ANALYZE, BUFFERS) %s', 'INSERT INTO sink %s',
            'WITH late AS (INSERT INTO sink %s) SELECT 1', 'DECLARE c CURSOR FOR %s; MOVE 1000 IN c; MOVE ALL IN c',
            'DO $x$ BEGIN PERFORM FROM (%s) q; EXCEPTION WHEN query_canceled THEN NULL; END $x$'), generate_query((2 * random())::int + 1)))
    FROM generate_series(1, count)
$$;
