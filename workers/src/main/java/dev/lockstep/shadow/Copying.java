package dev.lockstep.shadow;

import dev.lockstep.batch.BatchSize;
import dev.lockstep.batch.ReplicaLag;
import dev.lockstep.connection.Db;
import dev.lockstep.connection.Replies;
import dev.lockstep.operation.OpenSnapshots;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.IndexBuild;
import dev.lockstep.session.Diagnosis;
import dev.lockstep.session.Pace;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Does what a workshop has left to do. Each step records its end in its own transaction. */
public final class Copying {
  /** Short, so that vacuum and the standbys can follow. It locks no row. */
  private static final Duration BATCH = Duration.ofMillis(200);

  private static final int MOST_PAGES = 4096;

  private static final List<String> BEGIN =
      List.of(
          "BEGIN ISOLATION LEVEL REPEATABLE READ",
          "SET LOCAL synchronous_commit = off",
          "SET LOCAL row_security = off",
          "SET LOCAL " + Workshop.REPLAYING + " = 'on'");

  private record Step(
      int number,
      Orders.Kind kind,
      int position,
      String label,
      List<String> statements,
      long nextPage,
      long pages,
      long rows) {}

  private final Workshop workshop;
  private final ScriptRun run;
  private final Db db;
  private final ReplicaLag replicas;
  private final Pace pace = new Pace();

  public Copying(Workshop workshop, Db db) {
    this.workshop = workshop;
    this.db = db;
    run = workshop.run;
    replicas = new ReplicaLag(run.watch);
  }

  /**
   * Returns false if the tables have changed under it, as by a TRUNCATE, so that it must begin
   * again. {@code built} is told when the logs can be replayed.
   */
  public boolean finish(Runnable built) throws SQLException {
    try {
      work(built);
    } catch (SQLException e) {
      if (db.isClosed()
          || Diagnosis.of(e, run.names.node(), run.watch).getCause() != Cause.SCRIPT) {
        throw e;
      }
      if (db.inTransaction()) {
        db.send("ROLLBACK");
      }
      if (workshop.premises(db).hold(db)) {
        throw e;
      }
      return false;
    } finally {
      run.watch.report(null);
    }
    return workshop.premises(db).hold(db);
  }

  private void work(Runnable built) throws SQLException {
    List<Step> steps =
        db.list(
            "SELECT number, kind, place, label, statements, next_page, pages, rows FROM "
                + workshop.name("steps")
                + " ORDER BY number",
            row ->
                new Step(
                    row.getInt(1),
                    Orders.Kind.valueOf(row.getString(2)),
                    row.getInt(3),
                    row.getString(4),
                    Db.array(row, 5),
                    row.getLong(6),
                    row.getLong(7),
                    row.getLong(8)));
    copy(of(steps, Orders.Kind.COPY));
    for (Step step :
        Stream.concat(of(steps, Orders.Kind.BUILD).stream(), of(steps, Orders.Kind.ALONE).stream())
            .toList()) {
      build(step);
    }
    db.send("UPDATE " + workshop.name("state") + " SET built = true WHERE NOT built");
    if (db.exists("SELECT FROM " + workshop.name("state") + " WHERE NOT proven")) {
      prove(of(steps, Orders.Kind.PROOF));
    }
    workshop.vouch(db);
    built.run();
    report("replaying the latest writes");
    Replay.of(workshop).untilShort(db);
    if (!of(steps, Orders.Kind.COPY).isEmpty()) {
      awaitSnapshots();
    }
  }

  private void copy(List<Step> steps) throws SQLException {
    BatchSize size = new BatchSize(BATCH, MOST_PAGES);
    for (Step step : steps) {
      // The partitions of a table are one piece of work.
      List<Step> parts = steps.stream().filter(each -> each.label().equals(step.label())).toList();
      double total = parts.stream().mapToLong(Step::pages).sum();
      long pagesBefore =
          parts.stream().filter(each -> each.number() < step.number()).mapToLong(Step::pages).sum();
      long rows = step.nextPage() < step.pages() ? rowsSoFar(step) : 0;
      for (long page = step.nextPage(); page < step.pages(); ) {
        moveTo(step);
        IndexBuild progress = pace.report(step.label(), (pagesBefore + page) / total, rows);
        run.watch.report(progress);
        replicas.await(db, progress);
        long began = System.nanoTime();
        long end = Math.min(step.pages(), page + size.next());
        rows += copy(step, page, end);
        size.took(size.next(), System.nanoTime() - began);
        page = end;
      }
    }
  }

  private long rowsSoFar(Step step) throws SQLException {
    return db.list(
            "SELECT pg_catalog.sum(rows) FROM " + workshop.name("steps") + " WHERE label = ?",
            row -> row.getLong(1),
            step.label())
        .get(0);
  }

  private long copy(Step step, long from, long to) throws SQLException {
    List<String> statements = new ArrayList<>(BEGIN);
    statements.add("SET LOCAL enable_seqscan = off");
    statements.add(
        step.statements().get(0)
            + " WHERE %1$s OPERATOR(pg_catalog.>=) '(%2$s,0)' AND %1$s OPERATOR(pg_catalog.<) '(%3$s,0)'"
                .formatted(RowMapping.PLACE, from, to));
    Replies replies = new Replies();
    db.send(statements, replies);
    long rows = replies.rows(replies.count() - 1);
    db.sendAll(
        List.of(
            "UPDATE "
                + workshop.name("steps")
                + " SET next_page = "
                + to
                + ", rows = rows + "
                + rows
                + " WHERE number = "
                + step.number(),
            "COMMIT"));
    return rows;
  }

  private void build(Step step) throws SQLException {
    moveTo(step);
    replicas.await(db, pace.report(step.label(), -1, null));
    report(step.label());
    String done = "DELETE FROM " + workshop.name("steps") + " WHERE number = " + step.number();
    if (step.kind() == Orders.Kind.ALONE) {
      db.send(step.statements().get(0));
      db.send(done);
    } else {
      db.sendAll(
          Stream.of(BEGIN, step.statements(), List.of(done, "COMMIT"))
              .flatMap(List::stream)
              .toList());
    }
  }

  /**
   * One snapshot sees the tables, and the copies once they have had all that it sees of the logs.
   */
  private void prove(List<Step> proofs) throws SQLException {
    if (!proofs.isEmpty()) {
      moveTo(proofs.get(0));
    }
    report("replaying the latest writes");
    Replay.of(workshop).vacuum(db, 0);
    db.sendAll(BEGIN);
    db.sendAll(List.of(workshop.turn(), Replay.of(workshop).call(Long.MAX_VALUE)));
    for (Step proof : proofs) {
      moveTo(proof);
      report(proof.label());
      db.sendAll(proof.statements());
    }
    db.sendAll(List.of("UPDATE " + workshop.name("state") + " SET proven = true", "COMMIT"));
  }

  /**
   * After the swap, a snapshot from before the copy would fail its {@link SnapshotCheck}, or find
   * no rows.
   */
  private void awaitSnapshots() throws SQLException {
    OpenSnapshots.await(
        db,
        null,
        session -> {
          run.watch.check();
          report("waiting for " + session + ", whose snapshot is older than the copy");
        });
  }

  private void moveTo(Step step) throws SQLException {
    run.watch.check();
    if (step.position() >= 0) {
      run.moveTo(step.position());
    }
  }

  private void report(String phase) {
    run.watch.report(phase.isEmpty() ? null : pace.report(phase, -1, null));
  }

  private static List<Step> of(List<Step> steps, Orders.Kind kind) {
    return steps.stream().filter(step -> step.kind() == kind).toList();
  }
}
