package dev.lockstep.session;

import dev.lockstep.connection.Db;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Failure;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Runs a task's body on a clean, watched connection. A failure that leaves the node in a known
 * state is a result. Any other is thrown.
 */
public final class Attempts {
  /**
   * Cleanup blocks nobody while it waits, but it does hold up the queue, so it tries again later.
   */
  public static final Duration CLEANUP_WAIT = Duration.ofSeconds(5);

  private static final String CLEANING =
      "SET lock_timeout = " + CLEANUP_WAIT.toMillis() + "; SET statement_timeout = 0";

  public interface Body<T> {
    public T run(Db db) throws SQLException;
  }

  public interface Chore {
    public void run(Db db) throws SQLException;
  }

  private final String node;
  private final Sessions sessions;
  private final Supplier<Watch> watches;

  /** {@code watches} gives the watch of the task that is running. */
  public Attempts(String node, Sessions sessions, Supplier<Watch> watches) {
    this.node = node;
    this.sessions = sessions;
    this.watches = watches;
  }

  public <T> T run(Body<T> body, Function<SQLException, T> failed) throws SQLException {
    return run(body, failed, false);
  }

  /** If the body succeeds, the connection stays with it. */
  public <T> T hold(Body<T> body, Function<SQLException, T> failed) throws SQLException {
    return run(body, failed, true);
  }

  private <T> T run(Body<T> body, Function<SQLException, T> failed, boolean holds)
      throws SQLException {
    Db db;
    try {
      db = sessions.acquire();
    } catch (SQLException e) {
      return failed.apply(
          new RaisedError(
              Cause.TRANSIENT, e.getSQLState(), "cannot connect: " + Diagnosis.message(e), null));
    }
    T result;
    Watch watch = watches.get();
    watch.follow(db);
    try {
      result = body.run(db);
      if (holds) {
        return result;
      }
    } catch (SQLException e) {
      if (db.isUnspeakable()) {
        // A retry would not help.
        sessions.discard(db);
        return failed.apply(
            new RaisedError(Cause.SCRIPT, e.getSQLState(), Diagnosis.message(e), null));
      }
      if (db.isClosed()) {
        throw e;
      }
      result = failed.apply(e);
    } finally {
      watch.follow(null);
    }
    sessions.release(db);
    return result;
  }

  /** Returns the failure, if there is one. */
  public @Nullable Failure clean(Chore chore) throws SQLException {
    return this.<Optional<Failure>>run(
            db -> {
              watches.get().limitWaits(0);
              db.execute(CLEANING);
              chore.run(db);
              return Optional.empty();
            },
            error -> Optional.of(Diagnosis.of(error, node, watches.get())))
        .orElse(null);
  }
}
