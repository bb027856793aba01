-- Why a table cannot be exchanged for a copy. The parameter is its OID.
-- Each row has words that can follow "because", a way on, and the names that a statement which removes it would have.
WITH tree AS MATERIALIZED (
  SELECT c.*, level FROM (VALUES (?::bigint::oid)) given (root),
    LATERAL (SELECT root, 0 UNION SELECT relid, level FROM pg_catalog.pg_partition_tree(root)) members (id, level),
    LATERAL (SELECT tableoid, * FROM pg_catalog.pg_class WHERE oid = id OFFSET 0) c),
ids (members) AS MATERIALIZED (SELECT pg_catalog.array_agg(oid) FROM tree),
-- What is replaced with the table, so that nothing may be left depending on it.
parts (class, id, is_type) AS (
  SELECT 'pg_catalog.pg_class'::pg_catalog.regclass, oid, false FROM tree
  UNION ALL SELECT 'pg_catalog.pg_type'::pg_catalog.regclass, pg_catalog.unnest(ARRAY[t.oid, typarray]), true FROM tree, LATERAL (SELECT * FROM pg_catalog.pg_type WHERE oid = reltype OFFSET 0) t
  UNION ALL SELECT classid, objid, false FROM pg_catalog.pg_depend
  WHERE refclassid = 'pg_catalog.pg_class'::pg_catalog.regclass AND refobjid = ANY ((SELECT members FROM ids)::oid[]) AND classid = refclassid AND deptype = 'i'),
needing AS MATERIALIZED (
  SELECT DISTINCT classid::pg_catalog.regclass::text AS catalog, classid, objid, deptype, is_type, id = ANY (members) AS on_table
  FROM ids, parts, LATERAL (SELECT * FROM pg_catalog.pg_depend WHERE refclassid = class AND refobjid = id OFFSET 0) d),
-- Each dependent with the relation that it is or belongs to, and whether an exchange can make it again.
dependents AS MATERIALIZED (
  SELECT n.*, holder, c.relkind, c.relowner, c.relnamespace, c.relname, coalesce(CASE catalog
      WHEN 'pg_class' THEN deptype IN ('a', 'i', 'S') AND (c.relkind IN ('i', 'I', 'S', 't') OR objid = ANY (members))
      WHEN 'pg_type' THEN deptype = 'i'
      WHEN 'pg_attrdef' THEN holder = ANY (members) AND NOT is_type
      WHEN 'pg_constraint' THEN NOT is_type AND (holder = ANY (members) OR (SELECT contype = 'f' FROM pg_catalog.pg_constraint WHERE oid = objid))
      WHEN 'pg_trigger' THEN holder = ANY (members) OR (SELECT tgisinternal FROM pg_catalog.pg_trigger WHERE oid = objid)
      WHEN 'pg_rewrite' THEN c.relkind <> 'm' AND c.relpersistence <> 't' AND (on_table OR is_type)
      WHEN 'pg_policy' THEN on_table OR is_type
      -- Nothing locks a function, so a call that waits during the swap would go on to the old table.
      WHEN 'pg_proc' THEN on_table AND (SELECT provolatile <> 'v' FROM pg_catalog.pg_proc WHERE oid = objid)
      WHEN 'pg_statistic_ext' THEN on_table
      WHEN 'pg_publication_rel' THEN on_table END, false) AS known
  FROM ids, needing n, LATERAL (SELECT CASE catalog
      WHEN 'pg_class' THEN objid
      WHEN 'pg_attrdef' THEN (SELECT adrelid FROM pg_catalog.pg_attrdef WHERE oid = objid)
      WHEN 'pg_constraint' THEN (SELECT conrelid FROM pg_catalog.pg_constraint WHERE oid = objid)
      WHEN 'pg_trigger' THEN (SELECT tgrelid FROM pg_catalog.pg_trigger WHERE oid = objid)
      WHEN 'pg_rewrite' THEN (SELECT ev_class FROM pg_catalog.pg_rewrite WHERE oid = objid)
      WHEN 'pg_policy' THEN (SELECT polrelid FROM pg_catalog.pg_policy WHERE oid = objid) END OFFSET 0) h (holder)
    LEFT JOIN LATERAL (SELECT * FROM pg_catalog.pg_class WHERE oid = holder OFFSET 0) c ON true
  WHERE coalesce(c.relnamespace::pg_catalog.regnamespace::text, '') !~ '^lockstep_(tmp|old)_'),
keys AS MATERIALIZED (
  SELECT k.* FROM dependents, LATERAL (SELECT * FROM pg_catalog.pg_constraint WHERE oid = objid OFFSET 0) k WHERE catalog = 'pg_constraint' AND contype = 'f' AND conparentid = 0)

SELECT DISTINCT obstacle, way_on, names::text[] FROM (
  SELECT pg_catalog.format(CASE WHEN is_type THEN '%s has the type of its rows' WHEN catalog = 'pg_proc' THEN '%s is bound to it, and may write' ELSE '%s depends on it' END,
      CASE WHEN catalog = 'pg_rewrite' THEN pg_catalog.pg_describe_object('pg_catalog.pg_class'::pg_catalog.regclass, holder, 0) ELSE pg_catalog.pg_describe_object(classid, objid, 0) END),
    CASE WHEN catalog = 'pg_proc' AND NOT is_type THEN 'In an earlier saga, give the function its body as a string, or declare it STABLE if it only reads'
      WHEN relkind = 'm' THEN 'Drop the materialized view at the start of the script, make it again WITH NO DATA at its end, and refresh it in a later saga'
      ELSE 'Drop what depends on the table at the start of the script, and make it again at its end' END,
    ARRAY[coalesce(relname, (SELECT proname FROM pg_catalog.pg_proc WHERE catalog = 'pg_proc' AND oid = objid), (pg_catalog.pg_identify_object(classid, objid, 0)).name)]
  FROM dependents WHERE NOT known AND NOT (catalog = 'pg_class' AND holder IN (SELECT inhrelid FROM pg_catalog.pg_inherits WHERE inhparent = ANY ((SELECT members FROM ids)::oid[])))
  UNION ALL SELECT pg_catalog.format('%s %s', CASE level WHEN 0 THEN 'it' ELSE 'its partition ' || oid::pg_catalog.regclass END, what), way_on, '{}'
  FROM tree, LATERAL (VALUES
    (relkind NOT IN ('r', 'p') OR relpersistence = 't', 'is no ordinary table', NULL),
    (relispartition AND level = 0, 'is a partition', 'Change the partitioned table, or detach the partition first'),
    (reloftype <> 0, 'is a typed table', 'Run ALTER TABLE … NOT OF in an earlier saga'),
    (NOT relispartition AND relkind = 'r' AND EXISTS (SELECT FROM pg_catalog.pg_inherits WHERE inhrelid = tree.oid UNION ALL SELECT FROM pg_catalog.pg_inherits WHERE inhparent = tree.oid),
      'has a parent or heirs', 'Part them with NO INHERIT in an earlier saga, and change each table'),
    (EXISTS (SELECT FROM pg_catalog.pg_inherits WHERE inhparent = tree.oid AND inhdetachpending), 'has a partition that is half detached', 'Finalize the detach'),
    (EXISTS (SELECT FROM pg_catalog.pg_depend WHERE classid = tree.tableoid AND objid = tree.oid AND deptype = 'e'), 'belongs to an extension', NULL),
    (EXISTS (SELECT FROM pg_catalog.pg_subscription_rel WHERE srrelid = tree.oid), 'is subscribed to, and the subscription would lose changes without a word', NULL),
    (EXISTS (SELECT FROM pg_catalog.pg_type WHERE oid = reltype AND typacl <> pg_catalog.acldefault('T', typowner)), 'has privileges on the type of its rows', 'Revoke them for the time of the change'),
    (EXISTS (SELECT FROM pg_catalog.aclexplode(CASE WHEN pg_catalog.cardinality(relacl) > 0 THEN relacl END) WHERE grantor <> relowner
      UNION ALL SELECT FROM pg_catalog.pg_attribute, pg_catalog.aclexplode(attacl) WHERE attrelid = tree.oid AND NOT attisdropped AND grantor <> relowner),
      'has a privilege that a role other than its owner has granted', 'Let the owner grant that privilege instead')) found (holds, what, way_on)
  WHERE holds
  UNION ALL SELECT 'row security would hide its rows from the copy',
    'Give the worker''s role BYPASSRLS, or run ALTER TABLE … NO FORCE ROW LEVEL SECURITY in an earlier saga', '{force}'
  FROM tree WHERE pg_catalog.row_security_active(oid)
  UNION ALL SELECT pg_catalog.format('the publication %I is for all tables, and would publish the copy', pubname),
    'Make the publication list its tables or schemas', ARRAY[pubname] FROM pg_catalog.pg_publication WHERE puballtables
  UNION ALL SELECT pg_catalog.format('its index %I is invalid', c.relname), 'Drop or rebuild the invalid index', ARRAY[c.relname]
  FROM tree t, LATERAL (SELECT * FROM pg_catalog.pg_index WHERE indrelid = t.oid AND NOT indisvalid OFFSET 0) i JOIN pg_catalog.pg_class c ON c.oid = indexrelid
  WHERE c.relkind = 'i' AND c.relname !~ '^lockstep_(tmp|old)_'
  UNION ALL SELECT pg_catalog.format('the triggers of the foreign key %I are disabled', conname), 'Enable them, or drop the key', ARRAY[conname]
  FROM keys WHERE EXISTS (SELECT FROM pg_catalog.pg_trigger WHERE tgconstraint = keys.oid AND tgenabled <> 'O')
  UNION ALL SELECT pg_catalog.format('the foreign key %I is on a partitioned table, where PostgreSQL before 18 would check it under the lock', conname),
    'Drop the key in an earlier saga; after the change, add it to each partition, and then without --online to the partitioned table, which is quick by then', ARRAY[conname]
  FROM keys WHERE pg_catalog.current_setting('server_version_num')::int < 180000 AND (SELECT relkind = 'p' FROM pg_catalog.pg_class WHERE oid = conrelid)
  UNION ALL SELECT 'the worker''s role lacks ' || what, 'Give the worker''s role what it lacks', ARRAY[name] FROM (
    SELECT 'the ownership of ' || pg_catalog.pg_describe_object(class, id, 0), name FROM (
      SELECT tableoid, oid, relowner, NULL::name FROM tree
      UNION ALL SELECT 'pg_catalog.pg_class'::pg_catalog.regclass, holder, relowner, relname FROM dependents WHERE known AND catalog IN ('pg_constraint', 'pg_rewrite', 'pg_policy')
      UNION ALL SELECT p.tableoid, p.oid, proowner, proname FROM dependents JOIN pg_catalog.pg_proc p ON p.oid = objid WHERE known AND catalog = 'pg_proc'
      UNION ALL SELECT s.tableoid, s.oid, stxowner, stxname FROM dependents JOIN pg_catalog.pg_statistic_ext s ON s.oid = objid WHERE catalog = 'pg_statistic_ext'
      UNION ALL SELECT p.tableoid, p.oid, pubowner, pubname FROM dependents JOIN pg_catalog.pg_publication_rel r ON r.oid = objid
        JOIN pg_catalog.pg_publication p ON p.oid = prpubid WHERE catalog = 'pg_publication_rel') owned (class, id, owner, name)
    WHERE NOT pg_catalog.pg_has_role(owner, 'USAGE')
    UNION ALL SELECT 'CREATE on schema ' || schema::pg_catalog.regnamespace, NULL
    FROM (SELECT relnamespace FROM tree UNION SELECT relnamespace FROM dependents WHERE catalog = 'pg_rewrite' AND relkind = 'v') schemas (schema)
    WHERE NOT pg_catalog.has_schema_privilege(schema, 'CREATE')
    UNION ALL SELECT 'CREATE on the database', NULL WHERE NOT pg_catalog.has_database_privilege(pg_catalog.current_database(), 'CREATE')
    UNION ALL SELECT 'REFERENCES on table ' || confrelid::pg_catalog.regclass, conname FROM keys WHERE NOT pg_catalog.has_any_column_privilege(confrelid, 'REFERENCES')) lacking (what, name)
) obstacles (obstacle, way_on, names)
ORDER BY 1
