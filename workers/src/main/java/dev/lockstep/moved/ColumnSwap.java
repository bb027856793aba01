package dev.lockstep.moved;

import dev.lockstep.catalog.CatalogQueries;
import dev.lockstep.connection.Db;
import dev.lockstep.operation.Table;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;

/**
 * Drops a column, and puts a new one in its place with all that belongs to it: its default,
 * sequences, grants, comment and settings.
 */
final class ColumnSwap {
  private static final String COLUMN =
      """
      FROM pg_catalog.pg_attribute a, LATERAL (SELECT a.attrelid::pg_catalog.regclass::text, pg_catalog.quote_ident(a.attname)) names (tab, col),
        LATERAL (SELECT 'ALTER TABLE ' || tab || ' ALTER ' || col) heads (head), LATERAL (%s) statements (rank, statement)
      WHERE a.attrelid = ? AND a.attname = ?::name AND statement IS NOT NULL ORDER BY rank
      """;

  private static final String SEQUENCES =
      """
      pg_catalog.pg_depend d JOIN pg_catalog.pg_sequence s ON s.seqrelid = d.objid JOIN pg_catalog.pg_class c ON c.oid = d.objid
      WHERE d.classid = c.tableoid AND d.refclassid = c.tableoid AND d.refobjid = a.attrelid AND d.refobjsubid = a.attnum
      """;

  private static final String GRANTEE =
      "CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::pg_catalog.regrole::text END || CASE WHEN is_grantable THEN ' WITH GRANT OPTION' ELSE '' END";

  /**
   * A serial column's sequence moves. An identity's cannot, so it takes the new type, as under
   * ALTER TYPE, and is then copied.
   */
  private static final String BEFORE =
      query(
          """
      SELECT 1, 'ALTER SEQUENCE ' || c.oid::pg_catalog.regclass || CASE d.deptype WHEN 'a' THEN ' OWNED BY ' || tab || '.' || new.attname
        ELSE ' AS ' || new.atttypid::pg_catalog.regtype END
      FROM pg_catalog.pg_attribute new, {sequences} AND new.attrelid = a.attrelid AND new.attname = ?::name
      """);

  /** Asked of the old column. The statements run once the new one has its name. */
  private static final String AFTER =
      query(
          """
      SELECT 1, head || ' SET NOT NULL' WHERE a.attnotnull
      UNION ALL SELECT 0, pg_catalog.format('ALTER TABLE %s ADD CONSTRAINT %I %s', tab, conname, pg_catalog.pg_get_constraintdef(oid))
      FROM pg_catalog.pg_constraint WHERE conrelid = a.attrelid AND contype = 'n' AND conkey[1] = a.attnum
      UNION ALL SELECT 2, pg_catalog.format('COMMENT ON CONSTRAINT %I ON %s IS %L', conname, tab, pg_catalog.obj_description(oid, 'pg_constraint'))
      FROM pg_catalog.pg_constraint WHERE conrelid = a.attrelid AND contype = 'n' AND conkey[1] = a.attnum
      UNION ALL SELECT 2, head || ' SET DEFAULT ' || pg_catalog.pg_get_expr(adbin, adrelid) FROM pg_catalog.pg_attrdef WHERE adrelid = a.attrelid AND adnum = a.attnum
      UNION ALL SELECT 2, 'COMMENT ON COLUMN ' || tab || '.' || col || ' IS ' || pg_catalog.quote_literal(pg_catalog.col_description(a.attrelid, a.attnum))
      UNION ALL SELECT 2, head || ' SET STATISTICS ' || nullif(a.attstattarget, -1)
      UNION ALL SELECT 2, head || ' SET (' || {options} || ')'
      UNION ALL SELECT 2 + place, pg_catalog.format('GRANT %s (%s) ON %s TO ', privilege, col, tab) || {grantee}
      FROM pg_catalog.aclexplode(a.attacl) WITH ORDINALITY acl (grantor, grantee, privilege, is_grantable, place)
      UNION ALL SELECT 2, pg_catalog.format('%s ADD GENERATED %s AS IDENTITY (SEQUENCE NAME %s.%I START %s INCREMENT %s MINVALUE %s MAXVALUE %s CACHE %s %s CYCLE)',
        head, CASE a.attidentity WHEN 'a' THEN 'ALWAYS' ELSE 'BY DEFAULT' END, c.relnamespace::pg_catalog.regnamespace, c.relname,
        seqstart, seqincrement, seqmin, seqmax, seqcache, CASE WHEN seqcycle THEN '' ELSE 'NO' END) FROM {sequences} AND d.deptype = 'i'
      UNION ALL SELECT 3, 'COMMENT ON SEQUENCE ' || c.oid::pg_catalog.regclass || ' IS ' || pg_catalog.quote_literal(pg_catalog.obj_description(c.oid, 'pg_class'))
      FROM {sequences} AND d.deptype = 'i'
      """);

  private static final String IDENTITY =
      query("SELECT 1, c.oid::pg_catalog.regclass::text FROM {sequences} AND d.deptype = 'i'");

  private static final String SEQUENCE_GRANTS =
      """
      FROM pg_catalog.pg_class c, pg_catalog.aclexplode(c.relacl) WITH ORDINALITY acl (grantor, grantee, privilege, is_grantable, place)
      WHERE c.oid = ?::pg_catalog.regclass AND grantee <> c.relowner
      """;

  private ColumnSwap() {}

  /**
   * The column's indexes and constraints go with it, but no foreign key may refer to it any more.
   */
  static void swap(Db db, Table table, String staged, String column) throws SQLException {
    db.sendAll(db.texts(BEFORE, staged, table.oid(), column));
    List<String> after = db.texts(AFTER, table.oid(), column);
    String identity = db.texts(IDENTITY, table.oid(), column).stream().findFirst().orElse(null);
    List<String> sequenceState = identity == null ? List.of() : stateOf(db, identity);
    db.send(table.alter("DROP " + Db.name(column)));
    db.send(table.alter("RENAME " + staged + " TO " + Db.name(column)));
    db.sendAll(after);
    if (identity != null) {
      // Default privileges may have given the new sequence what the old one lacked.
      db.sendAll(
          db.texts(
              "SELECT DISTINCT 'REVOKE ALL ON SEQUENCE ' || c.oid::pg_catalog.regclass || ' FROM ' || CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::pg_catalog.regrole::text END "
                  + SEQUENCE_GRANTS,
              identity));
      db.sendAll(sequenceState);
    }
  }

  private static List<String> stateOf(Db db, String sequence) throws SQLException {
    List<String> statements =
        new ArrayList<>(
            db.texts(
                "SELECT pg_catalog.format('SELECT pg_catalog.setval(%L, %s, %L)', ?::text, last_value, is_called) FROM "
                    + sequence,
                sequence));
    statements.addAll(
        db.texts(
            "SELECT 'GRANT ' || privilege || ' ON SEQUENCE ' || c.oid::pg_catalog.regclass || ' TO ' || "
                + GRANTEE
                + " "
                + SEQUENCE_GRANTS
                + " ORDER BY place",
            sequence));
    return statements;
  }

  private static String query(String statements) {
    return "SELECT statement "
        + COLUMN
            .replace("%s", statements)
            .replace("{sequences}", SEQUENCES)
            .replace("{grantee}", GRANTEE)
            .replace("{options}", CatalogQueries.expand("{settable a.attoptions}"));
  }
}
