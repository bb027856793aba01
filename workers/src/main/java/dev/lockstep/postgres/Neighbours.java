package dev.lockstep.postgres;

import java.sql.SQLException;

/**
 * The other nodes of the fleet on a node's server, as their own ledgers show them. That holds also
 * for one that is paused, removed or without a worker.
 */
final class Neighbours {
  private static final String OTHERS =
      """
      SELECT datname FROM pg_database
      WHERE datallowconn AND NOT datistemplate AND datname <> current_database() AND datname !~ '^lockstep_(tmp|old)_'
      """;

  private final Identity identity;
  private final NodeUrl url;
  private final Fence fence;
  private long highest = -1;

  Neighbours(Identity identity, NodeUrl url, Fence fence) {
    this.identity = identity;
    this.url = url;
    this.fence = fence;
  }

  /** Whether one of them has this version, so that its statements about the server have run. */
  boolean haveApplied(long version) throws SQLException {
    if (highest < 0) {
      highest = 0;
      for (String database : fence.db.texts(OTHERS)) {
        highest = Math.max(highest, versionOf(database));
      }
    }
    return highest >= version;
  }

  private long versionOf(String database) {
    try (Db db = url.connect(database)) {
      db.execute("SET lock_timeout = '1s'");
      return db.exists("SELECT FROM pg_catalog.pg_namespace WHERE nspname = 'lockstep'")
          ? new Ledger(identity).highest(db)
          : 0;
    } catch (SQLException unreadable) {
      return 0;
    }
  }
}
