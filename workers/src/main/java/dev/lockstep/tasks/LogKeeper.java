package dev.lockstep.tasks;

import dev.lockstep.connection.Db;
import dev.lockstep.connection.NodeUrl;
import dev.lockstep.input.Problem;
import dev.lockstep.log.Threads;
import dev.lockstep.session.Fence;
import dev.lockstep.session.NodeNames;
import dev.lockstep.shadow.Replay;
import java.sql.SQLException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Replays the logs of a node's copies for as long as there are any, so that they stay short while
 * their sagas wait. It reports nothing: what it cannot replay, the vote meets again. A replay does
 * no harm whoever runs it, so its connection is outside the fence.
 */
final class LogKeeper {
  private static final Logger LOG = LoggerFactory.getLogger(LogKeeper.class);
  private static final Duration PAUSE = Duration.ofMillis(200);
  private static final Duration PAUSE_AFTER_ERROR = Duration.ofSeconds(3);

  /** It yields long before PostgreSQL would look for a deadlock. */
  private static final Duration PATIENCE = Duration.ofMillis(50);

  private static final long ROWS_BETWEEN_VACUUMS = 2000;

  /** A lock, a concurrent change, or a workshop that has just been dropped. */
  private static final Pattern PASSING =
      Pattern.compile("55P03|40...|3F000|42P01|42883|57...|08...");

  private final NodeNames names;
  private final Fence fence;
  private final NodeUrl url;
  private final Map<String, Long> unvacuumed = new HashMap<>();
  private volatile boolean stopped;
  private volatile @Nullable Db connection;
  private boolean running;
  private boolean wanted;
  private String trouble = "";

  LogKeeper(NodeNames names, Fence fence, NodeUrl url) {
    this.names = names;
    this.fence = fence;
    this.url = url;
  }

  /** For a worker that has just got its seat. */
  void resume() throws SQLException {
    if (!Replay.all(fence.acting, names.prefix(NodeNames.TEMPORARY)).isEmpty()) {
      wake();
    }
  }

  synchronized void wake() {
    wanted = true;
    if (!running) {
      running = true;
      Threads.daemon("logs of " + names.node(), this::keep).start();
    }
  }

  void stop() {
    stopped = true;
    Db db = connection;
    if (db != null) {
      db.abort();
    }
  }

  private synchronized boolean goesOn(boolean found) {
    running = !stopped && (found || wanted);
    wanted = false;
    return running;
  }

  private void keep() {
    try {
      for (boolean found = true; goesOn(found); ) {
        found = keepWhileConnected();
      }
    } catch (InterruptedException over) {
      stop();
    }
  }

  /** Returns false once there is nothing to keep. */
  private boolean keepWhileConnected() throws InterruptedException {
    try (Db db = url.connect()) {
      connection = db;
      while (!stopped && replayAll(db)) {}
      return false;
    } catch (SQLException | Problem e) {
      Thread.sleep(PAUSE_AFTER_ERROR.toMillis());
      return true;
    }
  }

  private boolean replayAll(Db db) throws SQLException, InterruptedException {
    List<Replay> all = Replay.all(db, names.prefix(NodeNames.TEMPORARY));
    unvacuumed.keySet().retainAll(all.stream().map(Replay::schema).collect(Collectors.toSet()));
    // With many tenants, each still takes only a small share of the instance's time.
    long pause = Math.max(PAUSE.toMillis(), 5L * all.size());
    for (Replay replay : all) {
      try {
        long rows = unvacuumed.merge(replay.schema(), replay.once(db, PATIENCE), Long::sum);
        if (rows > ROWS_BETWEEN_VACUUMS) {
          replay.vacuum(db, rows);
          unvacuumed.remove(replay.schema());
        }
      } catch (SQLException e) {
        if (db.isClosed()) {
          throw e;
        }
        if (!PASSING.matcher(String.valueOf(e.getSQLState())).matches()) {
          warn(e);
          pause = Math.max(pause, PAUSE_AFTER_ERROR.toMillis());
        }
      }
    }
    Thread.sleep(all.isEmpty() ? 0 : pause);
    return !all.isEmpty();
  }

  /** PostgreSQL's message may quote a row. */
  private void warn(SQLException error) {
    String state = String.valueOf(error.getSQLState());
    if (!state.equals(trouble)) {
      LOG.warn(
          "node {}: a copy cannot take a row that was written (SQLSTATE {}); its log grows, and its saga will abort unless the row is corrected",
          names.node(),
          state);
    }
    trouble = state;
  }
}
