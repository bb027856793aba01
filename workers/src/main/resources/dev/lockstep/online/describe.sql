-- What the catalogs say of some names, as the statements that would have taught it to a reader of scripts. Only the facts that
-- a hazard rests on are right. The parameters are the names of relations and types as a script spells them, and those of functions.
WITH RECURSIVE named AS (SELECT name, pg_catalog.to_regclass(name)::oid AS id FROM pg_catalog.unnest(?::text[]) name),
fallbacks AS (SELECT name AS parent, partdefid::pg_catalog.regclass::text AS name, partdefid AS id FROM named JOIN pg_catalog.pg_partitioned_table ON partrelid = id AND partdefid <> 0),
tables AS (SELECT name, id, relkind FROM (TABLE named UNION SELECT name, id FROM fallbacks) each JOIN pg_catalog.pg_class c ON c.oid = id WHERE relkind IN ('r', 'p', 'v', 'm', 'f')),
domains (name, id) AS (
  SELECT name, pg_catalog.to_regtype(name)::oid FROM named WHERE id IS NULL
  UNION SELECT name, typbasetype FROM domains JOIN pg_catalog.pg_type t ON t.oid = id AND typtype = 'd')

SELECT statement FROM (
  SELECT 1, pg_catalog.format('CREATE TABLE %s (%s)%s', name, (
      SELECT pg_catalog.string_agg(pg_catalog.format('%I int NOT NULL', attname), ', ') FROM pg_catalog.pg_attribute
      WHERE attrelid = id AND attnum > 0 AND attnotnull AND NOT EXISTS (
        SELECT FROM pg_catalog.pg_constraint WHERE conrelid = id AND contype = 'n' AND conkey[1] = attnum AND NOT convalidated)),
    CASE relkind WHEN 'p' THEN ' PARTITION BY LIST (any_key)' END) FROM tables
  UNION ALL SELECT 2, pg_catalog.format('ALTER TABLE %s ADD CONSTRAINT %I %s', name, conname, pg_catalog.pg_get_constraintdef(k.oid))
  FROM tables JOIN pg_catalog.pg_constraint k ON conrelid = id AND (contype = 'c' OR (contype = 'n' AND NOT convalidated))
  UNION ALL SELECT 2, pg_catalog.format('CREATE %s INDEX %I ON %s (%s)', CASE WHEN indisunique AND indpred IS NULL THEN 'UNIQUE' END, x.relname, name, (
      SELECT pg_catalog.string_agg(coalesce(pg_catalog.quote_ident(attname), '(1)'), ', ')
      FROM pg_catalog.unnest(indkey[0:indnkeyatts - 1]) number LEFT JOIN pg_catalog.pg_attribute ON attrelid = id AND attnum = number))
  FROM tables JOIN pg_catalog.pg_index ON indrelid = id AND indisvalid JOIN pg_catalog.pg_class x ON x.oid = indexrelid
  UNION ALL SELECT 3, pg_catalog.format('ALTER TABLE %s ATTACH PARTITION %s DEFAULT', parent, name) FROM fallbacks
  UNION ALL SELECT DISTINCT 1, pg_catalog.format('CREATE DOMAIN %s AS int NOT NULL', name) FROM domains JOIN pg_catalog.pg_type t ON t.oid = id
  WHERE typnotnull OR EXISTS (SELECT FROM pg_catalog.pg_constraint WHERE contypid = id)
  UNION ALL SELECT 1, pg_catalog.format('CREATE FUNCTION %I() RETURNS int STABLE RETURN 1', proname) FROM pg_catalog.pg_proc
  WHERE proname = ANY (?::name[]) GROUP BY proname HAVING every(provolatile <> 'v')
) statements (place, statement) ORDER BY place
