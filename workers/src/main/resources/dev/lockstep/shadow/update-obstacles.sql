-- Why an UPDATE cannot be part of a table's copy: it would do more than give the rows new values.
-- The parameters are the table's OID and the columns that it sets. The rows are as in obstacles.sql.
WITH given (root, columns) AS (VALUES (?::bigint::oid, ?::name[])),
tree AS MATERIALIZED (
  SELECT id, level, ARRAY(SELECT attnum FROM pg_catalog.pg_attribute WHERE attrelid = id AND (attname = ANY (columns) OR attgenerated <> '')) AS written
  FROM given, LATERAL (SELECT root, 0 UNION SELECT relid, level FROM pg_catalog.pg_partition_tree(root)) members (id, level)),
firing (states) AS (SELECT CASE pg_catalog.current_setting('session_replication_role') WHEN 'replica' THEN '{A,R}' ELSE '{A,O}' END::"char"[])

SELECT DISTINCT obstacle, way_on, names::text[] FROM (
  SELECT pg_catalog.format('the UPDATE would fire its trigger %I', tgname),
    'To fire it, run the UPDATE as a backfill, with the comment "-- lockstep: batch" above it. To skip a trigger, disable it before the UPDATE and enable it after; or give the values by ALTER … TYPE … USING, which fires and publishes nothing', ARRAY[tgname, 'trigger']
  FROM tree, firing, pg_catalog.pg_trigger
  WHERE tgrelid = id AND tgtype & 16 > 0 AND tgenabled = ANY (states) AND (tgattr = '' OR tgattr::smallint[] && written) AND tgname !~ '^~?lockstep_tmp_'
    AND (NOT tgisinternal OR (tgparentid <> 0 AND tgconstrrelid = 0 AND tgconstrindid = 0))
  UNION ALL SELECT pg_catalog.format('its rule %I would rewrite the UPDATE', rulename), 'Disable the rule before the UPDATE', ARRAY[rulename]
  FROM tree, firing, pg_catalog.pg_rewrite WHERE ev_class = id AND level = 0 AND ev_type = '2' AND ev_enabled = ANY (states)
  UNION ALL SELECT pg_catalog.format('the publication %I would have to send the rows of the UPDATE', p.pubname),
    'Run the UPDATE as a backfill, with the comment "-- lockstep: batch" above it; or give the values by ALTER … TYPE … USING, on the subscribers too', ARRAY[p.pubname]
  FROM pg_catalog.pg_publication p WHERE pubupdate AND EXISTS (SELECT FROM pg_catalog.pg_get_publication_tables(p.pubname::text) published, tree WHERE published.relid = id)
  UNION ALL SELECT pg_catalog.format('the UPDATE sets a column that the foreign key %I refers to', conname), 'Drop the key before the UPDATE, and add it again after', ARRAY[conname]
  FROM tree, pg_catalog.pg_constraint WHERE confrelid = id AND conparentid = 0 AND confkey && written
  UNION ALL SELECT pg_catalog.format('the UPDATE would be checked against %I, which is NOT VALID', conname), 'Validate the constraint in an earlier saga, or drop it', ARRAY[conname]
  FROM tree, pg_catalog.pg_constraint k WHERE conrelid = id AND NOT convalidated AND conname !~ '^lockstep_tmp_'
    AND (contype <> 'f' OR (conkey && written AND coalesce(pg_catalog.obj_description(k.oid, 'pg_constraint'), '') !~ '^lockstep_old_'))
  UNION ALL SELECT 'the UPDATE sets a column of a partition key, and could move rows', 'Move a few rows at a time, in an autocommit step', '{}'
  FROM tree, pg_catalog.pg_depend WHERE classid = 'pg_catalog.pg_class'::pg_catalog.regclass AND objid = id AND objsubid = ANY (written) AND deptype = 'i'
) obstacles (obstacle, way_on, names)
ORDER BY 1
