\set ECHO none
CREATE TABLE facts AS SELECT id, id % 1000 AS kind, id::bigint * 7919 % 100003 AS amount FROM generate_series(1, 400000) id;
CREATE INDEX ON facts (kind);
CREATE INDEX ON facts (amount);
CREATE TABLE kinds AS SELECT generate_series(0, 999) AS kind;
CREATE TABLE sink (id int) WITH (autovacuum_enabled = off);
CREATE FUNCTION pass_row() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';
CREATE TRIGGER pass_row BEFORE INSERT ON sink FOR EACH ROW WHEN (NEW.id % 100 = 0) EXECUTE FUNCTION pass_row();
VACUUM (FREEZE, ANALYZE);

CREATE FUNCTION count_in_nested_explain(max_id int) RETURNS bigint LANGUAGE sql
AS $$ SELECT (explain('SELECT * FROM facts WHERE id <= ' || max_id) #>> '{Plan,Actual Rows}')::numeric::bigint $$;

CREATE TABLE queries (id serial, name text, query text, setup text DEFAULT '');
INSERT INTO queries (name, query) VALUES
    ('filter', 'SELECT count(*) FROM facts WHERE amount % 3 <> 0'),
    ('hash join', 'SELECT count(*) FROM facts JOIN kinds USING (kind)'),
    ('join under a hash', 'SELECT count(*) FROM facts c LEFT JOIN (SELECT id FROM facts JOIN kinds USING (kind) LIMIT 200000) ab USING (id)'),
    ('bitmaps', 'SELECT sum(id) FROM facts WHERE kind < 400 OR amount < 5000'),
    ('rescans', 'SELECT count(*) FROM kinds, LATERAL (SELECT id FROM facts WHERE facts.kind = kinds.kind LIMIT 200) rescanned'),
    ('subplans', 'SELECT (SELECT max(id) FROM facts WHERE facts.kind = kinds.kind), (SELECT sum(id) FROM facts) FROM kinds'),
    ('shared CTE', 'WITH shared AS MATERIALIZED (SELECT * FROM facts) SELECT count(*) FROM (TABLE shared UNION ALL TABLE shared) twice'),
    ('recursion', 'WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up WHERE n < 200000) SELECT max(n) FROM up'),
    ('inner EXPLAIN', 'SELECT count(*) FROM facts WHERE id % 150000 <> 0 OR count_in_nested_explain(id) > 0'),
    ('hash in a loop', 'SELECT count(*) FROM kinds, LATERAL (SELECT FROM facts a JOIN pages USING (id) WHERE a.kind = kinds.kind OFFSET 0) rehashed'),
    ('join cut short', 'SELECT * FROM facts JOIN (SELECT kind + 0 AS kind FROM facts LIMIT 200000) quick USING (kind) LIMIT 1'),
    ('insert', 'INSERT INTO sink SELECT id FROM facts WHERE id <= 100000'),
    ('late insert', 'WITH late AS (INSERT INTO sink SELECT id FROM facts WHERE id <= 100000) SELECT 1'),
    ('temporary table', 'SELECT count(*) FROM temporary_facts');
INSERT INTO queries (name, setup, query) VALUES
    ('sort on disk', 'SET work_mem = 64', 'SELECT * FROM facts ORDER BY amount + 0 OFFSET 399999'),
    ('parallel scan', 'CALL plan_in_parallel()', 'SELECT count(*) FROM facts, generate_series(1, 4)'),
    ('parallel join', 'CALL plan_in_parallel()', 'SELECT count(*) FROM facts a JOIN facts b USING (id)'),
    ('join under a Gather', 'CALL plan_in_parallel()', 'SELECT a.id FROM facts a JOIN facts b USING (id)'),
    ('parallel sort', 'CALL plan_in_parallel()', 'SELECT id FROM facts ORDER BY id + 0');

-- Each node, less its times and whatever else differs from run to run. A worker that starts late skips
-- some nodes, so in a parallel plan only the top node of the workers has a fixed number of loops. Rows
-- there are totals, rounded because a plan shows only their mean over the loops.
CREATE FUNCTION extract_counts(plan jsonb) RETURNS jsonb LANGUAGE sql RETURN (
    SELECT jsonb_agg(CASE WHEN plan @? '$.**."Workers Planned"'
        THEN jsonb_build_array(node -> 'Node Type', round((node ->> 'Actual Rows')::numeric * (node ->> 'Actual Loops')::numeric, -2),
            CASE WHEN node ? 'Workers Planned' THEN node #> '{Plans,0,Actual Loops}' END)
        ELSE (SELECT jsonb_object_agg(key, value) FROM jsonb_each(node) WHERE key !~ 'Plans|Tim(e|ing)|Full|FPI|WAL Bytes') END)
    FROM list_nodes(plan) node);

-- A plan's times are shown for one loop, to a microsecond.
CREATE FUNCTION do_times_fit(plan jsonb) RETURNS boolean LANGUAGE sql RETURN
    get_total_ms(plan -> 'Plan') <= (plan ->> 'Execution Time')::float8 + 0.001 AND (
    SELECT bool_and(node -> 'Actual Startup Time' <= node -> 'Actual Total Time' AND (node ->> 'Node Type' LIKE 'Gather%' OR (
        SELECT coalesce(sum(get_total_ms(child) - 0.0005 * (child ->> 'Actual Loops')::float8), 0)
        FROM jsonb_array_elements(node -> 'Plans') child WHERE child ->> 'Parent Relationship' <> 'InitPlan')
        <= get_total_ms(node) + 0.0005 * (node ->> 'Actual Loops')::float8))
    FROM list_nodes(plan) node);

CREATE FUNCTION count_sampled_queries() RETURNS bigint LANGUAGE sql RETURN (pg_instrtime_info()).sampled_queries;
