package dev.lockstep.http;

import dev.lockstep.input.Problem;
import dev.lockstep.schemas.Refusal;
import org.jspecify.annotations.Nullable;

/** A request that is answered with an error document. */
final class Denied extends Problem {
  final int status;
  final @Nullable Integer line;

  Denied(int status, String message) {
    super(message);
    this.status = status;
    this.line = null;
  }

  Denied(Refusal refusal) {
    super(refusal.getMessage());
    this.line = refusal.getLine();
    this.status =
        switch (refusal.getObjection()) {
          case INVALID -> 400;
          case UNKNOWN -> 404;
          case CONFLICT -> 409;
          case TOO_LARGE -> 413;
          case BUSY -> 429;
        };
  }
}
