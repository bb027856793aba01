package dev.lockstep.online;

import static java.util.Objects.requireNonNull;

import dev.lockstep.backfill.Backfill;
import dev.lockstep.connection.Db;
import dev.lockstep.hazard.Advice;
import dev.lockstep.hazard.Hazard;
import dev.lockstep.hazard.SizeGuards;
import dev.lockstep.input.Texts;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.operation.Table;
import dev.lockstep.plan.Cuts;
import dev.lockstep.plan.Unstaged;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.Work;
import dev.lockstep.session.RaisedError;
import dev.lockstep.shadow.Obstacle;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** All that keeps a script from going online on one node, as one error. */
final class Refusal {
  /** A failure keeps no more of its message. */
  private static final int LONGEST = 900;

  static final String LATER = "a later step would be refused, so none runs: ";

  private final ScriptRun run;
  private final Db db;
  private final List<String> reasons = new ArrayList<>();
  private final Set<String> waysOn = new LinkedHashSet<>();
  private final Set<String> comments = new LinkedHashSet<>();
  private int position = ScriptRun.NOWHERE;

  Refusal(ScriptRun run, Db db) {
    this.db = db;
    this.run = run;
  }

  /**
   * It is about the run's current statement. {@code statements} are those that a comment could let
   * block.
   */
  Refusal ofTable(Table table, List<Obstacle> obstacles, List<Statement> statements)
      throws SQLException {
    if (!obstacles.isEmpty()) {
      add(
          obstacles.stream()
              .map(Obstacle::what)
              .distinct()
              .collect(
                  Collectors.joining(
                      "; ",
                      "table " + table.ownName() + " cannot be changed online, because ",
                      "")),
          statements);
      for (Obstacle obstacle : obstacles) {
        if (obstacle.wayOn() != null) {
          advise(table, obstacle.wayOn().replace(Obstacle.CUT, cutBefore(statements)));
        }
      }
    }
    return this;
  }

  /** For a statement that is not staged. That of a later step has no text here. */
  Refusal ofGuard(Guard.Breach breach, Statement statement) throws SQLException {
    boolean own = reasons.isEmpty() && run.isAtStatement() && run.statement().equals(statement);
    Hazard hazard = breach.hazards().get(0);
    Work work = run.job.work();
    add(
        (own ? "this" : "line " + statement.getLine())
            + " cannot go online, and table "
            + breach.table().ownName()
            + " is big: "
            + breach.why(),
        List.of());
    comments.add(comment(SizeGuards.types(breach.hazards()), statement));
    Optional<String> cut =
        !run.statements().contains(statement)
            ? Optional.empty()
            : requireNonNull(hazard.impact()).indirect()
                ? Cuts.wayOn(work, statement)
                : Unstaged.wayOn(work, statement);
    if (cut.isEmpty() || hazard.type() == Hazard.Type.WHOLE_TABLE_UPDATE) {
      boolean throughView =
          hazard.type() == Hazard.Type.WHOLE_TABLE_UPDATE
              && !requireNonNull(hazard.impact()).table().last().equals(breach.table().ownName());
      advise(
          breach.table(),
          (throughView
                  ? "Have the statement name table " + breach.table().ownName() + " itself. "
                  : "")
              + hazard.advice().text().replaceFirst("\\.$", ""));
    } else {
      waysOn.add(cut.get());
    }
    return this;
  }

  private void advise(Table table, String way) throws SQLException {
    if (way.contains(Advice.BATCH_COMMENT) && !Backfill.hasKey(db, table)) {
      waysOn.add(
          "Give table " + table.ownName() + " a primary key first, which a backfill goes by");
    }
    waysOn.add(way);
  }

  private static String comment(String types, Statement statement) {
    return "\"-- lockstep: allow " + types + "\" above line " + statement.getLine();
  }

  /** Before the statement at which the obstacle was found, or else the table's last. */
  private String cutBefore(List<Statement> statements) {
    Statement statement =
        run.isAtStatement() && statements.contains(run.statement())
            ? run.statement()
            : statements.get(statements.size() - 1);
    return Cuts.wayOn(run.job.work(), statement).orElse("Make that change in an earlier saga");
  }

  private void add(String reason, List<Statement> statements) {
    position = reasons.isEmpty() ? run.position() : position;
    reasons.add(reason);
    statements.stream()
        .filter(statement -> statement.getGuard() != null)
        .forEach(
            statement ->
                comments.add(comment(requireNonNull(statement.getGuard()).getHazard(), statement)));
  }

  /** Empty if there is none. */
  Optional<RaisedError> asError() {
    return reasons.isEmpty() ? Optional.empty() : Optional.of(error(""));
  }

  void throwIfAny() throws RaisedError {
    if (!reasons.isEmpty()) {
      throw error("");
    }
  }

  /** For the later steps of a chain. */
  void throwIfAnyLater() throws RaisedError {
    if (!reasons.isEmpty()) {
      position = ScriptRun.NOWHERE;
      throw error(LATER);
    }
  }

  RaisedError error(String opening) {
    run.failAt(position, "");

    return new RaisedError(
        Cause.SCRIPT,
        "0A000",
        opening + Texts.clip(String.join(". Also, ", reasons), LONGEST),
        waysOn.stream().map(way -> way + ". ").collect(Collectors.joining())
            + "To let it block the table instead, "
            + (comments.isEmpty()
                ? "run it without --online"
                : "write " + String.join(", and ", comments))
            + ".");
  }
}
