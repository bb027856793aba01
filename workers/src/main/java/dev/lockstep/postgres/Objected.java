package dev.lockstep.postgres;

import dev.lockstep.schemas.Cause;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/**
 * An error that Lockstep raises in PostgreSQL's place, because it does not run the statement as
 * written.
 */
final class Objected extends SQLException {
  final Cause cause;
  final @Nullable String hint;

  Objected(String sqlstate, String message) {
    this(Cause.SCRIPT, sqlstate, message, null);
  }

  Objected(Cause cause, @Nullable String sqlstate, String message, @Nullable String hint) {
    super(message, sqlstate);
    this.cause = cause;
    this.hint = hint;
  }

  static Objected unstaged() {
    return new Objected(Cause.UNSTAGED, null, "what was staged for this statement is gone", null);
  }
}
