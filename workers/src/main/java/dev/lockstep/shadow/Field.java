package dev.lockstep.shadow;

import dev.lockstep.connection.Db;
import java.sql.SQLException;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;
import org.postgresql.core.Oid;

/**
 * A column of a stand-in, at some point of the script.
 *
 * @param type with its modifier
 * @param collation the whole clause, or empty
 * @param limit the string type with a length that its values must fit, or empty
 * @param unlimited that type without the length
 * @param typeDefault its domain's
 * @param sequence the options of the sequence that it owns
 * @param composite whether its values are rows, also under a domain or in an array
 */
record Field(
    int number,
    String name,
    long typeOid,
    int modifier,
    String type,
    String collation,
    String limit,
    String unlimited,
    @Nullable String ownDefault,
    @Nullable String typeDefault,
    @Nullable String generated,
    @Nullable String sequence,
    boolean virtual,
    boolean composite,
    boolean array) {
  private static final String ALL =
      """
      WITH RECURSIVE columns AS (SELECT * FROM pg_attribute WHERE attrelid = ?::bigint::oid AND attnum > 0 AND NOT attisdropped),
      bases (number, id, modifier, brackets) AS (
        SELECT attnum, atttypid, atttypmod, '' FROM columns
        UNION ALL SELECT number, CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END, CASE typtype WHEN 'd' THEN typtypmod ELSE modifier END,
          CASE typtype WHEN 'd' THEN brackets ELSE '[]' END
        FROM bases, LATERAL (SELECT * FROM pg_type WHERE oid = id OFFSET 0) t WHERE typtype = 'd' OR (typelem <> 0 AND typlen = -1))
      SELECT attnum, attname, atttypid, atttypmod, format_type(atttypid, atttypmod), coalesce(' COLLATE ' || nullif(attcollation, 0)::regcollation, ''),
        coalesce(format_type(id, modifier) || brackets, ''), coalesce(format_type(id, -1) || brackets, ''),
        CASE WHEN attgenerated = '' THEN expression END, (SELECT pg_get_expr(typdefaultbin, 0) FROM pg_type WHERE oid = atttypid),
        CASE WHEN attgenerated <> '' THEN expression END,
        (SELECT format('AS %s START %s INCREMENT %s MINVALUE %s MAXVALUE %s %s CYCLE', seqtypid::regtype, seqstart, seqincrement, seqmin, seqmax, CASE WHEN seqcycle THEN '' ELSE 'NO' END)
          FROM pg_depend JOIN pg_sequence ON seqrelid = objid
          WHERE refclassid = 'pg_class'::regclass AND classid = refclassid AND refobjid = attrelid AND refobjsubid = attnum LIMIT 1),
        attgenerated = 'v', EXISTS (SELECT FROM bases b WHERE b.number = attnum AND (SELECT typtype = 'c' FROM pg_type WHERE oid = b.id)),
        EXISTS (SELECT FROM bases b WHERE b.number = attnum AND b.brackets <> '')
      FROM columns LEFT JOIN bases ON number = attnum AND modifier >= 0 AND id = ANY ('{bpchar, varchar, bit, varbit}'::regtype[]),
        LATERAL (SELECT (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef WHERE adrelid = attrelid AND adnum = attnum)) d (expression)
      ORDER BY attnum
      """;

  /** Each holds all values of those before it. */
  private static final List<Long> NUMBERS =
      List.of((long) Oid.INT2, (long) Oid.INT4, (long) Oid.INT8, (long) Oid.NUMERIC);

  static final Set<Long> TEXTS = Set.of((long) Oid.TEXT, (long) Oid.VARCHAR);

  /** Any other type is hashed as its text. */
  private static final Set<Integer> HASHED =
      Set.of(
          Oid.BOOL,
          Oid.INT2,
          Oid.INT4,
          Oid.INT8,
          Oid.FLOAT4,
          Oid.FLOAT8,
          Oid.NUMERIC,
          Oid.UUID,
          Oid.DATE,
          Oid.TIMESTAMP,
          Oid.TIMESTAMPTZ,
          Oid.TEXT,
          Oid.VARCHAR,
          Oid.BYTEA,
          Oid.JSONB);

  /** Under {@link Pinned} settings. */
  static List<Field> of(Db db, long table) throws SQLException {
    return db.listOften(
        ALL,
        row ->
            new Field(
                row.getInt(1),
                row.getString(2),
                row.getLong(3),
                row.getInt(4),
                row.getString(5),
                row.getString(6),
                row.getString(7),
                row.getString(8),
                row.getString(9),
                row.getString(10),
                row.getString(11),
                row.getString(12),
                row.getBoolean(13),
                row.getBoolean(14),
                row.getBoolean(15)),
        table);
  }

  String quoted() {
    return Db.name(name);
  }

  String hashable() {
    return quoted() + (HASHED.contains((int) typeOid) ? "" : "::pg_catalog.text");
  }

  /** Whether a cast from the other cannot fail, and keeps equal values equal and others apart. */
  boolean widens(Field old) {
    boolean longer = modifier < 0 || (old.modifier >= 0 && modifier >= old.modifier);
    return collation.equals(old.collation)
        && ((typeOid == old.typeOid && modifier == old.modifier)
            || (TEXTS.contains(typeOid) && TEXTS.contains(old.typeOid) && longer)
            || (NUMBERS.contains(old.typeOid)
                && NUMBERS.indexOf(typeOid) >= NUMBERS.indexOf(old.typeOid)
                && modifier < 0));
  }
}
