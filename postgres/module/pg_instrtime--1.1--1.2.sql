\echo Use "ALTER EXTENSION pg_instrtime UPDATE" to load this file. \quit

CREATE FUNCTION pg_instrtime_get_plan(pid pg_catalog.int4, format pg_catalog.text DEFAULT 'text')
RETURNS pg_catalog.text
AS 'MODULE_PATHNAME' LANGUAGE C STRICT VOLATILE PARALLEL RESTRICTED;
