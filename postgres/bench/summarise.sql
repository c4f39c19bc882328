-- Reads measurements from standard input, prints Markdown tables, and writes one table's quartiles
-- to the file :chart_data. Each line is a table, a row, a value and the baselines, for one round.
CREATE TEMP TABLE measurements (line serial, title text, name text, value float8, baselines text);
\copy measurements (title, name, value, baselines) FROM pstdin

CREATE TEMP VIEW rounds AS
SELECT *, row_number() OVER (PARTITION BY title, name ORDER BY line) AS round FROM measurements;

CREATE TEMP VIEW rows AS
SELECT title, name, min(line) AS line, percentile_cont('{0.5, 0.25, 0.75}'::float8[]) WITHIN GROUP (ORDER BY value) AS quartiles
FROM measurements GROUP BY title, name;

CREATE TEMP VIEW tables AS
SELECT title, min(line) AS line, string_to_array(max(baselines), ';') AS baselines FROM measurements GROUP BY title;

CREATE FUNCTION pg_temp.cell(quartiles float8[], digits int) RETURNS text LANGUAGE sql
RETURN format('%s (%s–%s)', VARIADIC ARRAY(SELECT round(value::numeric, digits) FROM unnest(quartiles) value));

-- Round by round, so that a change in the machine's speed cancels out.
CREATE FUNCTION pg_temp.ratio(title text, name text, baseline text) RETURNS text LANGUAGE sql AS $$
    SELECT pg_temp.cell(percentile_cont('{0.5, 0.25, 0.75}'::float8[]) WITHIN GROUP (ORDER BY own.value / other.value), 3)
    FROM rounds own JOIN rounds other USING (title, round)
    WHERE title = $1 AND own.name = $2 AND other.name = $3 AND $2 <> $3 HAVING count(*) > 0
$$;

SELECT concat(E'\n| ', title, ' | median (quartiles) |', (SELECT string_agg(' ÷ ' || baseline || ' |', '') FROM unnest(baselines) baseline),
    E'\n|---|', repeat('--:|', 1 + cardinality(baselines)),
    (SELECT string_agg(concat(E'\n| ', name, ' | ', pg_temp.cell(quartiles, CASE WHEN quartiles[1] >= 100 THEN 0 WHEN quartiles[1] >= 10 THEN 1 ELSE 3 END), ' |',
         (SELECT string_agg(concat(' ', pg_temp.ratio(title, name, baseline), ' |'), '') FROM unnest(baselines) baseline)), '' ORDER BY rows.line)
     FROM rows WHERE rows.title = tables.title))
FROM tables ORDER BY line;

SELECT name, quartiles[1], quartiles[2], quartiles[3] FROM rows WHERE title = :'charted' ORDER BY line \g :chart_data
