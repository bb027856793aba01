package dev.lockstep.backfill;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.batch.BatchSize;
import dev.lockstep.batch.ReplicaLag;
import dev.lockstep.connection.Db;
import dev.lockstep.connection.Replies;
import dev.lockstep.ledger.BackfillLedger;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.IndexBuild;
import dev.lockstep.session.Diagnosis;
import dev.lockstep.session.Pace;
import dev.lockstep.session.RaisedError;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Takes a backfill's cursor through its table. A batch that fails is tried again in halves. So all
 * rows before one that is locked or faulty get done, and that one is known by its key.
 */
final class Batches {
  /** The application may wait this long for a row. */
  private static final Duration BATCH = Duration.ofMillis(50);

  /** Rows that the condition leaves out are quick, and say nothing of those that follow. */
  private static final int MOST_ROWS = 20_000;

  private static final int REHEARSED_ROWS = 1000;
  private static final Duration REHEARSAL = Duration.ofSeconds(2);

  /**
   * How long a batch waits for a lock while it holds others; and one of a single row, which holds
   * hardly any.
   */
  private static final int PATIENCE = 20;

  private static final int PATIENCE_ALONE = 200;

  /** A lock, a deadlock, or a row that has moved to another partition. */
  private static final Set<String> CONFLICTS = Set.of("55P03", "40P01", "40001");

  /**
   * The idle timeout frees the locks of a worker that freezes. A commit that a crash loses takes
   * its cursor along.
   */
  private static final List<String> BEGIN =
      List.of(
          "BEGIN ISOLATION LEVEL READ COMMITTED",
          "SET LOCAL synchronous_commit = off",
          "SET LOCAL idle_in_transaction_session_timeout = '8s'");

  private final Backfill backfill;
  private final ScriptRun run;
  private final Db db;
  private final BatchSize size;
  private final int most;
  private BackfillLedger.Cursor cursor;

  /** So many rows after the cursor have failed together, or 0. */
  private int suspects;

  /** The key at which the last batch was to end, and how many rows it had. */
  private List<String> tried = List.of();

  private int triedRows;

  private @Nullable Long blockedSince;

  Batches(Backfill backfill, BackfillLedger.Cursor cursor) {
    this.backfill = backfill;
    this.cursor = cursor;
    run = backfill.run;
    db = backfill.db;
    int asked = Backfill.batching(run).getRows();
    most = asked == 0 ? MOST_ROWS : asked;
    size = new BatchSize(BATCH, most);
  }

  void rehearse() throws SQLException {
    long end = System.nanoTime() + REHEARSAL.toNanos();
    long until = cursor.met() + Math.min(most, REHEARSED_ROWS);
    while (!cursor.finished()
        && cursor.met() < until
        && (suspects > 0 || System.nanoTime() < end)) {
      run.watch.report(
          withBlocker(
              IndexBuild.newBuilder()
                  .setPhase("rehearsing the backfill of " + backfill.table.ownName())
                  .build()));
      step(until - cursor.met());
    }
  }

  void run() throws SQLException {
    double all =
        Math.max(
            1, backfill.rows() + (backfill.write.write().columns().isEmpty() ? cursor.rows() : 0));
    ReplicaLag replicas = new ReplicaLag(run.watch, backfill.table.lineage(db));
    Pace pace = new Pace();
    for (long sent = cursor.rows(); !cursor.finished(); step(most)) {
      IndexBuild progress =
          pace.report(
              "backfilling " + backfill.table.ownName(),
              Math.min(0.99, cursor.met() / all),
              cursor.rows());
      run.watch.report(withBlocker(progress));
      if (cursor.rows() > sent) {
        replicas.await(db, progress);
        sent = cursor.rows();
      }
    }
  }

  private IndexBuild withBlocker(IndexBuild progress) {
    return blockedSince == null
        ? progress
        : IndexBuild.newBuilder(progress)
            .setBlocker(requireNonNullElse(run.watch.blocker(), "a lock"))
            .build();
  }

  private void step(long limit) throws SQLException {
    run.watch.check();
    int rows =
        (int)
            Math.min(limit, suspects > 0 ? Math.min(size.next(), (suspects + 1) / 2) : size.next());
    long began = System.nanoTime();
    // The watch only names the blocker. PostgreSQL's own timeout ends the wait.
    if (rows == 1) {
      run.watch.noteBlockers();
    }
    try {
      batch(rows);
    } catch (SQLException e) {
      if (db.isClosed() || e instanceof RaisedError) {
        throw e;
      }
      if (db.inTransaction()) {
        db.send("ROLLBACK");
      }
      narrow(e);
      return;
    } finally {
      run.watch.limitWaits(0);
    }
    blockedSince = null;
    suspects = Math.max(0, suspects - triedRows);
    size.took(rows, System.nanoTime() - began);
  }

  private void narrow(SQLException error) throws SQLException {
    boolean conflict = CONFLICTS.contains(requireNonNullElse(error.getSQLState(), ""));
    if (!conflict && Diagnosis.of(error, run.names.node(), run.watch).getCause() != Cause.SCRIPT) {
      throw error;
    }
    suspects = triedRows;
    if (triedRows > 1) {
      return;
    }
    blockedSince = blockedSince == null ? Long.valueOf(System.nanoTime()) : blockedSince;
    if (!conflict
        || System.nanoTime() - blockedSince
            > Duration.ofMillis(run.options().getRetryFor()).toNanos()) {
      run.failOn(tried.isEmpty() ? null : backfill.key.describe(tried));
      throw error;
    }
    LockSupport.parkNanos(BATCH.toNanos());
  }

  /** The last batch is the first that finds fewer rows than it could take. */
  private void batch(int wanted) throws SQLException {
    tried = List.of();
    triedRows = wanted;
    int patience = wanted == 1 ? PATIENCE_ALONE : PATIENCE;
    Optional<List<String>> last =
        backfill.key.after(db, patience, backfill.from(), cursor.last(), wanted);
    while (last.isEmpty() && triedRows > 0) {
      triedRows = backfill.key.countAfter(db, backfill.from(), cursor.last(), triedRows);
      last =
          triedRows == 0
              ? last
              : backfill.key.after(db, patience, backfill.from(), cursor.last(), triedRows);
    }
    tried = last.orElse(cursor.last());
    List<String> written =
        db.ask(
            Stream.of(
                    BEGIN,
                    List.of("SET LOCAL lock_timeout = " + patience),
                    backfill.sideEffects.counting())
                .flatMap(List::stream)
                .toList());
    long changed =
        last.isEmpty()
            ? 0
            : change(backfill.key.between(backfill.write.write().alias(), cursor.last(), tried));
    end(
        new BackfillLedger.Cursor(
            cursor.subject(),
            tried,
            cursor.met() + triedRows,
            cursor.rows() + changed,
            cursor.uid(),
            triedRows < wanted,
            cursor.continued()),
        written);
  }

  private long change(String range) throws SQLException {
    Replies replies =
        run.executeAs(
            db, backfill.write.within(range) + (backfill.mayMoveKey ? " RETURNING " + range : ""));
    if (replies.texts().contains("f")) {
      throw new RaisedError(
          "0A000",
          Fitness.refusal(
              "a trigger or a generated column changes the key that the batches go by, so a row could be met twice; disable that trigger before the backfill, or give the new values to a new column"));
    }
    return replies.rows(0);
  }

  /** {@code written} are the counts of side effects from before the statement. */
  private void end(BackfillLedger.Cursor next, List<String> written) throws SQLException {
    List<String> statements = new ArrayList<>(List.of("SET CONSTRAINTS ALL IMMEDIATE"));
    statements.addAll(backfill.sideEffects.counting());
    boolean commits = !run.job.isRehearsal();
    if (commits) {
      statements.addAll(Backfill.OWN_ROLE);
      statements.add(run.ledger.backfills.moving(cursor, next, backfill.stamp));
    }
    Replies replies = new Replies();
    db.send(statements, replies);
    backfill.sideEffects.requireNone(written, replies.texts(), next.rows() - cursor.rows());
    if (commits && replies.rows(statements.size() - 1) != 1) {
      throw new RaisedError(
          Cause.TRANSIENT,
          null,
          "the table or the backfill's cursor was changed during a batch",
          null);
    }
    // What a commit that fails has done, only the ledger can tell.
    try {
      db.send(commits ? "COMMIT" : "ROLLBACK");
    } catch (SQLException e) {
      throw db.isClosed()
          ? e
          : new RaisedError(Cause.TRANSIENT, e.getSQLState(), Diagnosis.message(e), null);
    }
    cursor = next;
  }
}
