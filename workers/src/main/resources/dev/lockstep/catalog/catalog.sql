-- Each query gives kind, name, parent, and an array of facet names and values in turn. A null value is left out.
-- Nothing here shows an OID, a column's number or a sequence's value.
--
-- Between /* 15 */ and /* end */ stands what older versions of PostgreSQL lack.
--
-- Words in braces stand for:
--   {namespaces}                  the users' schemas
--   {relations}                   their relations, without Lockstep's temporary ones
--   {final NAME}                  true unless it is a name that Lockstep has generated
--   {own CATALOG OID}             true unless the object belongs to an extension
--   {owner ROLE}                  the role's name; the workers' roles all count as one
--   {grants ACL KIND OWNER}       the privileges, unless they are the default ones
--   {comment CATALOG OID SUB}     the comment
--   {sorted ARRAY}                its elements, in an order that does not depend on how they were given
--   {settable OPTIONS}            those of a column's options that a user can set; PostgreSQL keeps others there too

SELECT 'schema', quote_ident(n.nspname), '', ARRAY[
    'owner', {owner n.nspowner}, 'grants', {grants n.nspacl 'n' n.nspowner}, 'comment', {comment pg_namespace n.oid 0}]
FROM pg_namespace n WHERE n.oid IN {namespaces} AND {own pg_namespace n.oid};

SELECT 'extension', quote_ident(e.extname), '', ARRAY[
    'version', e.extversion, 'schema', e.extnamespace::regnamespace::text, 'comment', {comment pg_extension e.oid 0}]
FROM pg_extension e;

SELECT CASE c.relkind WHEN 'v' THEN 'view' WHEN 'm' THEN 'materialized view' WHEN 'f' THEN 'foreign table'
    WHEN 'S' THEN 'sequence' ELSE CASE WHEN c.relispartition THEN 'partition' ELSE 'table' END END,
  c.oid::regclass::text,
  coalesce(CASE WHEN c.relkind = 'S' THEN (SELECT d.refobjid::regclass::text FROM pg_depend d WHERE d.classid = c.tableoid
    AND d.objid = c.oid AND d.refclassid = c.tableoid AND d.deptype IN ('a', 'i') LIMIT 1) END, c.relnamespace::regnamespace::text),
  ARRAY[
    'owner', {owner c.relowner},
    'grants', {grants c.relacl (CASE c.relkind WHEN 'S' THEN 's' ELSE 'r' END) c.relowner},
    'comment', {comment pg_class c.oid 0},
    'definition', CASE WHEN c.relkind IN ('v', 'm') THEN pg_get_viewdef(c.oid, true) END,
    'column order', CASE WHEN c.relkind <> 'S' THEN (SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum)
      FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped AND {final attname}) END,
    'partitioned by', CASE WHEN c.relkind = 'p' THEN pg_get_partkeydef(c.oid) END,
    'bounds', pg_get_expr(c.relpartbound, c.oid, true),
    'inherits', (SELECT string_agg(inhparent::regclass::text, ', ' ORDER BY inhseqno) FROM pg_inherits WHERE inhrelid = c.oid),
    'unlogged', CASE WHEN c.relpersistence = 'u' THEN 'yes' END,
    'row security', nullif(concat_ws(', ', CASE WHEN c.relrowsecurity THEN 'enabled' END, CASE WHEN c.relforcerowsecurity THEN 'forced' END), ''),
    'replica identity', CASE WHEN c.relkind IN ('r', 'p') THEN CASE c.relreplident WHEN 'f' THEN 'full' WHEN 'n' THEN 'nothing' WHEN 'i' THEN 'index' END END,
    'options', (SELECT string_agg(o, ', ' ORDER BY o COLLATE "C") FROM unnest(c.reloptions
      || ARRAY(SELECT 'toast.' || unnest(reloptions) FROM pg_class WHERE oid = c.reltoastrelid)) o WHERE o !~ '^(toast[.])?pg_'),
    'tablespace', (SELECT spcname::text FROM pg_tablespace WHERE oid = c.reltablespace),
    'access method', (SELECT amname::text FROM pg_am WHERE oid = c.relam AND amname <> 'heap'),
    'server', CASE WHEN c.relkind = 'f' THEN (SELECT concat_ws(' ', srvname, {sorted ftoptions})
      FROM pg_foreign_table JOIN pg_foreign_server s ON s.oid = ftserver WHERE ftrelid = c.oid) END,
    'settings', CASE WHEN c.relkind = 'S' THEN (SELECT format('AS %s INCREMENT %s MINVALUE %s MAXVALUE %s START %s CACHE %s%s',
      seqtypid::regtype, seqincrement, seqmin, seqmax, seqstart, seqcache, CASE WHEN seqcycle THEN ' CYCLE' END)
      FROM pg_sequence WHERE seqrelid = c.oid) END]
FROM {relations} c WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f', 'S');

SELECT 'column', c.oid::regclass || '.' || quote_ident(a.attname), c.oid::regclass::text, ARRAY[
    'type', format_type(a.atttypid, a.atttypmod),
    'collation', CASE WHEN a.attcollation <> t.typcollation THEN a.attcollation::regcollation::text END,
    'not null', CASE WHEN a.attnotnull THEN 'yes' END,
    CASE WHEN a.attgenerated = '' THEN 'default' WHEN a.attgenerated = 's' THEN 'generated' ELSE 'virtual' END, pg_get_expr(d.adbin, d.adrelid, true),
    'identity', CASE WHEN c.relispartition THEN NULL WHEN a.attidentity = 'a' THEN 'always' WHEN a.attidentity = 'd' THEN 'by default' END,
    'storage', CASE WHEN a.attstorage <> t.typstorage THEN a.attstorage::text END,
    'compression', nullif(a.attcompression::text, ''),
    'options', {settable a.attoptions},
    'statistics', nullif(a.attstattarget, -1)::text,
    'grants', {grants a.attacl 'c' c.relowner},
    'comment', {comment pg_class c.oid a.attnum}]
FROM {relations} c
JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped AND {final a.attname}
JOIN pg_type t ON t.oid = a.atttypid
LEFT JOIN pg_attrdef d ON d.adrelid = c.oid AND d.adnum = a.attnum
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f', 'c');

-- NOT NULL stands with its column. The foreign keys that PostgreSQL derives for partitions have names that vary.
-- One that a sweep is yet to validate counts as validated.
SELECT 'constraint', o.name || '.' || quote_ident(k.conname), o.name, ARRAY[
    'disabled', (SELECT 'yes' FROM pg_trigger WHERE tgconstraint = k.oid AND tgenabled = 'D' LIMIT 1),
    'definition', CASE WHEN written.comment ~ '^lockstep_old_' THEN regexp_replace(pg_get_constraintdef(k.oid, true), ' NOT VALID$', '')
      ELSE pg_get_constraintdef(k.oid, true) END,
    'comment', nullif(regexp_replace(written.comment, '^lockstep_old_[0-9a-z_]+ ?', ''), '')]
FROM pg_constraint k, LATERAL (SELECT CASE WHEN k.conrelid <> 0 THEN k.conrelid::regclass::text ELSE k.contypid::regtype::text END) o (name),
  LATERAL (SELECT {comment pg_constraint k.oid 0}) written (comment)
WHERE k.connamespace IN {namespaces} AND k.contype NOT IN ('n', 't') AND NOT (k.contype = 'f' AND k.conparentid <> 0)
  AND {own pg_class k.conrelid} AND {own pg_type k.contypid} AND {final k.conname};

SELECT 'index', c.oid::regclass::text, i.indrelid::regclass::text, ARRAY[
    'definition', pg_get_indexdef(c.oid, 0, true),
    'invalid', CASE WHEN NOT i.indisvalid THEN 'yes' END,
    'clustered', CASE WHEN i.indisclustered THEN 'yes' END,
    'replica identity', CASE WHEN i.indisreplident THEN 'yes' END,
    'tablespace', (SELECT spcname::text FROM pg_tablespace WHERE oid = c.reltablespace),
    'comment', {comment pg_class c.oid 0}]
FROM {relations} c JOIN pg_index i ON i.indexrelid = c.oid
WHERE {own pg_class i.indrelid} AND (i.indisvalid OR c.relname !~ '_cc(new|old)[0-9]*$');

SELECT CASE t.typtype WHEN 'd' THEN 'domain' ELSE 'type' END, t.oid::regtype::text, t.typnamespace::regnamespace::text, ARRAY[
    'owner', {owner t.typowner}, 'grants', {grants t.typacl 'T' t.typowner}, 'comment', {comment pg_type t.oid 0},
    'definition', CASE t.typtype
      WHEN 'e' THEN 'ENUM (' || coalesce((SELECT string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = t.oid), '') || ')'
      WHEN 'd' THEN format_type(t.typbasetype, t.typtypmod) || CASE WHEN t.typnotnull THEN ' NOT NULL' ELSE '' END
      WHEN 'r' THEN (SELECT format('RANGE (%s, %s, %s)', rngsubtype::regtype, rngcanonical, rngsubdiff) FROM pg_range WHERE rngtypid = t.oid)
      WHEN 'c' THEN 'composite'
      ELSE format('base (%s, %s)', t.typinput, t.typoutput) END,
    'column order', (SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped),
    'default', pg_get_expr(t.typdefaultbin, 0, true)]
FROM pg_type t
WHERE t.typnamespace IN {namespaces} AND {own pg_type t.oid} AND t.typtype <> 'm'
  AND (t.typrelid = 0 OR (SELECT relkind = 'c' FROM pg_class WHERE oid = t.typrelid))
  AND (t.typelem = 0 OR (SELECT e.typarray <> t.oid FROM pg_type e WHERE e.oid = t.typelem));

SELECT CASE p.prokind WHEN 'p' THEN 'procedure' WHEN 'a' THEN 'aggregate' ELSE 'function' END,
  p.oid::regprocedure::text, p.pronamespace::regnamespace::text, ARRAY[
    'owner', {owner p.proowner}, 'grants', {grants p.proacl 'f' p.proowner}, 'comment', {comment pg_proc p.oid 0},
    'definition', CASE WHEN p.prokind = 'a' THEN (SELECT format('SFUNC %s, STYPE %s, FINALFUNC %s, COMBINEFUNC %s, INITCOND %L',
      aggtransfn, aggtranstype::regtype, aggfinalfn, aggcombinefn, agginitval) FROM pg_aggregate WHERE aggfnoid = p.oid)
      ELSE pg_get_functiondef(p.oid) END]
FROM pg_proc p
WHERE p.pronamespace IN {namespaces} AND {final p.proname} AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = p.tableoid AND objid = p.oid AND deptype IN ('e', 'i'));

SELECT 'trigger', c.oid::regclass || '.' || quote_ident(g.tgname), c.oid::regclass::text, ARRAY[
    'definition', pg_get_triggerdef(g.oid, true),
    'fires', CASE g.tgenabled WHEN 'D' THEN 'never' WHEN 'R' THEN 'on replicas' WHEN 'A' THEN 'always' END,
    'comment', {comment pg_trigger g.oid 0}]
FROM {relations} c JOIN pg_trigger g ON g.tgrelid = c.oid WHERE NOT g.tgisinternal AND {final g.tgname};

SELECT 'policy', c.oid::regclass || '.' || quote_ident(p.polname), c.oid::regclass::text, ARRAY[
    'command', CASE p.polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE' ELSE 'ALL' END,
    'restrictive', CASE WHEN NOT p.polpermissive THEN 'yes' END,
    'roles', (SELECT string_agg(role, ', ' ORDER BY role COLLATE "C") FROM unnest(p.polroles) r, LATERAL (SELECT {owner r}) named (role)),
    'using', pg_get_expr(p.polqual, p.polrelid, true),
    'with check', pg_get_expr(p.polwithcheck, p.polrelid, true),
    'comment', {comment pg_policy p.oid 0}]
FROM {relations} c JOIN pg_policy p ON p.polrelid = c.oid;

SELECT 'rule', c.oid::regclass || '.' || quote_ident(r.rulename), c.oid::regclass::text, ARRAY[
    'definition', pg_get_ruledef(r.oid, true), 'comment', {comment pg_rewrite r.oid 0}]
FROM {relations} c JOIN pg_rewrite r ON r.ev_class = c.oid WHERE r.rulename <> '_RETURN';

SELECT 'statistics', s.stxnamespace::regnamespace || '.' || quote_ident(s.stxname), s.stxrelid::regclass::text, ARRAY[
    'definition', pg_get_statisticsobjdef(s.oid)]
FROM pg_statistic_ext s WHERE s.stxnamespace IN {namespaces};

SELECT 'default privileges', concat_ws('.', nullif(d.defaclnamespace, 0)::regnamespace, CASE d.defaclobjtype WHEN 'r' THEN 'tables'
    WHEN 'S' THEN 'sequences' WHEN 'f' THEN 'functions' WHEN 'T' THEN 'types' WHEN 'n' THEN 'schemas' ELSE 'others' END) || '(' || {owner d.defaclrole} || ')',
  coalesce(nullif(d.defaclnamespace, 0)::regnamespace::text, ''), ARRAY['grants', {grants d.defaclacl 'c' d.defaclrole}]
FROM pg_default_acl d
WHERE d.defaclnamespace = 0 OR d.defaclnamespace IN {namespaces};

SELECT 'event trigger', quote_ident(e.evtname), '', ARRAY[
    'definition', concat_ws(' ', e.evtevent, {sorted e.evttags}, e.evtfoid::regprocedure), 'fires', CASE e.evtenabled WHEN 'D' THEN 'never' WHEN 'R' THEN 'on replicas' WHEN 'A' THEN 'always' END]
FROM pg_event_trigger e WHERE {own pg_event_trigger e.oid};

-- Columns that only some versions have are read through jsonb.
SELECT 'publication', quote_ident(p.pubname), '', ARRAY[
    'owner', {owner p.pubowner}, 'comment', {comment pg_publication p.oid 0},
    'publishes', concat_ws(', ', CASE WHEN p.pubinsert THEN 'insert' END, CASE WHEN p.pubupdate THEN 'update' END,
      CASE WHEN p.pubdelete THEN 'delete' END, CASE WHEN p.pubtruncate THEN 'truncate' END),
    'all tables', CASE WHEN p.puballtables THEN 'yes' END,
    'all sequences', CASE WHEN to_jsonb(p) ->> 'puballsequences' = 'true' THEN 'yes' END,
    'via partition root', CASE WHEN p.pubviaroot THEN 'yes' END,
    'generated columns', nullif(to_jsonb(p) ->> 'pubgencols', 'n')]
FROM pg_publication p;

SELECT 'publication', c.oid::regclass || '.' || quote_ident(p.pubname), c.oid::regclass::text, ARRAY[
    /* 15 */ 'where', pg_get_expr(r.prqual, r.prrelid, true),
    'columns', (SELECT string_agg(quote_ident(attname), ', ' ORDER BY attname COLLATE "C") FROM pg_attribute WHERE attrelid = c.oid AND attnum = ANY (r.prattrs)), /* end */
    'excepted', CASE WHEN to_jsonb(r) ->> 'prexcept' = 'true' THEN 'yes' END]
FROM {relations} c JOIN pg_publication_rel r ON r.prrelid = c.oid JOIN pg_publication p ON p.oid = r.prpubid
/* 15 */ UNION ALL SELECT 'publication', s.pnnspid::regnamespace || '.' || quote_ident(p.pubname), s.pnnspid::regnamespace::text, ARRAY['all tables', 'yes']
FROM pg_publication_namespace s JOIN pg_publication p ON p.oid = s.pnpubid WHERE s.pnnspid IN {namespaces} /* end */;

-- A cast stands with the user's type, if it has one.
SELECT 'cast', CASE WHEN into_own THEN t.oid::regtype || ' from ' || s.oid::regtype ELSE s.oid::regtype || ' to ' || t.oid::regtype END,
  CASE WHEN into_own THEN t.oid::regtype::text WHEN s.typnamespace <> builtin THEN s.oid::regtype::text ELSE '' END, ARRAY[
    'function', CASE k.castmethod WHEN 'f' THEN k.castfunc::regprocedure::text WHEN 'i' THEN 'inout' ELSE 'none' END,
    'context', CASE k.castcontext WHEN 'i' THEN 'implicit' WHEN 'a' THEN 'assignment' END,
    'comment', {comment pg_cast k.oid 0}]
FROM pg_cast k JOIN pg_type s ON s.oid = k.castsource JOIN pg_type t ON t.oid = k.casttarget, (SELECT 'pg_catalog'::regnamespace::oid) catalog (builtin),
  LATERAL (SELECT s.typnamespace = builtin AND t.typnamespace <> builtin) direction (into_own)
WHERE k.oid >= 16384 AND (s.typnamespace = builtin OR s.typnamespace IN {namespaces}) AND (t.typnamespace = builtin OR t.typnamespace IN {namespaces})
  AND NOT EXISTS (SELECT FROM pg_depend WHERE classid = k.tableoid AND objid = k.oid AND deptype IN ('e', 'i'));

SELECT 'operator', o.oid::regoperator::text, o.oprnamespace::regnamespace::text, ARRAY[
    'owner', {owner o.oprowner}, 'comment', {comment pg_operator o.oid 0},
    'function', nullif(o.oprcode::oid, 0)::regprocedure::text,
    'commutator', nullif(o.oprcom, 0)::regoperator::text, 'negator', nullif(o.oprnegate, 0)::regoperator::text,
    'restrict', nullif(o.oprrest::oid, 0)::regproc::text, 'join', nullif(o.oprjoin::oid, 0)::regproc::text,
    'hashes', CASE WHEN o.oprcanhash THEN 'yes' END, 'merges', CASE WHEN o.oprcanmerge THEN 'yes' END]
FROM pg_operator o WHERE o.oprnamespace IN {namespaces} AND {own pg_operator o.oid};

-- The version is the operating system's, and no user's setting.
SELECT 'collation', c.collnamespace::regnamespace || '.' || quote_ident(c.collname), c.collnamespace::regnamespace::text, ARRAY[
    'owner', {owner c.collowner}, 'comment', {comment pg_collation c.oid 0},
    'provider', CASE c.collprovider WHEN 'i' THEN 'icu' WHEN 'b' THEN 'builtin' ELSE 'libc' END,
    'locale', coalesce(to_jsonb(c) ->> 'colllocale', to_jsonb(c) ->> 'colliculocale', c.collcollate::text),
    'ctype', nullif(c.collctype::text, c.collcollate::text),
    'rules', to_jsonb(c) ->> 'collicurules',
    'deterministic', CASE WHEN NOT c.collisdeterministic THEN 'no' END]
FROM pg_collation c WHERE c.collnamespace IN {namespaces} AND {own pg_collation c.oid};

SELECT 'security label', o.identity || '.' || quote_ident(l.provider),
  CASE WHEN l.objsubid <> 0 THEN l.objoid::regclass::text WHEN home IS NULL THEN '' ELSE o.identity END, ARRAY['label', l.label]
FROM pg_seclabel l, pg_identify_object(l.classoid, l.objoid, l.objsubid) o,
  LATERAL (SELECT CASE WHEN l.classoid = 'pg_namespace'::regclass THEN l.objoid ELSE to_regnamespace(o.schema)::oid END) place (home)
WHERE l.classoid <> 'pg_largeobject'::regclass AND (home IS NULL OR home IN {namespaces}) AND o.identity !~ 'lockstep_(tmp|old)_';
