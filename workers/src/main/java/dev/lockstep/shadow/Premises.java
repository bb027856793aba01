package dev.lockstep.shadow;

import dev.lockstep.connection.Db;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * What a workshop's work rests on, and must be the same in the vote as at its beginning. Each part
 * is kept as a digest.
 */
final class Premises {
  /** The places in the stored list. Those up to NEWEST say what to look at. */
  private static final int WATCHED = 0;

  private static final int COPIED = 1;
  private static final int OWN = 2;
  private static final int TYPES = 3;
  private static final int SEQUENCES = 4;
  private static final int SCHEMAS = 5;
  private static final int NEWEST = 6;
  private static final int STORAGE = 7;
  static final int SHAPE = 8;
  private static final int MEANINGS = 9;
  private static final int SETTINGS = 10;

  /** Those that bear on the values of an expression. */
  static final List<String> VALUE_SETTINGS =
      List.of(
          "search_path",
          "TimeZone",
          "DateStyle",
          "IntervalStyle",
          "extra_float_digits",
          "bytea_output",
          "lc_monetary",
          "lc_numeric",
          "lc_time",
          "default_text_search_config",
          "xmloption",
          "xmlbinary",
          "array_nulls");

  /**
   * A TRUNCATE or a rewrite gives a table a new file. A trigger that was disabled for a while has a
   * new row.
   */
  private static final String OF_STORAGE =
      """
      SELECT pg_catalog.md5(pg_catalog.concat(
        ARRAY(SELECT ROW(oid, relfilenode, relname, relnamespace)::text FROM pg_catalog.pg_class WHERE oid = ANY (ids) ORDER BY oid),
        ARRAY(SELECT inhrelid FROM pg_catalog.pg_inherits WHERE inhparent = ANY (ids) ORDER BY 1),
        ARRAY(SELECT ROW(oid, xmin)::text FROM pg_catalog.pg_trigger g WHERE tgrelid = ANY (ids) AND tgname ~ '^lockstep_tmp_' AND EXISTS (
          SELECT FROM pg_catalog.pg_depend JOIN pg_catalog.pg_proc p ON (p.tableoid, p.oid) = (refclassid, refobjid)
          WHERE (classid, objid) = (g.tableoid, g.oid) AND pronamespace::pg_catalog.regnamespace::text = ?) ORDER BY oid)))
      FROM (VALUES (?::oid[])) given (ids)
      """;

  private static final String OF_SHAPE =
      """
      SELECT pg_catalog.md5(pg_catalog.concat(
        ARRAY(SELECT ROW(attnum, attname, atttypid, atttypmod, attcollation, attnotnull, attgenerated)::text FROM pg_catalog.pg_attribute
          WHERE attrelid = ANY (ids) AND attnum > 0 ORDER BY attrelid, attnum),
        ARRAY(SELECT DISTINCT ROW(k.oid, convalidated)::text FROM pg_catalog.pg_depend JOIN pg_catalog.pg_constraint k ON (k.tableoid, k.oid) = (classid, objid)
          WHERE refclassid = 'pg_catalog.pg_class'::pg_catalog.regclass AND refobjid = ANY (copied) AND conname !~ '^lockstep_tmp_' ORDER BY 1),
        ARRAY(SELECT indexrelid FROM pg_catalog.pg_index WHERE indrelid = ANY (copied)
          AND (SELECT relname !~ '^lockstep_tmp_|_cc(new|old)[0-9]*$' FROM pg_catalog.pg_class WHERE oid = indexrelid) ORDER BY 1),
        ARRAY(SELECT oid FROM pg_catalog.pg_attrdef WHERE adrelid = ANY (copied) ORDER BY 1),
        ARRAY(SELECT oid FROM pg_catalog.pg_class WHERE oid = ANY (own) ORDER BY 1),
        (SELECT pg_catalog.count(*) FROM {turn})))
      FROM (VALUES (?::oid[], ?::oid[], ?::oid[])) given (ids, copied, own)
      """;

  /**
   * The users' objects that the workshop's queries and the shadows' expressions name, with the
   * types that those are made of. PostgreSQL records no dependency on its own objects.
   */
  private static final String REACHED =
      """
      WITH RECURSIVE given (own, types) AS (VALUES (?::oid[], ?::oid[])),
      reached (class, id) AS (
        SELECT named.refclassid, named.refobjid FROM given, pg_catalog.pg_depend part JOIN pg_catalog.pg_depend named USING (classid, objid)
        WHERE part.refclassid = 'pg_catalog.pg_class'::pg_catalog.regclass AND part.refobjid = ANY (own) AND part.deptype IN ('a', 'i')
          AND part.classid <> 'pg_catalog.pg_trigger'::pg_catalog.regclass AND named.deptype = 'n' AND named.refclassid <> 'pg_catalog.pg_namespace'::pg_catalog.regclass
        UNION SELECT 'pg_catalog.pg_type'::pg_catalog.regclass, pg_catalog.unnest(types) FROM given
        UNION SELECT part_class, part FROM reached, LATERAL (
          SELECT t.tableoid, pg_catalog.unnest(ARRAY[typelem, typbasetype] || ARRAY(SELECT atttypid FROM pg_catalog.pg_attribute WHERE attrelid = typrelid AND attnum > 0)
            || ARRAY(SELECT rngsubtype FROM pg_catalog.pg_range WHERE id IN (rngtypid, rngmultitypid)))
          FROM pg_catalog.pg_type t WHERE (t.tableoid, t.oid) = (class, id)
          UNION ALL SELECT refclassid, refobjid FROM pg_catalog.pg_constraint k JOIN pg_catalog.pg_depend ON (classid, objid) = (k.tableoid, k.oid) WHERE contypid = id
          UNION ALL SELECT 'pg_catalog.pg_proc'::pg_catalog.regclass, oprcode FROM pg_catalog.pg_operator o WHERE (o.tableoid, o.oid) = (class, id)) parts (part_class, part)
        WHERE part >= 16384),
      code AS (
        SELECT pronamespace FROM reached JOIN pg_catalog.pg_proc p ON (p.tableoid, p.oid) = (class, id)
        WHERE pronamespace::pg_catalog.regnamespace::text !~ '^lockstep_tmp_' AND (SELECT lanname NOT IN ('c', 'internal') FROM pg_catalog.pg_language WHERE oid = prolang)
        UNION SELECT cfgnamespace FROM reached JOIN pg_catalog.pg_ts_config c ON (c.tableoid, c.oid) = (class, id))
      SELECT ARRAY(SELECT id FROM reached WHERE class = 'pg_catalog.pg_type'::pg_catalog.regclass AND id >= 16384)::text,
        ARRAY(SELECT id FROM reached JOIN pg_catalog.pg_class c ON (c.tableoid, c.oid) = (class, id) WHERE relkind = 'S')::text,
        ARRAY(SELECT oid FROM pg_catalog.pg_namespace WHERE EXISTS (TABLE code) AND nspname !~ '^(pg_|lockstep_)'
          AND (NOT ? OR nspname = ANY (pg_catalog.current_schemas(false)) OR oid IN (TABLE code)))::text,
        (SELECT pg_catalog.max(oid) FROM pg_catalog.pg_type)::text
      """;

  /**
   * A user's function may use anything of the schemas, so any change of theirs counts. A new label
   * of an enum changes no value.
   */
  private static final String OF_MEANINGS =
      """
      WITH given (types, sequences, schemas, newest) AS (VALUES (?::oid[], ?::oid[], ?::oid[], ?::oid)),
      all_types AS (
        SELECT t.* FROM given, pg_catalog.pg_type t WHERE oid = ANY (types)
        UNION ALL SELECT t.* FROM given, pg_catalog.pg_type t WHERE schemas <> '{}' AND typnamespace = ANY (schemas) AND typtype IN ('e', 'd') AND oid <= newest AND oid <> ALL (types))
      SELECT pg_catalog.md5(pg_catalog.concat(
        ARRAY(SELECT ROW(oid, typbasetype, typtypmod, typnotnull, typdefault,
            ARRAY(SELECT enumlabel FROM pg_catalog.pg_enum e WHERE enumtypid = t.oid AND e.oid <= newest ORDER BY e.oid),
            ARRAY(SELECT k.oid FROM pg_catalog.pg_constraint k WHERE contypid = t.oid ORDER BY 1),
            ARRAY(SELECT ROW(attname, atttypid)::text FROM pg_catalog.pg_attribute WHERE attrelid = typrelid AND attnum > 0 ORDER BY attnum))::text
          FROM all_types t ORDER BY oid),
        ARRAY(SELECT ROW(oid, relfilenode)::text FROM pg_catalog.pg_class WHERE oid = ANY (sequences) ORDER BY oid),
        CASE WHEN schemas <> '{}' THEN ARRAY(
          SELECT ROW(oid, proname, proargtypes, prosrc, prosqlbody, proconfig, proargdefaults, proisstrict, provolatile)::text FROM pg_catalog.pg_proc WHERE oid >= 16384 AND pronamespace = ANY (schemas)
          UNION ALL SELECT ROW(oid, oprcode::oid)::text FROM pg_catalog.pg_operator WHERE oprnamespace = ANY (schemas)
          UNION ALL SELECT ROW(oid, castfunc)::text FROM pg_catalog.pg_cast WHERE oid >= 16384 AND oid <= newest
          UNION ALL SELECT ROW(mapcfg, xmin)::text FROM pg_catalog.pg_ts_config_map WHERE mapcfg >= 16384 AND mapcfg <= newest
          UNION ALL SELECT ROW(oid, xmin)::text FROM pg_catalog.pg_ts_dict WHERE dictnamespace = ANY (schemas) ORDER BY 1) END))
      FROM given
      """;

  private final Workshop workshop;
  private final List<String> stored;

  Premises(Workshop workshop, List<String> stored) {
    this.workshop = workshop;
    this.stored = stored;
  }

  /** Notes what to look at. {@code own} are the workshop's relations and the shadows. */
  static Premises of(Workshop workshop, Db db, Orders orders, Set<Long> own, Set<Long> types)
      throws SQLException {
    List<String> parts =
        new ArrayList<>(List.of(oids(orders.watched), oids(orders.copied), oids(own)));
    parts.addAll(
        db.list(
                REACHED,
                row ->
                    List.of(row.getString(1), row.getString(2), row.getString(3), row.getString(4)),
                oids(own),
                oids(types),
                workshop.run.isPerTenant())
            .get(0));
    return new Premises(workshop, parts);
  }

  /** With the digests as they are now, for the workshop to keep. */
  List<String> taken(Db db) throws SQLException {
    return Stream.concat(
            stored.stream(), Stream.of(storage(db), shape(db), meanings(db), settings(db)))
        .toList();
  }

  /** Under the script's settings, and before any of its other statements. */
  boolean hold(Db db) throws SQLException {
    return hasShape(db) && hasStorage(db) && hasMeanings(db) && hasSettings(db);
  }

  boolean hasStorage(Db db) throws SQLException {
    return storage(db).equals(stored.get(STORAGE));
  }

  boolean hasShape(Db db) throws SQLException {
    return shape(db).equals(stored.get(SHAPE));
  }

  boolean hasMeanings(Db db) throws SQLException {
    return meanings(db).equals(stored.get(MEANINGS));
  }

  boolean hasSettings(Db db) throws SQLException {
    return settings(db).equals(stored.get(SETTINGS));
  }

  List<String> watchedNames(Db db) throws SQLException {
    return db.texts(
        "SELECT pg_catalog.format('%s.%I', relnamespace::pg_catalog.regnamespace, relname) FROM pg_catalog.pg_class WHERE oid = ANY (?::oid[]) ORDER BY oid",
        stored.get(WATCHED));
  }

  private String storage(Db db) throws SQLException {
    return db.listOften(OF_STORAGE, row -> row.getString(1), workshop.schema, stored.get(WATCHED))
        .get(0);
  }

  private String shape(Db db) throws SQLException {
    return db.texts(
            OF_SHAPE.replace("{turn}", workshop.name("turn")),
            stored.get(WATCHED),
            stored.get(COPIED),
            stored.get(OWN))
        .get(0);
  }

  private String meanings(Db db) throws SQLException {
    return db.texts(
            OF_MEANINGS,
            stored.get(TYPES),
            stored.get(SEQUENCES),
            stored.get(SCHEMAS),
            stored.get(NEWEST))
        .get(0);
  }

  private static String settings(Db db) throws SQLException {
    return db.texts(
            "SELECT pg_catalog.md5(ARRAY(SELECT pg_catalog.current_setting(pg_catalog.unnest(?::text[])))::text)",
            (Object) VALUE_SETTINGS.toArray(String[]::new))
        .get(0);
  }

  private static String oids(Set<Long> ids) {
    return ids.stream().map(String::valueOf).collect(Collectors.joining(",", "{", "}"));
  }
}
