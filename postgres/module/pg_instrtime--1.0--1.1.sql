\echo Use "ALTER EXTENSION pg_instrtime UPDATE" to load this file. \quit

-- CREATE OR REPLACE cannot add columns, and DROP would lose the function's grants and views.
-- Other roles may have objects in the target schema, so every name here is qualified.
UPDATE pg_catalog.pg_proc
SET proargnames = pg_catalog.array_cat(proargnames, '{timing_active, preloaded, sampled_queries, ticker_failures}'),
    proallargtypes = pg_catalog.array_cat(proallargtypes,
        '{pg_catalog.bool, pg_catalog.bool, pg_catalog.int8, pg_catalog.int8}'::pg_catalog.regtype[]::pg_catalog.oid[]),
    proargmodes = pg_catalog.array_cat(proargmodes, '{o, o, o, o}')
WHERE oid OPERATOR(pg_catalog.=)
    pg_catalog.format('%I.pg_instrtime_info()', pg_catalog.current_schema())::pg_catalog.regprocedure::pg_catalog.oid;
