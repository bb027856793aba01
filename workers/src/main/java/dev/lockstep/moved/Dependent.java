package dev.lockstep.moved;

import dev.lockstep.connection.Db;
import dev.lockstep.operation.Table;
import dev.lockstep.operation.TwinIndex;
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
    String tablespace,
    List<String> afterwards) {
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
        coalesce(i.indisunique, false),
        (SELECT spcname FROM pg_catalog.pg_tablespace s, pg_catalog.pg_database d
          WHERE datname = pg_catalog.current_database() AND s.oid = coalesce(nullif(c.reltablespace, 0), dattablespace)),
        pg_catalog.array_remove(ARRAY[
          'COMMENT ON CONSTRAINT ' || pg_catalog.quote_ident(k.conname) || ' ON ' || t.name || ' IS ' || pg_catalog.quote_literal(pg_catalog.obj_description(k.oid, 'pg_constraint')),
          'COMMENT ON INDEX ' || c.oid::pg_catalog.regclass || ' IS ' || pg_catalog.quote_literal(pg_catalog.obj_description(c.oid, 'pg_class')),
          CASE WHEN i.indisclustered THEN pg_catalog.format('ALTER TABLE %s CLUSTER ON %I', t.name, c.relname) END,
          CASE WHEN i.indisreplident THEN pg_catalog.format('ALTER TABLE %s REPLICA IDENTITY USING INDEX %I', t.name, c.relname) END], NULL)
      FROM found
      LEFT JOIN pg_catalog.pg_constraint k ON k.oid = key
      LEFT JOIN pg_catalog.pg_class c ON c.oid = index
      LEFT JOIN pg_catalog.pg_index i ON i.indexrelid = index
      JOIN LATERAL (SELECT oid, pg_catalog.format('%s.%I', relnamespace::pg_catalog.regnamespace, relname) AS name
        FROM pg_catalog.pg_class WHERE oid = coalesce(k.conrelid, i.indrelid)) t ON true
      ORDER BY c.oid IS NULL, coalesce(c.oid, k.oid)
      """
          .replace("{definition}", TwinIndex.DEFINITION);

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
                row.getString(7),
                Db.array(row, 8)),
        table.oid(),
        column);
  }

  Dependent definedAs(String other) {
    return new Dependent(type, table, tableOid, name, other, unique, tablespace, afterwards);
  }

  boolean isIndex() {
    return "ipu".contains(type);
  }

  boolean isForeignKey() {
    return type.equals("f");
  }

  /** The same for each of its columns. */
  String key() {
    return tableOid + "/" + type + "/" + name;
  }

  void drop(Db db) throws SQLException {
    db.send("ALTER TABLE " + table + " DROP CONSTRAINT " + Db.name(name));
  }

  /** With its comments and its roles in the table. */
  void create(Db db) throws SQLException {
    String alter = "ALTER TABLE " + table;
    if (isIndex()) {
      TwinIndex.inTablespace(
          db,
          tablespace,
          () ->
              db.send(
                  "CREATE "
                      + (unique ? "UNIQUE " : "")
                      + "INDEX "
                      + Db.name(name)
                      + " ON "
                      + table
                      + " "
                      + definition));
    }
    if (!type.equals("i")) {
      db.send(
          alter
              + (isIndex()
                  ? " ADD "
                      + (type.equals("p") ? "PRIMARY KEY" : "UNIQUE")
                      + " USING INDEX "
                      + Db.name(name)
                  : " ADD CONSTRAINT " + Db.name(name) + " " + definition));
    }
    db.sendAll(afterwards);
  }
}
