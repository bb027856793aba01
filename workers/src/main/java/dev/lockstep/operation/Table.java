package dev.lockstep.operation;

import dev.lockstep.connection.Db;
import dev.lockstep.session.RaisedError;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.stream.LongStream;

/**
 * A table on this node. {@code name} and {@code schema} are quoted for SQL, and {@code ownName} is
 * as the catalog spells it.
 *
 * @param big whether it or a partition holds more than a statement may block the application for
 * @param family whether it has partitions or heirs
 */
public record Table(
    long oid,
    String name,
    String schema,
    String ownName,
    String kind,
    boolean big,
    boolean family) {
  private static final String FIND =
      """
      WITH RECURSIVE tree (oid) AS (
        SELECT pg_catalog.to_regclass(?)::oid UNION SELECT inhrelid FROM pg_catalog.pg_inherits JOIN tree ON inhparent = tree.oid)
      SELECT c.oid, c.relnamespace::pg_catalog.regnamespace::text, c.relname, c.relkind,
        (SELECT pg_catalog.sum(pg_catalog.pg_table_size(oid)) FROM tree) >= pg_catalog.pg_size_bytes(
          coalesce(nullif(pg_catalog.current_setting('lockstep.big_table', true), ''), '1MB')),
        (SELECT pg_catalog.count(*) > 1 FROM tree)
      FROM pg_catalog.pg_class c WHERE c.oid = pg_catalog.to_regclass(?)
      """;

  /** The types of its columns, and those that they are made of. */
  private static final String HOLDS_ROWS =
      """
      WITH RECURSIVE types (id) AS (
        SELECT atttypid FROM pg_catalog.pg_attribute WHERE attrelid = ?::bigint::oid AND atttypid >= 16384
        UNION SELECT part FROM types JOIN pg_catalog.pg_type t ON t.oid = id, LATERAL (
          SELECT typelem UNION ALL SELECT typbasetype
          UNION ALL SELECT atttypid FROM pg_catalog.pg_attribute WHERE attrelid = typrelid
          UNION ALL SELECT rngsubtype FROM pg_catalog.pg_range WHERE id IN (rngtypid, rngmultitypid)) parts (part) WHERE part >= 16384)
      SELECT FROM types JOIN pg_catalog.pg_type t ON t.oid = id JOIN pg_catalog.pg_class c ON c.oid = typrelid WHERE relkind <> 'c'
      """;

  /** Whether a column has the type of a table's or a view's rows, which changes with that. */
  public boolean holdsRowsOfOthers(Db db) throws SQLException {
    return db.exists(HOLDS_ROWS, oid);
  }

  public static Optional<Table> find(Db db, String spelled) throws SQLException {
    return db.first(
        FIND,
        row ->
            new Table(
                row.getLong(1),
                row.getString(2) + "." + Db.name(row.getString(3)),
                row.getString(2),
                row.getString(3),
                row.getString(4),
                row.getBoolean(5),
                row.getBoolean(6)),
        spelled,
        spelled);
  }

  /** False in another session while the transaction that creates it is open. */
  public boolean isVisibleTo(Db other) throws SQLException {
    return other.exists("SELECT FROM pg_catalog.pg_class WHERE oid = ?", oid);
  }

  /** The names of the tables above and below it in a tree of partitions or heirs. */
  public List<String> relatives(Db db) throws SQLException {
    return db.texts(
        """
        WITH RECURSIVE above (id) AS (SELECT inhparent FROM pg_catalog.pg_inherits WHERE inhrelid = ? UNION SELECT inhparent FROM pg_catalog.pg_inherits JOIN above ON inhrelid = id),
          below (id) AS (SELECT inhrelid FROM pg_catalog.pg_inherits WHERE inhparent = ? UNION SELECT inhrelid FROM pg_catalog.pg_inherits JOIN below ON inhparent = id)
        SELECT relname FROM pg_catalog.pg_class WHERE oid IN (TABLE above UNION TABLE below)
        """,
        oid,
        oid);
  }

  public boolean isPartitioned() {
    return kind.equals("p");
  }

  public String alter(String clause) {
    return "ALTER TABLE " + name + " " + clause;
  }

  /** Its OID, and those of its partitions and heirs. */
  public long[] members(Db db) throws SQLException {
    return db
        .list(
            "WITH RECURSIVE tree (id) AS (SELECT ?::bigint::oid UNION SELECT inhrelid FROM pg_catalog.pg_inherits JOIN tree ON inhparent = id) TABLE tree",
            row -> row.getLong(1),
            oid)
        .stream()
        .mapToLong(Long::longValue)
        .toArray();
  }

  /** Those, and the tables above it: all through which its rows can be read. */
  public long[] lineage(Db db) throws SQLException {
    return LongStream.concat(
            LongStream.of(members(db)),
            db
                .list(
                    "WITH RECURSIVE above (id) AS (SELECT inhparent FROM pg_catalog.pg_inherits WHERE inhrelid = ? UNION SELECT inhparent FROM pg_catalog.pg_inherits JOIN above ON inhrelid = id) TABLE above",
                    row -> row.getLong(1),
                    oid)
                .stream()
                .mapToLong(Long::longValue))
        .toArray();
  }

  /** The qualified name of a relation; empty if this session sees none with that OID. */
  public static String nameOf(Db db, long oid) throws SQLException {
    return String.join(
        "",
        db.texts(
            "SELECT pg_catalog.format('%s.%I', relnamespace::pg_catalog.regnamespace, relname) FROM pg_catalog.pg_class WHERE oid = ?",
            oid));
  }

  /** Returns the name that the constraint has got. */
  public String addNotValid(Db db, String constraint) throws SQLException {
    String names = "SELECT conname FROM pg_catalog.pg_constraint WHERE conrelid = ?";
    List<String> before = db.texts(names, oid);
    db.send(alter("ADD " + constraint + " NOT VALID"));
    return db.texts(names, oid).stream()
        .filter(each -> !before.contains(each))
        .findFirst()
        .orElseThrow(RaisedError::unstaged);
  }
}
