package dev.lockstep.tools;

import dev.lockstep.input.Problem;
import java.util.List;
import java.util.stream.Collectors;

/** A refusal that names several files at once, so that they can all be mended in one go. */
public final class Refusals {
  private static final int NAMED = 20;

  private Refusals() {}

  public static Problem of(String cause, List<String> items) {
    return new Problem(text(cause, items));
  }

  public static String text(String cause, List<String> items) {
    return cause
        + ":"
        + items.stream().limit(NAMED).map(item -> "\n  " + item).collect(Collectors.joining())
        + (items.size() > NAMED ? "\n  and " + (items.size() - NAMED) + " more" : "");
  }
}
