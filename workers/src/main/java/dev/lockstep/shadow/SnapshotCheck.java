package dev.lockstep.shadow;

import dev.lockstep.connection.Db;
import java.sql.SQLException;
import java.util.List;

/**
 * Fails a transaction whose snapshot is older than a copy's last replay. After the swap it would
 * find the copy as it was then, and so miss rows in silence, in an UPDATE too.
 *
 * <p>The planner evaluates the constant expressions of a table's statistics objects, so one of
 * those checks reads as well as writes, and costs nothing for each row. The function reads a count
 * of the replays as of the caller's snapshot. Unlike a transaction id, that survives a dump.
 */
final class SnapshotCheck {
  /** Under READ COMMITTED, a statement that has waited for its lock takes a new snapshot. */
  private static final String CHECK =
      """
      BEGIN
        IF pg_catalog.current_setting('transaction_isolation') IN ('repeatable read', 'serializable') THEN
          IF EXISTS (SELECT FROM %s WHERE count < %d) THEN
            RAISE serialization_failure USING MESSAGE = 'could not serialize access, because the transaction''s snapshot is older than an online change of a table',
              HINT = 'The transaction will succeed if it is retried.';
          END IF;
        END IF;
        RETURN true;
      END""";

  private final Workshop workshop;
  private final String replays;

  SnapshotCheck(Workshop workshop) {
    this.workshop = workshop;
    replays = workshop.name("replays");
  }

  String counter() {
    return "CREATE TABLE " + replays + " AS SELECT 0::bigint AS count";
  }

  /** For each replay that has changed a row. */
  String counting() {
    return "UPDATE " + replays + " SET count = count + 1;";
  }

  /** In the vote, on the copies that have taken their places. The sweep drops it. */
  void install(Db db, long[] copies) throws SQLException {
    long count = db.list("TABLE " + replays, row -> row.getLong(1)).get(0);
    if (count == 0 || copies.length == 0) {
      return;
    }
    String function = workshop.name("is_current()");
    db.sendAll(
        List.of(
            "CREATE FUNCTION "
                + function
                + " RETURNS boolean LANGUAGE plpgsql IMMUTABLE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS "
                + Db.literal(CHECK.formatted(replays, count)),
            "GRANT EXECUTE ON FUNCTION " + function + " TO PUBLIC"));
    db.sendAll(
        db.list(
            "SELECT oid, oid::pg_catalog.regclass::text FROM pg_catalog.pg_class WHERE oid = ANY (?::bigint[]::oid[]) AND relkind = 'r'",
            row ->
                "CREATE STATISTICS %s ON (%s) FROM %s"
                    .formatted(
                        workshop.name(workshop.run.temporary(row.getLong(1) + "/check")),
                        function,
                        row.getString(2)),
            copies));
  }
}
