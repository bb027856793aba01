package dev.lockstep.terminal;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.input.Problem;
import dev.lockstep.input.Texts;
import dev.lockstep.query.Reports;
import org.jspecify.annotations.Nullable;

/** Ends a command with an exit code and an error document. */
public final class Stop extends Problem {
  public final int exit;
  public final transient ObjectNode document;
  private final @Nullable Integer line;

  /** The refused line, ready to print. */
  public String source = "";

  public Stop(int exit, String message, @Nullable Integer line) {
    super(line == null ? message : "line " + line + ": " + message);
    this.exit = exit;
    this.line = line;
    this.document = Reports.refusal(message, line);
  }

  /** Adds fields beside the error, such as the id to ask about. */
  public Stop with(ObjectNode fields) {
    fields.properties().forEach(field -> document.putIfAbsent(field.getKey(), field.getValue()));
    return this;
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
