-- The columns of the key along which a table is backfilled: its primary key, or else its shortest unique index on columns
-- that cannot be null. The parameters are the table's OID, and those of all tables that hold its rows.
WITH RECURSIVE chosen AS (
  SELECT i.* FROM pg_catalog.pg_index i JOIN pg_catalog.pg_class x ON x.oid = indexrelid JOIN pg_catalog.pg_am am ON am.oid = x.relam
  WHERE indrelid = ?::bigint::oid AND indisunique AND indisvalid AND indpred IS NULL AND indexprs IS NULL AND amname = 'btree'
    AND x.relname !~ '^lockstep_(tmp|old)_' AND NOT EXISTS (
      SELECT FROM pg_catalog.pg_attribute own JOIN pg_catalog.pg_attribute a ON a.attname = own.attname AND a.attrelid = ANY (?::bigint[]::oid[])
      WHERE own.attrelid = indrelid AND own.attnum = ANY (indkey[0:indnkeyatts - 1]) AND (NOT a.attnotnull OR EXISTS (
        SELECT FROM pg_catalog.pg_constraint WHERE conrelid = a.attrelid AND contype = 'n' AND conkey[1] = a.attnum AND NOT convalidated)))
  ORDER BY indisprimary DESC, indnkeyatts, x.relname LIMIT 1),
columns AS (
  SELECT place, attname, atttypid, attgenerated, indclass[place] AS class, nullif(nullif(indcollation[place], attcollation), 0) AS collating
  FROM chosen, pg_catalog.generate_series(0, indnkeyatts - 1) place JOIN LATERAL (
    SELECT * FROM pg_catalog.pg_attribute WHERE attrelid = indrelid AND attnum = indkey[place]) a ON true),
-- A domain's constraints need not hold for its old values, and one over an enum has no operators.
bases (place, type) AS (
  SELECT place, atttypid FROM columns
  UNION ALL SELECT place, typbasetype FROM bases JOIN pg_catalog.pg_type t ON t.oid = type WHERE typtype = 'd')

SELECT attname, pg_catalog.format_type(type, -1), coalesce(' COLLATE ' || collating::pg_catalog.regcollation, ''), attgenerated <> '', ARRAY(
    SELECT pg_catalog.format('OPERATOR(%s.%s)', oprnamespace::pg_catalog.regnamespace, oprname)
    FROM pg_catalog.pg_opclass c JOIN pg_catalog.pg_amop ON (amopfamily, amoplefttype, amoprighttype) = (opcfamily, opcintype, opcintype)
    JOIN pg_catalog.pg_operator o ON o.oid = amopopr WHERE c.oid = class ORDER BY amopstrategy)
FROM columns JOIN bases USING (place) JOIN pg_catalog.pg_type t ON t.oid = type AND typtype <> 'd'
ORDER BY place
