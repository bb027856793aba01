package dev.lockstep.online;

import static java.util.Objects.requireNonNull;

import dev.lockstep.input.Texts;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.operation.Table;
import dev.lockstep.plan.Unstaged;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.session.RaisedError;
import dev.lockstep.shadow.Obstacle;
import dev.lockstep.sql.Sql;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** All that keeps a script from going online on one node, as one error. */
final class Refusal {
  /** A failure keeps no more of its message. */
  private static final int LONGEST = 900;

  private final ScriptRun run;
  private final List<String> reasons = new ArrayList<>();
  private final Set<String> waysOn = new LinkedHashSet<>();
  private final Set<Statement> guarded = new LinkedHashSet<>();
  private int position = ScriptRun.NOWHERE;

  Refusal(ScriptRun run) {
    this.run = run;
  }

  /**
   * It is about the run's current statement. {@code statements} are those that a comment could let
   * block.
   */
  Refusal ofTable(Table table, List<Obstacle> obstacles, List<Statement> statements) {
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
      obstacles.stream()
          .flatMap(obstacle -> Stream.ofNullable(obstacle.wayOn()))
          .forEach(waysOn::add);
    }
    return this;
  }

  /** For a statement that is not staged. */
  Refusal ofGuard(Table big, Statement statement) {
    boolean own = reasons.isEmpty() && run.isAtStatement() && run.statement().equals(statement);
    add(
        (own ? "this" : "line " + statement.getLine())
            + " cannot go online, and table "
            + big.ownName()
            + " is big: "
            + requireNonNull(statement.getGuard()).getMessage(),
        List.of(statement));
    waysOn.add(wayOn(statement));
    return this;
  }

  /** The statement of a later step has no text here. */
  private String wayOn(Statement statement) {
    if (requireNonNull(statement.getGuard()).getTables().isEmpty()) {
      return "Put a COMMIT before line " + statement.getLine() + ", and use --steps";
    }
    int place = run.statements().indexOf(statement);
    Stream<Sql> earlier =
        IntStream.range(0, place)
            .filter(each -> run.statements().get(each).getTreatment() == Treatment.ORDINARY)
            .mapToObj(run::sql);
    return (place < 0 ? Optional.<String>empty() : Unstaged.wayOn(run.sql(place), earlier))
        .orElse("lockstep plan --online shows a safer form");
  }

  private void add(String reason, List<Statement> statements) {
    position = reasons.isEmpty() ? run.position() : position;
    reasons.add(reason);
    statements.stream().filter(statement -> statement.getGuard() != null).forEach(guarded::add);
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
      throw error("a later step would be refused, so none runs: ");
    }
  }

  RaisedError error(String opening) {
    run.failAt(position, "");
    String comments =
        guarded.stream()
            .map(
                statement ->
                    "\"-- lockstep: allow "
                        + requireNonNull(statement.getGuard()).getHazard()
                        + "\" above line "
                        + statement.getLine())
            .collect(Collectors.joining(", and "));
    return new RaisedError(
        Cause.SCRIPT,
        "0A000",
        opening + Texts.clip(String.join(". Also, ", reasons), LONGEST),
        waysOn.stream().map(way -> way + ". ").collect(Collectors.joining())
            + "To let it block the table instead, "
            + (comments.isEmpty() ? "run it without --online" : "write " + comments)
            + ".");
  }
}
