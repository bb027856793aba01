package dev.lockstep.backfill;

import dev.lockstep.connection.Db;
import dev.lockstep.operation.Table;
import dev.lockstep.session.RaisedError;
import dev.lockstep.sql.RangedWrite;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A backfill held against its table: the key to go by, and all that would give the statement
 * another meaning in batches.
 *
 * @param mayMoveKey whether something other than the statement could change the key of a row that
 *     it updates
 * @param reads the other tables that the statement reads
 */
record Fitness(
    @Nullable Key key, List<Obstacle> obstacles, boolean mayMoveKey, List<Reads.Other> reads) {
  /**
   * {@code words} can follow "because", and have its way on. {@code culprit} is the rule or the
   * constraint that a script could remove, if there is one.
   */
  record Obstacle(String words, String culprit) {
    Obstacle(String words) {
      this(words, "");
    }
  }

  static final String NO_KEY = "no key";

  /** A key that sets its columns changes rows that later batches are yet to meet. */
  private static final String OBSTACLES =
      """
      SELECT pg_catalog.format('its rule %I would rewrite each batch; disable the rule before the backfill', rulename), '{}'::text[], rulename
      FROM pg_catalog.pg_rewrite WHERE ev_class = ?::bigint::oid AND ev_type = ?::"char" AND ev_enabled IN ('O', 'A')
      UNION ALL SELECT pg_catalog.format('its foreign key %I would change rows that later batches are yet to judge; store the keys of the rows to change in another table first, and read that', conname),
        ARRAY(SELECT attname::text FROM pg_catalog.pg_attribute WHERE attrelid = conrelid AND attnum = ANY (conkey)), conname
      FROM pg_catalog.pg_constraint WHERE conrelid = ?::bigint::oid AND confrelid = conrelid AND CASE WHEN ? THEN confdeltype IN ('n', 'd') ELSE confupdtype IN ('c', 'n', 'd')
        AND EXISTS (SELECT FROM pg_catalog.pg_attribute WHERE attrelid = confrelid AND attnum = ANY (confkey) AND attname = ANY (?::name[])) END
      """;

  private static final String BEFORE_UPDATE =
      "SELECT FROM pg_catalog.pg_trigger WHERE tgrelid = ANY (?::bigint[]::oid[]) AND tgtype & 19 = 19";

  /** It only reads the catalogs. */
  static Fitness of(Db db, Table table, RangedWrite write) throws SQLException {
    if (!Set.of("r", "p").contains(table.kind())) {
      return new Fitness(
          null,
          List.of(
              new Obstacle(table.ownName() + " is no table; name the table that holds the rows")),
          false,
          List.of());
    }
    long[] members = holders(db, table, write);
    List<String> sets = write.write().columns();
    boolean deletes = sets.isEmpty();
    Key key = Key.of(db, table, members).orElse(null);
    List<Obstacle> obstacles = new ArrayList<>();
    if (key == null) {
      obstacles.add(
          new Obstacle(
              "table "
                  + table.ownName()
                  + " has no key to go by; give it a primary key, or a unique index on columns that are NOT NULL"
                  + (table.isPartitioned() ? ", or write a backfill for each partition" : ""),
              NO_KEY));
    } else {
      key.names().stream()
          .filter(sets::contains)
          .findFirst()
          .ifPresent(
              column ->
                  obstacles.add(
                      new Obstacle(
                          "it sets "
                              + column
                              + ", a column of the key that the batches go by, so a row could be met twice; give the new values to a new column instead")));
    }
    db
        .list(
            OBSTACLES,
            row -> Map.entry(new Obstacle(row.getString(1), row.getString(3)), Db.array(row, 2)),
            table.oid(),
            deletes ? "4" : "2",
            table.oid(),
            deletes,
            sets.toArray(String[]::new))
        .stream()
        .filter(
            found -> found.getValue().isEmpty() || found.getValue().stream().anyMatch(write::names))
        .forEach(found -> obstacles.add(found.getKey()));
    Reads reads = Reads.of(db, table, write);
    reads.objections().forEach(words -> obstacles.add(new Obstacle("it " + words)));
    return new Fitness(
        key,
        obstacles,
        !deletes
            && key != null
            && (key.columns().stream().anyMatch(Key.Column::generated)
                || db.exists(BEFORE_UPDATE, members)),
        reads.others());
  }

  /** The OIDs of the tables whose rows the statement reaches. */
  static long[] holders(Db db, Table table, RangedWrite write) throws SQLException {
    return write.write().table().only() ? new long[] {table.oid()} : table.members(db);
  }

  /** Throws if any of its obstacles counts. */
  void require(Predicate<Obstacle> counts) throws RaisedError {
    List<String> words = obstacles.stream().filter(counts).map(Obstacle::words).toList();
    if (!words.isEmpty()) {
      throw new RaisedError("0A000", refusal(String.join(". Also, ", words)));
    }
  }

  /** The message of the refusal. */
  static String refusal(String obstacle) {
    return "this statement cannot run in batches, because " + obstacle;
  }
}
