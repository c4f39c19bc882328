\echo Use "CREATE EXTENSION pg_instrtime" to load this file. \quit

CREATE FUNCTION pg_instrtime_info(
    OUT requested_source pg_catalog.text,
    OUT effective_source pg_catalog.text,
    OUT reason pg_catalog.text,
    OUT environment_error pg_catalog.text,
    OUT whole_backend pg_catalog.bool,
    OUT kernel_clocksource pg_catalog.text,
    OUT invariant_tsc pg_catalog.bool,
    OUT hypervisor pg_catalog.text,
    OUT advertised_hz pg_catalog.int8,
    OUT advertised_by pg_catalog.text,
    OUT measured_hz pg_catalog.int8,
    OUT resolution_ns pg_catalog.int8,
    OUT recalibrations pg_catalog.int8,
    OUT discontinuities pg_catalog.int8,
    OUT version pg_catalog.text,
    OUT timing_active pg_catalog.bool,
    OUT preloaded pg_catalog.bool,
    OUT sampled_queries pg_catalog.int8,
    OUT ticker_failures pg_catalog.int8)
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL RESTRICTED;

CREATE FUNCTION pg_instrtime_get_plan(pid pg_catalog.int4, format pg_catalog.text DEFAULT 'text')
RETURNS pg_catalog.text
AS 'MODULE_PATHNAME' LANGUAGE C STRICT VOLATILE PARALLEL RESTRICTED;

-- Other roles may have objects in the target schema, so every name here is qualified.
DO $$
DECLARE
    is_preloaded pg_catalog.bool;
BEGIN
    EXECUTE pg_catalog.format('SELECT preloaded FROM %I.pg_instrtime_info()', pg_catalog.current_schema())
        INTO is_preloaded;
    IF NOT is_preloaded THEN
        RAISE WARNING 'pg_instrtime is not preloaded, so it times nothing in other sessions'
            USING HINT = 'Add it to shared_preload_libraries or session_preload_libraries.';
    END IF;
END $$;
