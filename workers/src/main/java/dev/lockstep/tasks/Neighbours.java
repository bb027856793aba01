package dev.lockstep.tasks;

import dev.lockstep.connection.Db;
import dev.lockstep.connection.NodeUrl;
import dev.lockstep.input.Ignored;
import dev.lockstep.ledger.Ledger;
import dev.lockstep.schemas.CatchUp;
import dev.lockstep.session.Diagnosis;
import dev.lockstep.session.Fence;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * The other nodes of the fleet on a node's server, as their own ledgers show them. That holds also
 * for one that is paused, removed or without a worker.
 */
final class Neighbours {
  private static final String OTHERS =
      "SELECT datname FROM pg_database WHERE datname NOT IN (current_database(), 'template0') AND datname !~ '^lockstep_(tmp|old)_'";

  private final NodeUrl url;
  private final Fence fence;
  private final Ledger ledger;
  private final CatchUp order;
  private final List<String> unreadable = new ArrayList<>();
  private long highest = -1;

  Neighbours(NodeUrl url, Fence fence, Ledger ledger, CatchUp order) {
    this.url = url;
    this.fence = fence;
    this.ledger = ledger;
    this.order = order;
  }

  /** Whether one of them has this version, so that its statements about the server have run. */
  boolean haveApplied(long version) throws SQLException {
    if (highest < 0) {
      highest = 0;
      Ignored ignored =
          new Ignored(
              order.getIgnore().stream()
                  .filter(pattern -> pattern.strip().regionMatches(true, 0, "database:", 0, 9))
                  .toList());
      for (String database : fence.db.texts(OTHERS)) {
        highest =
            Math.max(highest, ignored.covers("database", database, "") ? 0 : versionOf(database));
      }
    }
    return highest >= version;
  }

  /** Why a no of {@link #haveApplied} may be wrong. */
  Optional<String> doubt() {
    return unreadable.stream().findFirst();
  }

  /** A database that keeps the role out matters only if a node has had its name. */
  private long versionOf(String database) {
    boolean mayBeNode = order.getDatabases() == null || order.getDatabases().contains(database);
    try (Db db = fence.visit(url, database, Duration.ofSeconds(10))) {
      mayBeNode = true;
      db.execute("SET lock_timeout = '1s'");
      return ledger.highest(db);
    } catch (SQLException e) {
      if (mayBeNode) {
        unreadable.add(
            "the ledger in database "
                + Db.name(database)
                + " cannot be read ("
                + Diagnosis.message(e)
                + ")");
      }
      return 0;
    }
  }
}
