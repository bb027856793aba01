package dev.lockstep.output;

import dev.lockstep.document.ErrorReport;
import dev.lockstep.document.FailureReport;
import dev.lockstep.input.Problem;
import dev.lockstep.input.Refused;
import dev.lockstep.input.Texts;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Ends a command with an exit code and an error document. */
public final class Stop extends Problem {
  public final int exit;
  public transient ErrorReport document;
  private final @Nullable Integer line;
  private transient @Nullable FailureReport failure;

  /** The refused line, ready to print. */
  public String source = "";

  public Stop(int exit, String message, @Nullable Integer line) {
    super(line == null ? message : "line " + line + ": " + message);
    this.exit = exit;
    this.line = line;
    this.document = new ErrorReport(message, line);
  }

  /** Any other problem is the user's to mend. */
  public static Stop of(Problem problem) {
    return problem instanceof Stop stop
        ? stop
        : new Stop(
            Exit.REFUSED,
            String.valueOf(problem.getMessage()),
            problem instanceof Refused refused ? refused.refusal().getLine() : null);
  }

  /** Adds to the document, such as the id to ask about. */
  public Stop with(UnaryOperator<ErrorReport> change) {
    document = change.apply(document);
    return this;
  }

  /** PostgreSQL's error behind it, for a program. */
  public Stop because(@Nullable FailureReport error) {
    failure = error;
    return this;
  }

  public @Nullable FailureReport failure() {
    return failure;
  }

  /** Shows the line of the script that the error names. */
  public Stop showing(String script) {
    source =
        line == null
            ? ""
            : Texts.line(script, line - 1).map(text -> "\n  " + line + " | " + text).orElse("");
    return this;
  }

  public @Nullable Integer line() {
    return line;
  }

  public int exit() {
    return exit;
  }
}
