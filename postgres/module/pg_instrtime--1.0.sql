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
    OUT version pg_catalog.text)
AS 'MODULE_PATHNAME' LANGUAGE C VOLATILE PARALLEL RESTRICTED;
