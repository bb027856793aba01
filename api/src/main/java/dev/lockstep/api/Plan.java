package dev.lockstep.api;

import static java.util.Objects.requireNonNull;

import dev.lockstep.document.FailureReport;
import dev.lockstep.document.LivePlanReport;
import dev.lockstep.flow.DirectoryPlan;
import dev.lockstep.migrate.Script;
import dev.lockstep.migrate.Source;
import dev.lockstep.output.Exit;
import dev.lockstep.output.Stop;
import dev.lockstep.sql.Expression;
import dev.lockstep.sql.Name;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What the pending files would do to the nodes as they are now.
 *
 * @param files in the order in which they would run
 * @param obstacles the reasons for which a node would refuse
 */
public record Plan(
    List<String> files,
    List<Statement> statements,
    List<Hazard> hazards,
    List<Obstacle> obstacles,
    List<String> warnings) {
  /** How a statement runs. */
  public enum Way {
    /** In the file's transaction. */
    AS_WRITTEN,
    /** After the commit. */
    AFTER_COMMIT,
    /** Before the transaction, under a temporary name. */
    STAGED,
    /** On a copy of its table. */
    COPY,
    /** In batches. */
    BACKFILL,
    /** In transactions of its own. */
    AUTOCOMMIT
  }

  /**
   * A statement, on the node where its table is largest.
   *
   * @param bytes of the table with its indexes
   * @param rows PostgreSQL's estimate for the table
   * @param lock the strongest on the table, as in {@code ACCESS EXCLUSIVE}
   * @param disk the most bytes that a node needs for it
   */
  public record Statement(
      String file,
      int line,
      String sql,
      @Nullable String table,
      @Nullable String node,
      long bytes,
      long rows,
      @Nullable String lock,
      Way way,
      long disk) {}

  /**
   * What a statement may do to the application.
   *
   * @param type as a comment {@code -- lockstep: allow} names it
   * @param allowed whether such a comment stands above it
   */
  public record Hazard(
      String file, int line, String type, String message, String safer, boolean allowed) {}

  /**
   * Why some nodes would refuse a file.
   *
   * @param line null if it is about the whole file
   */
  public record Obstacle(
      String file,
      @Nullable Integer line,
      List<String> nodes,
      @Nullable String tenant,
      String message,
      @Nullable String hint) {}

  static Plan of(List<Script> scripts, DirectoryPlan read, LivePlanReport live) {
    for (FailureReport silent : live.silent()) {
      throw new Stop(
              Exit.NO_ANSWER,
              "node " + silent.node() + " has not answered: " + silent.message(),
              null)
          .because(silent);
    }
    List<Statement> statements = new ArrayList<>();
    List<Obstacle> obstacles = new ArrayList<>();
    for (int i = 0; i < scripts.size(); i++) {
      for (LivePlanReport.Entry entry : live.scripts().get(i).statements()) {
        Source.Place place = scripts.get(i).source().locate(entry.line());
        String file = place.path().toString();
        statements.add(
            new Statement(
                file,
                place.line(),
                entry.sql(),
                Optional.ofNullable(entry.table())
                    .flatMap(table -> Expression.of(table).leadingName())
                    .map(Name::toString)
                    .orElse(null),
                entry.node(),
                entry.bytes(),
                entry.rows(),
                entry.lock(),
                Way.valueOf(entry.way().name()),
                entry.disk()));
        entry
            .obstacles()
            .forEach(
                each ->
                    obstacles.add(
                        new Obstacle(
                            file,
                            place.line(),
                            each.nodes(),
                            each.tenant(),
                            each.message(),
                            each.hint())));
      }
      LivePlanReport.LockTable locks = live.scripts().get(i).lockTable();
      if (locks != null && !locks.fits()) {
        obstacles.add(
            new Obstacle(
                scripts.get(i).file().path().toString(),
                null,
                locks.nodes(),
                null,
                "its tenants need about "
                    + locks.locks()
                    + " locks, and the lock table has room for "
                    + locks.room(),
                "Raise max_locks_per_transaction."));
      }
    }
    return new Plan(
        scripts.stream()
            .filter(script -> script.file().role().isMigration())
            .map(script -> script.file().name())
            .toList(),
        List.copyOf(statements),
        read.hazards().stream()
            .map(
                each ->
                    new Hazard(
                        requireNonNull(each.file()),
                        each.line(),
                        each.type(),
                        each.message(),
                        each.safer(),
                        each.allowed()))
            .toList(),
        List.copyOf(obstacles),
        List.copyOf(read.warnings()));
  }
}
