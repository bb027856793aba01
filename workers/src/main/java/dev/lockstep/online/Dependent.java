package dev.lockstep.online;

import dev.lockstep.connection.Db;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.operation.TwinIndex;
import dev.lockstep.session.NodeNames;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;

/**
 * An index or constraint that a column's type change must make anew.
 *
 * @param type p, u, c or f as in pg_constraint, or i for an index without a constraint
 * @param table the one that it is on, which for a foreign key may be another
 * @param afterwards the statements that give it back its comments and its roles in the table
 */
record Dependent(
    String type,
    String table,
    long tableOid,
    String name,
    String definition,
    boolean unique,
    boolean valid,
    String tablespace,
    List<String> afterwards,
    Keys keys) {
  /** Of a foreign key. */
  record Keys(
      List<String> columns,
      String otherTable,
      long otherOid,
      List<String> otherColumns,
      boolean matchFull) {}

  private static final String COLUMNS =
      "ARRAY(SELECT attname::text FROM pg_catalog.unnest(%s) WITH ORDINALITY key (number, place) JOIN pg_catalog.pg_attribute ON attrelid = %s AND attnum = number ORDER BY place)";

  private static final String FIND =
      """
      WITH needing AS (
        SELECT classid, objid FROM pg_catalog.pg_depend JOIN pg_catalog.pg_attribute ON attrelid = refobjid AND attnum = refobjsubid
        WHERE refclassid = 'pg_catalog.pg_class'::pg_catalog.regclass AND refobjid = ? AND attname = ?::name),
      found (key, index) AS (
        SELECT k.oid, CASE WHEN contype IN ('p', 'u') THEN conindid END FROM pg_catalog.pg_constraint k
        WHERE (k.tableoid, k.oid) IN (TABLE needing) AND contype IN ('p', 'u', 'c', 'f')
        UNION SELECT NULL, c.oid FROM pg_catalog.pg_class c WHERE (c.tableoid, c.oid) IN (TABLE needing) AND relkind = 'i'
          AND NOT EXISTS (SELECT FROM pg_catalog.pg_constraint WHERE conindid = c.oid AND contype IN ('p', 'u')))
      SELECT coalesce(k.contype, 'i'), t.name, t.oid, coalesce(k.conname, c.relname),
        CASE WHEN c.oid IS NULL THEN pg_catalog.pg_get_constraintdef(k.oid) ELSE {definition} END,
        coalesce(i.indisunique, false), coalesce(k.convalidated, true),
        (SELECT spcname FROM pg_catalog.pg_tablespace s, pg_catalog.pg_database d
          WHERE datname = pg_catalog.current_database() AND s.oid = coalesce(nullif(c.reltablespace, 0), dattablespace)),
        pg_catalog.array_remove(ARRAY[
          'COMMENT ON CONSTRAINT ' || pg_catalog.quote_ident(k.conname) || ' ON ' || t.name || ' IS ' || pg_catalog.quote_literal(pg_catalog.obj_description(k.oid, 'pg_constraint')),
          'COMMENT ON INDEX ' || c.oid::pg_catalog.regclass || ' IS ' || pg_catalog.quote_literal(pg_catalog.obj_description(c.oid, 'pg_class')),
          CASE WHEN i.indisclustered THEN pg_catalog.format('ALTER TABLE %s CLUSTER ON %I', t.name, c.relname) END,
          CASE WHEN i.indisreplident THEN pg_catalog.format('ALTER TABLE %s REPLICA IDENTITY USING INDEX %I', t.name, c.relname) END], NULL),
        {columns}, coalesce(k.confrelid::pg_catalog.regclass::text, ''), k.confrelid, {other columns}, k.confmatchtype = 'f'
      FROM found
      LEFT JOIN pg_catalog.pg_constraint k ON k.oid = key
      LEFT JOIN pg_catalog.pg_class c ON c.oid = index
      LEFT JOIN pg_catalog.pg_index i ON i.indexrelid = index
      JOIN LATERAL (SELECT oid, pg_catalog.format('%s.%I', relnamespace::pg_catalog.regnamespace, relname) AS name
        FROM pg_catalog.pg_class WHERE oid = coalesce(k.conrelid, i.indrelid)) t ON true
      ORDER BY c.oid IS NULL, coalesce(c.oid, k.oid)
      """
          .replace("{definition}", TwinIndex.DEFINITION)
          .replace("{columns}", COLUMNS.formatted("k.conkey", "k.conrelid"))
          .replace("{other columns}", COLUMNS.formatted("k.confkey", "k.confrelid"));

  /** Indexes come first, because a foreign key needs one. */
  static List<Dependent> of(Db db, Table table, String column) throws SQLException {
    return db.list(
        FIND,
        row ->
            new Dependent(
                row.getString(1),
                row.getString(2),
                row.getLong(3),
                row.getString(4),
                row.getString(5),
                row.getBoolean(6),
                row.getBoolean(7),
                row.getString(8),
                texts(row, 9),
                new Keys(
                    texts(row, 10),
                    row.getString(11),
                    row.getLong(12),
                    texts(row, 13),
                    row.getBoolean(14))),
        table.oid(),
        column);
  }

  Dependent definedAs(String other) {
    return new Dependent(
        type, table, tableOid, name, other, unique, valid, tablespace, afterwards, keys);
  }

  boolean isIndex() {
    return "ipu".contains(type);
  }

  boolean isForeignKey() {
    return type.equals("f");
  }

  /** A twin or a tombstone, which has no twin itself. */
  boolean isGenerated() {
    return name.startsWith(NodeNames.TEMPORARY) || name.startsWith(NodeNames.TOMBSTONE);
  }

  /** The same for each of its columns. */
  String key() {
    return tableOid + "/" + type + "/" + name;
  }

  TwinConstraint twin(ScriptRun run) {
    return new TwinConstraint(run, table, run.temporary(key()));
  }

  void drop(Db db) throws SQLException {
    db.send("ALTER TABLE " + table + " DROP CONSTRAINT " + Db.name(name));
  }

  /** For an index that has its name again. */
  void attachConstraint(Db db) throws SQLException {
    if (!type.equals("i")) {
      db.send(
          "ALTER TABLE "
              + table
              + " ADD "
              + (type.equals("p") ? "PRIMARY KEY" : "UNIQUE")
              + " USING INDEX "
              + Db.name(name));
    }
  }

  void add(Db db, boolean notValid) throws SQLException {
    db.send(
        "ALTER TABLE "
            + table
            + " ADD CONSTRAINT "
            + Db.name(name)
            + " "
            + definition
            + (notValid && valid ? " NOT VALID" : ""));
  }

  void restoreProperties(Db db) throws SQLException {
    for (String statement : afterwards) {
      db.send(statement);
    }
  }

  private static List<String> texts(ResultSet row, int column) throws SQLException {
    return List.of((String[]) row.getArray(column).getArray());
  }
}
