package dev.lockstep.sql;

import static java.util.Objects.requireNonNull;

import dev.lockstep.events.Problem;
import dev.lockstep.schemas.Objection;
import dev.lockstep.schemas.Refusal;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The script cannot be applied atomically, or cannot be read. Nothing has run. */
public final class ScriptRefused extends Problem {
  private final Objection objection;
  private final @Nullable Integer line;

  public ScriptRefused(int line, String message) {
    this(Objection.INVALID, line, message);
  }

  public ScriptRefused(Objection objection, @Nullable Integer line, String message) {
    super(message);
    this.objection = objection;
    this.line = line;
  }

  public Refusal refusal() {
    return new Refusal(objection, requireNonNull(getMessage()), line, List.of());
  }
}
