-- The statements that make a table again, with its partitions and all that hangs on them. It needs an empty search path.
--
-- The parameters are the table's OID, the stems of two schemas' names, and the comment that marks a foreign key for the sweep.
-- The new table is built in the first schema, and the old one goes to the second. Without a first, it is built where it is.
--
-- Each row has a phase, as Blueprint.Phase describes it, and statements that belong together.
WITH given (root, coming, going, mark) AS (VALUES (?::bigint::oid, nullif(?::text, ''), ?::text, ?::text)),
tree AS MATERIALIZED (
  SELECT *, home || '.' || quote_ident(relname) AS built, away || '.' || quote_ident(relname) AS gone FROM (
    SELECT c.*, level, c.oid::regclass::text AS name, quote_ident(nspname) AS schema, c.relowner::regrole::text AS owner,
      coalesce(coming || to_char(dense_rank() OVER schemas, 'FM_000'), quote_ident(nspname)) AS home,
      going || to_char(dense_rank() OVER schemas, 'FM_000') AS away
    FROM given, LATERAL (SELECT root, 0 UNION SELECT relid, level FROM pg_partition_tree(root)) members (id, level),
      LATERAL (SELECT * FROM pg_class WHERE oid = id OFFSET 0) c, LATERAL (SELECT nspname FROM pg_namespace WHERE oid = c.relnamespace OFFSET 0) n
    WINDOW schemas AS (ORDER BY nspname)) placed),
ids (members) AS MATERIALIZED (SELECT array_agg(oid) FROM tree),
columns AS MATERIALIZED (
  SELECT a.attrelid, attnum, attname, atttypid, atttypmod, attcollation, attnotnull, attgenerated, attidentity, attstorage, attcompression,
    attstattarget, attoptions, attacl, t.name, t.built, t.gone, t.level, t.relowner, quote_ident(attname) AS col,
    (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = a.attrelid AND adnum = attnum) AS expression,
    (SELECT typcollation FROM pg_type WHERE oid = atttypid), (SELECT typstorage FROM pg_type WHERE oid = atttypid)
  FROM tree t, LATERAL (SELECT * FROM pg_attribute WHERE attrelid = t.oid AND attnum > 0 AND NOT attisdropped OFFSET 0) a),
needing AS MATERIALIZED (
  SELECT DISTINCT classid, objid FROM pg_depend WHERE refclassid = 'pg_class'::regclass AND refobjid = ANY ((SELECT members FROM ids)::oid[])),
constraints AS MATERIALIZED (
  SELECT k.*, k.conrelid::regclass::text AS name, pg_get_constraintdef(k.oid) AS definition, obj_description(k.oid, 'pg_constraint') AS comment
  FROM (SELECT objid FROM needing WHERE classid = 'pg_constraint'::regclass) found, LATERAL (SELECT * FROM pg_constraint WHERE oid = objid OFFSET 0) k
  WHERE conname !~ '^lockstep_(tmp|old)_' AND contype <> 't' AND NOT (contype = 'f' AND conparentid <> 0)),
indexes AS MATERIALIZED (
  SELECT i.*, c.relname, c.relkind, c.reltablespace, c.reloptions, t.name, t.built, t.home || '.' || quote_ident(c.relname) AS own, t.level
  FROM tree t, LATERAL (SELECT * FROM pg_index WHERE indrelid = t.oid OFFSET 0) i, LATERAL (SELECT * FROM pg_class WHERE oid = indexrelid OFFSET 0) c
  WHERE c.relname !~ '^lockstep_(tmp|old)_'),
sequences AS MATERIALIZED (
  SELECT s.*, c.oid::regclass::text AS own, t.away || '.' || quote_ident(c.relname) AS left_behind, c.relacl,
    nullif(c.relpersistence, t.relpersistence) AS persistence, deptype = 'i' AS identity, a.*
  FROM pg_depend d JOIN columns a ON a.attrelid = refobjid AND attnum = refobjsubid JOIN tree t ON t.oid = refobjid,
    LATERAL (SELECT * FROM pg_sequence WHERE seqrelid = objid OFFSET 0) s, LATERAL (SELECT * FROM pg_class WHERE oid = objid OFFSET 0) c
  WHERE classid = 'pg_class'::regclass AND refclassid = classid AND refobjid = ANY ((SELECT members FROM ids)::oid[]) AND deptype IN ('a', 'i')),
triggers AS MATERIALIZED (
  SELECT g.*, t.name FROM tree t, LATERAL (SELECT * FROM pg_trigger WHERE tgrelid = t.oid OFFSET 0) g WHERE NOT tgisinternal AND tgname !~ '^~?lockstep_tmp_'
  -- Before PostgreSQL 15, a partition's copy of a trigger counts as internal.
  UNION ALL SELECT g.*, t.name FROM tree t, LATERAL (SELECT * FROM pg_trigger WHERE tgrelid = t.oid OFFSET 0) g
  WHERE tgisinternal AND tgparentid <> 0 AND tgconstrrelid = 0 AND tgconstrindid = 0),
rules AS MATERIALIZED (
  SELECT r.oid, rulename, ev_enabled, c.oid::regclass::text AS name, c.reloptions, c.relkind, ev_class, c.relowner, ev_class = ANY (members) AS own,
    c.relnamespace::regnamespace::text ~ '^lockstep_(tmp|old)_' AS generated
  FROM ids, needing, LATERAL (SELECT * FROM pg_rewrite WHERE oid = objid OFFSET 0) r, LATERAL (SELECT * FROM pg_class WHERE oid = ev_class OFFSET 0) c
  WHERE classid = 'pg_rewrite'::regclass),
policies AS MATERIALIZED (
  SELECT p.*, format('POLICY %I ON %s', polname, polrelid::regclass) AS name, polrelid = ANY (members) AS own,
    concat(' USING (' || pg_get_expr(polqual, polrelid) || ')', ' WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')') AS conditions
  FROM ids, needing, LATERAL (SELECT * FROM pg_policy WHERE oid = objid OFFSET 0) p WHERE classid = 'pg_policy'::regclass),
statistics AS MATERIALIZED (
  SELECT s.*, format('%s.%I', stxnamespace::regnamespace, stxname) AS own, format('%s.%I', home, stxname) AS own_built, t.name, t.built, t.level
  FROM tree t, LATERAL (SELECT * FROM pg_statistic_ext WHERE stxrelid = t.oid OFFSET 0) s WHERE stxname !~ '^lockstep_tmp_'),
-- What default privileges would add to a new object.
favoured AS MATERIALIZED (
  SELECT DISTINCT defaclobjtype AS kind, grantee, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS role
  FROM pg_default_acl, aclexplode(defaclacl) WHERE grantee <> defaclrole),
annotated (class, id) AS (
  SELECT 'pg_class'::regclass, oid FROM tree
  UNION ALL SELECT 'pg_type'::regclass, reltype FROM tree
  UNION ALL SELECT 'pg_class'::regclass, indexrelid FROM indexes
  UNION ALL SELECT 'pg_class'::regclass, seqrelid FROM sequences WHERE identity
  UNION ALL SELECT 'pg_constraint'::regclass, oid FROM constraints WHERE contype <> 'f' AND comment IS NOT NULL
  UNION ALL SELECT 'pg_trigger'::regclass, oid FROM triggers
  UNION ALL SELECT 'pg_rewrite'::regclass, oid FROM rules WHERE own
  UNION ALL SELECT 'pg_policy'::regclass, oid FROM policies WHERE own
  UNION ALL SELECT 'pg_statistic_ext'::regclass, oid FROM statistics)

SELECT phase, array_remove(statements, NULL) FROM (
  SELECT DISTINCT 'SCHEMA', 0, 0, 0::oid, ARRAY['CREATE SCHEMA ' || home]
    || ARRAY(SELECT format('REVOKE ALL ON SCHEMA %s FROM %s', home, role) FROM favoured WHERE kind = 'n' ORDER BY 1) FROM tree
  UNION SELECT 'SCHEMA', 1, 0, 0, ARRAY[format('GRANT ALL ON SCHEMA %s TO %s', home, role)]
  FROM (SELECT home, owner FROM tree UNION SELECT home, stxowner::regrole::text FROM tree JOIN statistics ON stxrelid = tree.oid) owners (home, role)
  UNION SELECT 'EXILE', 0, 0, 0, ARRAY['CREATE SCHEMA ' || away]
    || ARRAY(SELECT format('REVOKE ALL ON SCHEMA %s FROM %s', away, role) FROM favoured WHERE kind = 'n' ORDER BY 1) FROM tree

  UNION ALL SELECT 'TABLE', 0, level, oid, ARRAY[concat('CREATE ', CASE relpersistence WHEN 'u' THEN 'UNLOGGED ' END, 'TABLE ', built, ' (', (
      SELECT string_agg(concat(col, ' ', format_type(atttypid, atttypmod), ' COLLATE ' || nullif(attcollation, typcollation)::regcollation,
          CASE WHEN attgenerated <> '' THEN format(' GENERATED ALWAYS AS (%s) %s', expression, CASE attgenerated WHEN 's' THEN 'STORED' ELSE 'VIRTUAL' END) END,
          CASE WHEN attnotnull AND current_setting('server_version_num')::int < 180000 THEN ' NOT NULL' END), ', ' ORDER BY attnum)
      FROM columns WHERE attrelid = t.oid), ')',
    ' PARTITION BY ' || pg_get_partkeydef(oid), (SELECT ' USING ' || quote_ident(amname) FROM pg_am WHERE oid = relam), (
      SELECT ' WITH (' || string_agg(format('%s=%L', split_part(option, '=', 1), substr(option, strpos(option, '=') + 1)), ', ') || ')'
      FROM unnest(reloptions || ARRAY(SELECT 'toast.' || unnest(reloptions) FROM pg_class WHERE oid = t.reltoastrelid)) option WHERE option !~ '^(toast[.])?pg_'),
    (SELECT ' TABLESPACE ' || quote_ident(spcname) FROM pg_tablespace WHERE oid = reltablespace))]
    || ARRAY(SELECT format('REVOKE ALL ON %s FROM %s', built, role) FROM favoured WHERE kind = 'r' ORDER BY 1)
    || format('ALTER TABLE %s OWNER TO %s', built, owner)
    || CASE WHEN relrowsecurity THEN format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', built) END
  FROM tree t
  UNION ALL SELECT 'TABLE', 1, level, attrelid, ARRAY[format('ALTER TABLE %s ALTER %s SET %s', built, col, setting)]
  FROM columns, unnest(ARRAY[
    'STORAGE ' || CASE nullif(attstorage, typstorage) WHEN 'p' THEN 'PLAIN' WHEN 'e' THEN 'EXTERNAL' WHEN 'm' THEN 'MAIN' WHEN 'x' THEN 'EXTENDED' END,
    'COMPRESSION ' || CASE attcompression WHEN 'p' THEN 'pglz' WHEN 'l' THEN 'lz4' END,
    'STATISTICS ' || nullif(attstattarget, -1),
    '(' || nullif(array_to_string(ARRAY(SELECT o FROM unnest(attoptions) o WHERE o ~ '^n_distinct(_inherited)?='), ', '), '') || ')']) setting
  WHERE setting IS NOT NULL
  UNION ALL SELECT 'TABLE', 2, level, k.oid, ARRAY[format('ALTER TABLE %s ADD CONSTRAINT %I %s', built, conname, definition)]
  FROM constraints k JOIN tree t ON t.oid = conrelid WHERE contype IN ('c', 'n') AND convalidated
  UNION ALL SELECT 'TABLE', 3, -t.level, t.oid, ARRAY[format('ALTER TABLE %s ATTACH PARTITION %s %s', p.built, t.built, pg_get_expr(t.relpartbound, t.oid))]
  FROM tree t JOIN tree p ON p.oid = (SELECT inhparent FROM pg_inherits WHERE inhrelid = t.oid LIMIT 1)
  -- Attaching has made a partition's own NOT NULL a merely inherited one.
  UNION ALL SELECT 'TABLE', 4, level, k.oid, ARRAY[format('ALTER TABLE %s ALTER %s SET NOT NULL', built, col)]
  FROM constraints k JOIN columns ON (attrelid, attnum) = (conrelid, conkey[1]) WHERE contype = 'n' AND convalidated AND conislocal AND coninhcount > 0
  UNION ALL SELECT 'TABLE', 4, level, oid, ARRAY[
    'CREATE STATISTICS ' || own_built || left(substr(pg_get_statisticsobjdef(oid), length('CREATE STATISTICS ' || own) + 1), -length(name)) || built,
    format('ALTER STATISTICS %s OWNER TO %s', own_built, stxowner::regrole),
    'ALTER STATISTICS ' || own_built || ' SET STATISTICS ' || nullif(stxstattarget, -1)]
  FROM statistics

  UNION ALL SELECT 'INDEX', 0, level, indexrelid, ARRAY[
    format('SET LOCAL default_tablespace = %L', coalesce((SELECT spcname FROM pg_tablespace WHERE oid = reltablespace), '')),
    CASE WHEN k.oid IS NULL THEN format('CREATE %sINDEX %I ON ONLY %s %s', uniqueness, relname, built, substr(pg_get_indexdef(indexrelid),
        length(format('CREATE %sINDEX %I ON %s%s ', uniqueness, relname, CASE relkind WHEN 'I' THEN 'ONLY ' END, i.name)) + 1))
      ELSE format('ALTER TABLE ONLY %s ADD CONSTRAINT %I %s', built, conname, CASE WHEN contype = 'x' OR reloptions IS NULL THEN definition
        ELSE regexp_replace(definition, '( DEFERRABLE( INITIALLY DEFERRED)?)?$', ' WITH (' || array_to_string(reloptions, ', ') || ')\1') END) END]
    || ARRAY(SELECT format('ALTER INDEX %s ALTER %s SET STATISTICS %s', own, attnum, attstattarget) FROM pg_attribute WHERE attrelid = indexrelid AND attstattarget >= 0 ORDER BY attnum)
    -- An index keeps the names that its columns had when it was built.
    || ARRAY(SELECT format('ALTER TABLE %s RENAME %s TO %I', own, col, x.attname) FROM pg_attribute x JOIN columns a ON a.attrelid = indrelid AND a.attnum = indkey[x.attnum - 1]
      WHERE x.attrelid = indexrelid AND cardinality(array_positions(indkey::smallint[], a.attnum)) = 1
        AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = indexrelid AND attname = a.attname)
        AND NOT EXISTS (SELECT FROM columns WHERE attrelid = indrelid AND attname = x.attname AND attnum = ANY (indkey::smallint[])) ORDER BY x.attnum)
  FROM indexes i LEFT JOIN constraints k ON conindid = indexrelid AND contype IN ('p', 'u', 'x'), LATERAL (SELECT CASE WHEN indisunique THEN 'UNIQUE ' END) u (uniqueness)
  UNION ALL SELECT 'INDEX', 1, -i.level, i.indexrelid, ARRAY[format('ALTER INDEX %s ATTACH PARTITION %s', p.own, i.own)]
  FROM indexes i JOIN indexes p ON p.indexrelid = (SELECT inhparent FROM pg_inherits WHERE inhrelid = i.indexrelid) WHERE i.level > 0

  UNION ALL SELECT 'MEMBER', 0, level, oid, ARRAY[oid::text, name, built, gone, relname::text, relkind::text, relpersistence::text] FROM tree
  -- LOCK TABLE would lock the tables under a view too, and does not take a sequence.
  UNION ALL SELECT 'LOCK', 0, 0, ev_class, ARRAY[format('ALTER TABLE %s OWNER TO %s', name, relowner::regrole)] FROM rules WHERE NOT own AND NOT generated
  UNION ALL SELECT 'LOCK', 1, 0, seqrelid, ARRAY[format('ALTER SEQUENCE %s OWNER TO %s', own, relowner::regrole)] FROM sequences
  UNION ALL SELECT 'NEIGHBOUR', 0, 0, other, ARRAY[other::regclass::text]
  FROM ids, (SELECT unnest(ARRAY[conrelid, confrelid]) FROM constraints WHERE contype = 'f' UNION SELECT polrelid FROM policies) others (other) WHERE other <> ALL (members)

  UNION ALL SELECT 'LEAVE', 0, 0, oid, ARRAY[format('ALTER TABLE %s DROP CONSTRAINT %I', name, conname)] FROM constraints WHERE contype = 'f'
  UNION ALL SELECT 'LEAVE', 1, 0, oid, ARRAY[format('DROP VIEW IF EXISTS %s CASCADE', name)] FROM rules WHERE generated AND relkind = 'v'
  UNION ALL SELECT 'LEAVE', 1, 0, oid, ARRAY[format('DROP RULE %I ON %s', rulename, name)] FROM rules WHERE own
  UNION ALL SELECT 'LEAVE', 1, 0, oid, ARRAY['DROP ' || name] FROM policies WHERE own
  UNION ALL SELECT 'LEAVE', 1, 0, oid, ARRAY['DROP STATISTICS ' || own] FROM statistics
  UNION ALL SELECT 'LEAVE', 1, 0, seqrelid, ARRAY[format('ALTER SEQUENCE %s OWNED BY NONE', own)] FROM sequences WHERE NOT identity
  UNION ALL SELECT 'LEAVE', 1, 0, attrelid, ARRAY[format('ALTER TABLE ONLY %s %s', name, string_agg(format('ALTER %s DROP DEFAULT', col), ', ' ORDER BY attnum))]
  FROM columns WHERE expression IS NOT NULL AND attgenerated = '' GROUP BY attrelid, name
  UNION ALL SELECT 'LEAVE', 2, level, oid, ARRAY[format('ALTER TABLE %s SET SCHEMA %s', name, away), format('ALTER TABLE %s SET SCHEMA %s', built, schema)] FROM tree
  UNION ALL SELECT phase, 1, 0, r.oid, ARRAY[format('ALTER PUBLICATION %I %s TABLE ONLY %s', pubname, verb, t.name) || CASE verb WHEN 'DROP' THEN '' ELSE concat(''
      /* 15 */, ' (' || (SELECT string_agg(col, ', ' ORDER BY attnum) FROM columns WHERE attrelid = t.oid AND attnum = ANY (prattrs)) || ')',
      ' WHERE (' || pg_get_expr(prqual, prrelid) || ')' /* end */) END]
  FROM tree t, LATERAL (SELECT * FROM pg_publication_rel WHERE prrelid = t.oid OFFSET 0) r JOIN pg_publication p ON p.oid = prpubid,
    (VALUES ('LEAVE', 'DROP'), ('ARRIVE', 'ADD')) verbs (phase, verb)

  UNION ALL SELECT DISTINCT 'SEAL', 0, 0, 0::oid, ARRAY[format('CREATE FUNCTION %s.lockstep_seal() RETURNS trigger LANGUAGE plpgsql AS %L', away,
    $$BEGIN RAISE serialization_failure USING MESSAGE = 'table ' || TG_TABLE_NAME || ' was replaced while this statement waited for it'; END$$)] FROM tree
  UNION ALL SELECT 'SEAL', 1, 0, oid, ARRAY[format('CREATE TRIGGER lockstep_seal BEFORE INSERT OR UPDATE OR DELETE ON %s EXECUTE FUNCTION %s.lockstep_seal()', gone, away),
    format('ALTER TABLE ONLY %s ENABLE ALWAYS TRIGGER lockstep_seal', gone)] FROM tree
  UNION ALL SELECT 'ARRIVE', 0, 0, attrelid, ARRAY[format('ALTER TABLE ONLY %s %s', name, string_agg(format('ALTER %s SET DEFAULT %s', col, expression), ', ' ORDER BY attnum))]
  FROM columns WHERE expression IS NOT NULL AND attgenerated = '' GROUP BY attrelid, name
  UNION ALL SELECT 'ARRIVE', -1, level, k.oid, ARRAY[format('ALTER TABLE %s ADD CONSTRAINT %I %s', k.name, conname, definition)]
  FROM constraints k JOIN tree t ON t.oid = conrelid WHERE contype IN ('c', 'n') AND NOT convalidated AND coninhcount = 0
  -- A default or a view may name an identity's sequence, so that comes first. The old one is dropped, so that nobody who waits for it draws from it.
  UNION ALL SELECT 'ARRIVE', -1, level, seqrelid, CASE WHEN NOT identity THEN ARRAY[format('ALTER SEQUENCE %s OWNED BY %s.%s', own, name, col)] ELSE ARRAY[
    format('ALTER TABLE %s ALTER %s ADD GENERATED %s AS IDENTITY (SEQUENCE NAME %s)', name, col, CASE attidentity WHEN 'a' THEN 'ALWAYS' ELSE 'BY DEFAULT' END, own),
    format('ALTER SEQUENCE %s AS %s START %s INCREMENT %s MINVALUE %s MAXVALUE %s CACHE %s %s CYCLE RESTART', own, seqtypid::regtype, seqstart, seqincrement,
      seqmin, seqmax, seqcache, CASE WHEN seqcycle THEN '' ELSE 'NO' END),
    /* 15 */ 'ALTER SEQUENCE ' || own || CASE persistence WHEN 'p' THEN ' SET LOGGED' WHEN 'u' THEN ' SET UNLOGGED' END, /* end */
    format('SELECT setval(%L, last_value, is_called) FROM %s', own, left_behind),
    format('ALTER TABLE %s ALTER %s DROP IDENTITY', gone, col)]
    || ARRAY(SELECT format('REVOKE ALL ON SEQUENCE %s FROM %s', own, role) FROM favoured WHERE kind = 'S' AND grantee <> relowner ORDER BY 1) END
  FROM sequences
  UNION ALL SELECT 'ARRIVE', 0, level, indexrelid, ARRAY[format('ALTER TABLE ONLY %s %s %I', name, clause, relname)]
  FROM indexes, unnest(ARRAY[CASE WHEN indisclustered THEN 'CLUSTER ON' END, CASE WHEN indisreplident THEN 'REPLICA IDENTITY USING INDEX' END]) clause WHERE clause IS NOT NULL
  UNION ALL SELECT 'ARRIVE', 0, level, oid, ARRAY[format('ALTER TABLE ONLY %s %s', name, clause)]
  FROM tree, unnest(ARRAY['REPLICA IDENTITY ' || CASE relreplident WHEN 'f' THEN 'FULL' WHEN 'n' THEN 'NOTHING' END,
    CASE WHEN relforcerowsecurity THEN 'FORCE ROW LEVEL SECURITY' END]) clause WHERE clause IS NOT NULL
  UNION ALL SELECT 'ARRIVE', 0, 0, oid, ARRAY[format('ALTER STATISTICS %s SET SCHEMA %s', own_built, stxnamespace::regnamespace)] FROM statistics
  UNION ALL SELECT 'ARRIVE', CASE col WHEN '' THEN 0 ELSE 1 END, 0, id, CASE col WHEN '' THEN format('REVOKE ALL ON %s FROM %s', name, relowner::regrole) END || ARRAY(
    SELECT format('GRANT %s ON %s TO %s%s', string_agg(privilege || col, ', ' ORDER BY place), name, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
      CASE WHEN grantable THEN ' WITH GRANT OPTION' END)
    FROM aclexplode(CASE WHEN cardinality(acl) > 0 THEN acl END) WITH ORDINALITY items (grantor, grantee, privilege, grantable, place) GROUP BY grantee, grantable ORDER BY min(place))
  FROM (SELECT oid, name, '', relacl, relowner FROM tree WHERE relacl <> acldefault('r', relowner)
    UNION ALL SELECT seqrelid, 'SEQUENCE ' || own, '', relacl, relowner FROM sequences WHERE identity AND relacl <> acldefault('s', relowner)
    UNION ALL SELECT attrelid, name, ' (' || col || ')', attacl, relowner FROM columns WHERE cardinality(attacl) > 0) granted (id, name, col, acl, relowner)
  UNION ALL SELECT 'ARRIVE', 2, 0, oid, ARRAY[
    format('ALTER TABLE %s ADD CONSTRAINT %I %s', name, conname, definition) || CASE WHEN convalidated THEN ' NOT VALID' ELSE '' END,
    format('COMMENT ON CONSTRAINT %I ON %s IS ', conname, name) || quote_literal(CASE WHEN convalidated THEN concat_ws(' ', mark, comment) ELSE comment END)]
  FROM given, constraints WHERE contype = 'f'
  UNION ALL SELECT 'ARRIVE', 3, 0, oid, ARRAY[pg_get_triggerdef(oid)] FROM triggers WHERE tgparentid = 0
  UNION ALL SELECT 'ARRIVE', 4, 0, oid, ARRAY[format('ALTER TABLE ONLY %s %s %s %I', name, CASE state WHEN 'D' THEN 'DISABLE' WHEN 'R' THEN 'ENABLE REPLICA' ELSE 'ENABLE ALWAYS' END, kind, own)]
  FROM (SELECT oid, name, 'TRIGGER', tgname, tgenabled FROM triggers UNION ALL SELECT oid, name, 'RULE', rulename, ev_enabled FROM rules WHERE own) firing (oid, name, kind, own, state)
  WHERE state <> 'O'
  UNION ALL SELECT 'ARRIVE', 3, 0, oid, ARRAY[CASE WHEN rulename <> '_RETURN' THEN 'CREATE OR REPLACE' || substr(pg_get_ruledef(oid), 7)
    ELSE concat('CREATE OR REPLACE VIEW ', name, ' WITH (' || nullif(array_to_string(ARRAY(SELECT o FROM unnest(reloptions) o WHERE o !~ '^pg_'), ', '), '') || ')', ' AS ', pg_get_viewdef(ev_class)) END]
  FROM rules WHERE NOT generated
  UNION ALL SELECT 'ARRIVE', 3, 0, oid, ARRAY[CASE WHEN NOT own THEN 'ALTER ' || name ELSE format('CREATE %s AS %s FOR %s TO %s', name,
    CASE WHEN polpermissive THEN 'PERMISSIVE' ELSE 'RESTRICTIVE' END,
    CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE' ELSE 'ALL' END,
    (SELECT string_agg(CASE role WHEN 0 THEN 'PUBLIC' ELSE role::regrole::text END, ', ') FROM unnest(polroles) role)) END || conditions]
  FROM policies
  UNION ALL SELECT 'ARRIVE', 3, 0, objid, ARRAY[pg_get_functiondef(objid)] FROM needing WHERE classid = 'pg_proc'::regclass
  UNION ALL SELECT 'ARRIVE', 5, 0, id, ARRAY[format('%s ON %s %s IS %L', verb,
    CASE type WHEN 'table column' THEN 'COLUMN' WHEN 'table constraint' THEN 'CONSTRAINT' WHEN 'statistics object' THEN 'STATISTICS' ELSE type END, identity, text)]
  FROM annotated, LATERAL (
    SELECT 'COMMENT', objsubid, description FROM pg_description WHERE classoid = class AND objoid = id
    UNION ALL SELECT 'SECURITY LABEL FOR ' || quote_ident(provider), objsubid, label FROM pg_seclabel WHERE classoid = class AND objoid = id OFFSET 0) notes (verb, part, text),
    pg_identify_object(class, id, part)
  UNION ALL SELECT 'ARRIVE', 5, 0, id, ARRAY[format('ALTER %s %s DEPENDS ON EXTENSION %I', type, identity, extname)]
  FROM annotated, LATERAL (SELECT (SELECT extname FROM pg_extension WHERE oid = refobjid) FROM pg_depend WHERE classid = class AND objid = id AND deptype = 'x' OFFSET 0) d,
    pg_identify_object(class, id, 0)
) rows (phase, rank, level, id, statements)
ORDER BY rank, level, id, statements
