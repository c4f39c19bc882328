\set ECHO none
-- Timing checks here are bounded below by a sleep and above by the wall clock, so load cannot fail them.

CREATE FUNCTION explain(query text, options text DEFAULT '') RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    plan json;
BEGIN
    EXECUTE format('EXPLAIN (ANALYZE, FORMAT JSON %s) %s', options, query) INTO plan;
    RETURN plan::jsonb -> 0;
END $$;

CREATE FUNCTION measure_ms_since(start timestamptz) RETURNS float8 LANGUAGE sql
RETURN 1000 * extract(epoch FROM clock_timestamp() - start);

CREATE PROCEDURE check_between(description text, value float8, low float8, high float8) LANGUAGE plpgsql AS $$
BEGIN
    ASSERT value BETWEEN low AND high, format('%s is %s, outside %s..%s', description, value, low, high);
    RAISE NOTICE 'within its limits: %', description;
END $$;

CREATE PROCEDURE check_that(description text, is_true boolean, detail text DEFAULT '') LANGUAGE plpgsql AS $$
BEGIN
    ASSERT is_true, format('failed: %s. %s', description, detail);
    RAISE NOTICE 'true: %', description;
END $$;

CREATE FUNCTION list_nodes(plan jsonb) RETURNS SETOF jsonb LANGUAGE sql
AS $$ SELECT jsonb_path_query(plan, 'strict $.** ? (exists (@."Node Type"))') $$;

CREATE FUNCTION get_total_ms(node jsonb) RETURNS float8 LANGUAGE sql
RETURN (node ->> 'Actual Total Time')::float8 * (node ->> 'Actual Loops')::float8;

CREATE FUNCTION sleep_for(seconds float8) RETURNS boolean LANGUAGE plpgsql PARALLEL SAFE AS $$
BEGIN
    PERFORM pg_sleep(seconds);
    RETURN true;
END $$;

CREATE FUNCTION sleeping_trigger() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM pg_sleep(TG_ARGV[0]::float8);
    RETURN NEW;
END $$;

CREATE PROCEDURE plan_in_parallel() LANGUAGE sql AS $$
    SET parallel_setup_cost = 0;
    SET parallel_tuple_cost = 0;
    SET min_parallel_table_scan_size = 0;
    SET max_parallel_workers_per_gather = 2;
$$;

-- Twenty rows on as many pages, so that workers can share them.
CREATE TABLE pages (id int, filler char(1000)) WITH (fillfactor = 10);
INSERT INTO pages SELECT generate_series(1, 20), '';
CREATE TABLE triggered (id int);
CREATE TRIGGER sleep_for BEFORE INSERT ON triggered FOR EACH ROW EXECUTE FUNCTION sleeping_trigger('0.001');
