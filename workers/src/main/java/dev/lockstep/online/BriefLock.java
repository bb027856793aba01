package dev.lockstep.online;

import dev.lockstep.connection.Db;
import dev.lockstep.connection.Replies;
import dev.lockstep.operation.ScriptRun;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.Stream;

/**
 * The statements of a staging that block the application, each for a moment. They wait for their
 * locks as long as a vote would.
 */
final class BriefLock {
  private static final String LOCKS =
      """
      SELECT pg_catalog.format('LOCK TABLE %s IN SHARE UPDATE EXCLUSIVE MODE', oid::pg_catalog.regclass) FROM pg_catalog.pg_class
      WHERE oid IN (SELECT pg_catalog.to_regclass(name) FROM pg_catalog.unnest(?::text[]) name)
        AND relkind IN ('r', 'p') AND pg_catalog.has_table_privilege(oid, 'UPDATE, DELETE, TRUNCATE')
      ORDER BY oid
      """;

  private BriefLock() {}

  /** The statements share one transaction. */
  static void run(ScriptRun run, Db db, List<String> tables, List<String> statements)
      throws SQLException {
    db.send("BEGIN");
    evictAutovacuum(db, tables);
    run.watch.limitWaits(run.options().getLockTimeout());
    db.send("SET LOCAL lock_timeout = " + run.lockTimeout());
    db.send(Stream.concat(statements.stream(), Stream.of("COMMIT")).toList(), new Replies());
    run.watch.limitWaits(0);
  }

  /**
   * Autovacuum yields only after a second. Waiting for a blocking lock, the application would queue
   * for as long.
   */
  static void evictAutovacuum(Db db, List<String> tables) throws SQLException {
    for (String lock : db.texts(LOCKS, (Object) tables.toArray(String[]::new))) {
      db.send(lock);
    }
  }
}
