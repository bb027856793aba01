package dev.lockstep.operation;

import dev.lockstep.connection.Db;
import dev.lockstep.connection.Replies;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The statements of a staging that block the application, each for a moment. They wait for their
 * locks as long as a vote would.
 */
public final class BriefLock {
  private static final String LOCKABLE =
      """
      SELECT oid::pg_catalog.regclass::text FROM pg_catalog.pg_class
      WHERE oid IN (SELECT pg_catalog.to_regclass(name) FROM pg_catalog.unnest(?::text[]) name)
        AND relkind IN ('r', 'p') AND pg_catalog.has_table_privilege(oid, 'UPDATE, DELETE, TRUNCATE')
      ORDER BY oid
      """;

  /**
   * It waits for the first lock only. If another is taken it lets all go, and begins with that one.
   */
  private static final String TOGETHER =
      """
      DECLARE locks text[] := ARRAY[%s]; next text; was text := pg_catalog.current_setting('lock_timeout');
      BEGIN
        FOR attempt IN 1..8 LOOP
          BEGIN
            FOREACH next IN ARRAY locks LOOP
              EXECUTE next;
              SET LOCAL lock_timeout = 5;
            END LOOP;
            PERFORM pg_catalog.set_config('lock_timeout', was, true);
            RETURN;
          EXCEPTION WHEN lock_not_available THEN
            IF next = locks[1] THEN RAISE; END IF;
            locks := next || pg_catalog.array_remove(locks, next);
          END;
        END LOOP;
      END
      """;

  private BriefLock() {}

  /** The statements share one transaction. */
  public static void run(
      ScriptRun run, Db db, List<String> tables, String mode, List<String> statements)
      throws SQLException {
    db.send("BEGIN");
    take(run, db, tables, mode);
    db.send(Stream.concat(statements.stream(), Stream.of("COMMIT")).toList(), new Replies());
    run.watch.limitWaits(0);
  }

  /** In an open transaction, after which the caller lifts the limit on waits. */
  public static void take(ScriptRun run, Db db, List<String> tables, String mode)
      throws SQLException {
    evictAutovacuum(db, tables);
    run.watch.limitWaits(run.options().getLockTimeout());
    db.send("SET LOCAL lock_timeout = " + run.lockTimeout());
    takeTogether(db, tables, mode, List.of());
  }

  /**
   * Autovacuum yields only after a second. Waiting for a blocking lock, the application would queue
   * for as long.
   */
  public static void evictAutovacuum(Db db, List<String> tables) throws SQLException {
    db.sendAll(locks(db, tables, "SHARE UPDATE EXCLUSIVE"));
  }

  /**
   * The application locks the two ends of a foreign key in either order. Holding one while waiting
   * for the other could stall it for the whole lock timeout. If this gives up, the statements take
   * the locks themselves. {@code more} are statements that lock what is no table.
   */
  public static void takeTogether(Db db, List<String> tables, String mode, List<String> more)
      throws SQLException {
    List<String> locks =
        Stream.concat(locks(db, tables, mode).stream(), more.stream()).distinct().toList();
    if (locks.size() > 1) {
      db.send(
          "DO "
              + Db.literal(
                  TOGETHER.formatted(
                      locks.stream().map(Db::literal).collect(Collectors.joining(", ")))));
    }
  }

  private static List<String> locks(Db db, List<String> tables, String mode) throws SQLException {
    return tables.isEmpty()
        ? List.of()
        : db.list(
            LOCKABLE,
            row -> "LOCK TABLE " + row.getString(1) + " IN " + mode + " MODE",
            (Object) tables.toArray(String[]::new));
  }
}
