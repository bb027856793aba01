package dev.lockstep.online;

import dev.lockstep.connection.Db;
import dev.lockstep.connection.Replies;
import dev.lockstep.operation.ScriptRun;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The statements of a staging that block the application, each for a moment. They wait for their
 * locks as long as a vote would.
 */
final class BriefLock {
  private static final String LOCKABLE =
      """
      SELECT oid::pg_catalog.regclass::text FROM pg_catalog.pg_class
      WHERE oid IN (SELECT pg_catalog.to_regclass(name) FROM pg_catalog.unnest(?::text[]) name)
        AND relkind IN ('r', 'p') AND pg_catalog.has_table_privilege(oid, 'UPDATE, DELETE, TRUNCATE')
      ORDER BY oid
      """;

  /**
   * It waits for the first table only. If another is taken it lets all go, and begins with that
   * one.
   */
  private static final String TOGETHER =
      """
      DECLARE tables text[] := ARRAY[%s]; next text; was text := pg_catalog.current_setting('lock_timeout');
      BEGIN
        FOR attempt IN 1..8 LOOP
          BEGIN
            FOREACH next IN ARRAY tables LOOP
              EXECUTE 'LOCK TABLE ' || next || ' IN %s MODE';
              SET LOCAL lock_timeout = 5;
            END LOOP;
            PERFORM pg_catalog.set_config('lock_timeout', was, true);
            RETURN;
          EXCEPTION WHEN lock_not_available THEN
            IF next = tables[1] THEN RAISE; END IF;
            tables := next || pg_catalog.array_remove(tables, next);
          END;
        END LOOP;
      END
      """;

  private BriefLock() {}

  /** The statements share one transaction. */
  static void run(ScriptRun run, Db db, List<String> tables, List<String> statements)
      throws SQLException {
    db.send("BEGIN");
    evictAutovacuum(db, tables);
    run.watch.limitWaits(run.options().getLockTimeout());
    db.send("SET LOCAL lock_timeout = " + run.lockTimeout());
    takeTogether(db, tables, "SHARE ROW EXCLUSIVE");
    db.send(Stream.concat(statements.stream(), Stream.of("COMMIT")).toList(), new Replies());
    run.watch.limitWaits(0);
  }

  /**
   * Autovacuum yields only after a second. Waiting for a blocking lock, the application would queue
   * for as long.
   */
  static void evictAutovacuum(Db db, List<String> tables) throws SQLException {
    for (String table : lockable(db, tables)) {
      db.send("LOCK TABLE " + table + " IN SHARE UPDATE EXCLUSIVE MODE");
    }
  }

  /**
   * The application locks the two ends of a foreign key in either order. Holding one while waiting
   * for the other could stall it for the whole lock timeout. If this gives up, the statements take
   * the locks themselves.
   */
  static void takeTogether(Db db, List<String> tables, String mode) throws SQLException {
    List<String> names = tables.size() < 2 ? List.of() : lockable(db, tables);
    if (names.size() > 1) {
      db.send(
          "DO "
              + Db.literal(
                  TOGETHER.formatted(
                      names.stream().map(Db::literal).collect(Collectors.joining(", ")), mode)));
    }
  }

  private static List<String> lockable(Db db, List<String> tables) throws SQLException {
    return db.texts(LOCKABLE, (Object) tables.toArray(String[]::new));
  }
}
