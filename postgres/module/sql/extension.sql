SET client_min_messages = error;
CREATE EXTENSION pg_instrtime VERSION '1.0';
SELECT version IS NOT NULL AS answers FROM pg_instrtime_info();

-- An update keeps grants and views.
REVOKE EXECUTE ON FUNCTION pg_instrtime_info FROM PUBLIC;
GRANT EXECUTE ON FUNCTION pg_instrtime_info TO pg_monitor;
CREATE VIEW clock AS SELECT * FROM pg_instrtime_info();
ALTER EXTENSION pg_instrtime UPDATE TO '1.1';
ALTER EXTENSION pg_instrtime UPDATE;
SELECT extversion, pg_instrtime_get_plan(0) IS NULL AS no_plan FROM pg_extension WHERE extname = 'pg_instrtime';
SELECT has_function_privilege('public', 'pg_instrtime_info()', 'execute') AS anyone,
    has_function_privilege('pg_monitor', 'pg_instrtime_info()', 'execute') AS monitor,
    (SELECT version IS NOT NULL FROM clock) AS view_answers;
SELECT jsonb_object_keys(to_jsonb(info)) AS columns FROM pg_instrtime_info() info ORDER BY 1;

SELECT boot_val FROM pg_settings WHERE name = 'pg_instrtime.node_timing';
SET pg_instrtime.node_timing = auto;
SELECT timing_active, ticker_failures >= 0 AS counts FROM pg_instrtime_info();
SET pg_instrtime.node_timing = OFF;
SELECT timing_active FROM pg_instrtime_info();
SET pg_instrtime.node_timing = sometimes;

-- For the tests that follow.
ALTER DATABASE :"DBNAME" SET session_preload_libraries = pg_instrtime;
ALTER DATABASE :"DBNAME" SET jit = off;
ALTER DATABASE :"DBNAME" SET pg_instrtime.node_timing = auto;
