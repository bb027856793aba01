package dev.lockstep.http;

import dev.lockstep.events.Problem;
import dev.lockstep.schemas.Refusal;
import org.jspecify.annotations.Nullable;

/** A request that is answered with an error document. */
final class Refused extends Problem {
  final int status;
  final @Nullable Integer line;

  Refused(int status, String message) {
    super(message);
    this.status = status;
    this.line = null;
  }

  Refused(Refusal refusal) {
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
