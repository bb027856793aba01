package dev.lockstep.migrate;

import dev.lockstep.events.Problem;
import java.util.List;
import java.util.stream.Collectors;

/** Refusals that name several files at once, so that they can all be mended in one go. */
final class Refusals {
  private static final int NAMED = 20;

  private Refusals() {}

  static Problem of(String cause, List<String> items) {
    return new Problem(
        cause
            + ":"
            + items.stream().limit(NAMED).map(item -> "\n  " + item).collect(Collectors.joining())
            + (items.size() > NAMED ? "\n  and " + (items.size() - NAMED) + " more" : ""));
  }
}
