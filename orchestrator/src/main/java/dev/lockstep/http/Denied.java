package dev.lockstep.http;

import dev.lockstep.input.Problem;

/** A request whose sender is not known, or may not do this. */
final class Denied extends Problem {
  final int status;

  Denied(int status, String message) {
    super(message);
    this.status = status;
  }
}
