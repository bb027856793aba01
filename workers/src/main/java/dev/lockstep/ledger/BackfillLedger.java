package dev.lockstep.ledger;

import dev.lockstep.connection.Db;
import dev.lockstep.schemas.BackfillCount;
import dev.lockstep.schemas.Cause;
import dev.lockstep.session.Fence;
import dev.lockstep.session.NodeNames;
import dev.lockstep.session.Owners;
import dev.lockstep.session.RaisedError;
import java.sql.SQLException;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * {@code lockstep.backfills}: how far each unfinished backfill has come. A row moves in each
 * batch's own transaction, outlasts an abort, and is deleted by the transaction that makes the
 * backfill's version.
 *
 * <p>A row speaks for the table beside it under any node's name, since a copy of the database has
 * both.
 */
public final class BackfillLedger {
  /**
   * The key includes the node, so that a logical replica's own rows do not clash with its
   * publisher's.
   */
  static final String CREATE =
      "CREATE TABLE IF NOT EXISTS lockstep.backfills (relation text, statement text, node text, sets text[] NOT NULL, key text NOT NULL, stamp text NOT NULL,"
          + " relid bigint NOT NULL, files text[] NOT NULL, set_numbers smallint[] NOT NULL,"
          + " last_key text[] NOT NULL, keys_met bigint NOT NULL, rows_changed bigint NOT NULL, finished boolean NOT NULL, continued boolean NOT NULL,"
          + " saga text NOT NULL, uid text NOT NULL, moved_at timestamptz NOT NULL DEFAULT now(), PRIMARY KEY (relation, statement, node))";

  /** A subscriber that lacks a published table stops replicating altogether. */
  private static final String WOULD_BE_SENT =
      """
      SELECT FROM pg_catalog.pg_publication_tables, pg_catalog.pg_replication_slots
      WHERE schemaname = 'lockstep' AND plugin = 'pgoutput' AND database = pg_catalog.current_database()
      """;

  /** The columns that it sets come under the names that they have now. */
  private static final String FIND =
      """
      SELECT relation, statement, ARRAY(
          SELECT coalesce(attname::text, name) FROM ROWS FROM (pg_catalog.unnest(sets), pg_catalog.unnest(set_numbers)) WITH ORDINALITY given (name, number, place)
            LEFT JOIN pg_catalog.pg_attribute ON (attrelid, attnum) = (relid::oid, number) AND NOT attisdropped AND relid = ANY (?::bigint[]) ORDER BY place),
        key, stamp, relid, files, last_key, keys_met, rows_changed, uid, finished, continued
      FROM lockstep.backfills WHERE relation = ? OR relid = ANY (?::bigint[]) ORDER BY node <> ?, moved_at DESC
      """;

  /**
   * What a backfill does, and to what.
   *
   * @param statement a digest
   * @param sets the columns that it sets
   * @param key the order in which it meets the rows
   * @param stamp differs once the table, or a column of either kind, is another
   * @param files for each table that holds its rows, the OID and that of its file, with a colon
   *     between
   */
  public record Subject(
      String relation,
      String statement,
      List<String> sets,
      String key,
      String stamp,
      long oid,
      List<String> files) {
    public boolean isOfTheTableOf(Subject other) {
      return oid == other.oid || relation.equals(other.relation);
    }

    /** Whether a table that both have was truncated or rewritten between them. */
    public boolean hasOtherFilesThan(Subject other) {
      Set<String> tables = other.files.stream().map(Subject::owner).collect(Collectors.toSet());
      Set<String> same = Set.copyOf(other.files);
      return files.stream().anyMatch(file -> tables.contains(owner(file)) && !same.contains(file));
    }

    private static String owner(String file) {
      return file.substring(0, file.indexOf(':'));
    }
  }

  /**
   * How far a backfill has come.
   *
   * @param last the last key that it has met, or nothing before the first
   * @param uid that of the saga which has moved it last
   * @param continued whether an earlier saga has moved it too
   */
  public record Cursor(
      Subject subject,
      List<String> last,
      long met,
      long rows,
      String uid,
      boolean finished,
      boolean continued) {}

  private final NodeNames names;

  BackfillLedger(NodeNames names) {
    this.names = names;
  }

  /** For a ledger that an earlier release has made. */
  public synchronized void open(Fence fence) throws SQLException {
    if (exists(fence.acting)) {
      return;
    }
    if (fence.acting.exists(WOULD_BE_SENT)) {
      throw new RaisedError(
          Cause.SCRIPT,
          "55000",
          "a backfill needs a new table in the ledger, which is published, so a subscriber that lacks the table would stop",
          "As the worker's role, run this on each subscriber and then on the node: " + CREATE);
    }
    if (!fence.acting.exists(
        "SELECT WHERE pg_catalog.has_schema_privilege('lockstep', 'CREATE')")) {
      throw new RaisedError(
          Cause.SCRIPT,
          Owners.DENIED,
          "a backfill needs a new table in the ledger, and the worker's role may not make it",
          "Run this as the ledger's owner, and grant the worker's role all privileges on the table: "
              + CREATE);
    }
    fence.acting.execute(CREATE);
  }

  public boolean exists(Db db) throws SQLException {
    return LedgerLayout.has(db, "backfills");
  }

  /**
   * Those of a table's name, and of the tables with these OIDs. This node's come first, and the
   * latest first.
   */
  public List<Cursor> of(Db db, String relation, long[] lineage) throws SQLException {
    return !exists(db)
        ? List.of()
        : db.list(
            FIND,
            row ->
                new Cursor(
                    new Subject(
                        row.getString(1),
                        row.getString(2),
                        Db.array(row, 3),
                        row.getString(4),
                        row.getString(5),
                        row.getLong(6),
                        Db.array(row, 7)),
                    Db.array(row, 8),
                    row.getLong(9),
                    row.getLong(10),
                    row.getString(11),
                    row.getBoolean(12),
                    row.getBoolean(13)),
            lineage,
            relation,
            lineage,
            names.node());
  }

  /** False also if this role may not read them, and so cannot have run a backfill. */
  public boolean hasAny(Db db) throws SQLException {
    try {
      return db.exists(
              "SELECT WHERE pg_catalog.pg_relation_size(pg_catalog.to_regclass('lockstep.backfills')) > 0")
          && db.exists("SELECT FROM lockstep.backfills LIMIT 1");
    } catch (SQLException e) {
      if (!Owners.DENIED.equals(e.getSQLState())) {
        throw e;
      }
      return false;
    }
  }

  /** The statement that deletes a backfill's cursor. */
  public static String forgetting(Subject subject) {
    return "DELETE FROM lockstep.backfills WHERE relation = "
        + Db.literal(subject.relation())
        + " AND statement = "
        + Db.literal(subject.statement());
  }

  /** What a saga has done here; null if it has not begun. */
  public @Nullable BackfillCount count(Db db, long saga) throws SQLException {
    return !exists(db)
        ? null
        : db.first(
                "SELECT pg_catalog.sum(rows_changed), pg_catalog.bool_or(continued) FROM lockstep.backfills WHERE saga = ? HAVING pg_catalog.count(*) > 0",
                row -> new BackfillCount(row.getLong(1), row.getBoolean(2)),
                sagaKey(saga))
            .orElse(null);
  }

  /** The statements that give a saga its cursor, in the place of others. */
  public List<String> beginning(Cursor cursor, long saga, List<Cursor> replaced) {
    Subject subject = cursor.subject();
    return List.of(
        "DELETE FROM lockstep.backfills WHERE (relation = "
            + Db.literal(subject.relation())
            + " OR relid = "
            + subject.oid()
            + ") AND statement = ANY ("
            + Db.literal(replaced.stream().map(each -> each.subject().statement()).toList())
            + ")",
        // Each run without a server numbers its sagas anew.
        "UPDATE lockstep.backfills SET saga = '' WHERE saga = "
            + Db.literal(sagaKey(saga))
            + " AND uid <> "
            + Db.literal(cursor.uid()),
        "INSERT INTO lockstep.backfills VALUES ("
            + String.join(
                ", ",
                Db.literal(subject.relation()),
                Db.literal(subject.statement()),
                Db.literal(names.node()),
                Db.literal(subject.sets()),
                Db.literal(subject.key()),
                Db.literal(subject.stamp()),
                Long.toString(subject.oid()),
                Db.literal(subject.files()),
                "ARRAY(SELECT attnum FROM pg_catalog.unnest("
                    + Db.literal(subject.sets())
                    + ") WITH ORDINALITY given (name, place) JOIN pg_catalog.pg_attribute ON attrelid = "
                    + subject.oid()
                    + " AND attname = name ORDER BY place)",
                Db.literal(cursor.last()),
                Long.toString(cursor.met()),
                Long.toString(cursor.rows()),
                "false",
                Boolean.toString(cursor.continued()),
                Db.literal(sagaKey(saga)),
                Db.literal(cursor.uid()))
            + ")");
  }

  /**
   * The statement that changes one row, unless that has moved meanwhile, or the expression {@code
   * stamp} gives another one now.
   */
  public String moving(Cursor from, Cursor to, String stamp) {
    return "UPDATE lockstep.backfills SET last_key = "
        + Db.literal(to.last())
        + ", keys_met = "
        + to.met()
        + ", rows_changed = "
        + to.rows()
        + ", finished = "
        + to.finished()
        + ", moved_at = pg_catalog.now()"
        + where(from.subject().relation(), from.subject().statement(), from.uid())
        + " AND keys_met = "
        + from.met()
        + " AND stamp = "
        + stamp;
  }

  /** The statement that deletes one row if the saga has finished. */
  public String ending(String relation, String statement, String uid) {
    return "DELETE FROM lockstep.backfills" + where(relation, statement, uid) + " AND finished";
  }

  private String where(String relation, String statement, String uid) {
    return " WHERE relation = "
        + Db.literal(relation)
        + " AND statement = "
        + Db.literal(statement)
        + " AND node = "
        + Db.literal(names.node())
        + " AND uid = "
        + Db.literal(uid);
  }

  private String sagaKey(long saga) {
    return names.fleetId() + "/" + names.node() + "/" + saga;
  }
}
