package dev.lockstep.input;

import java.util.regex.Pattern;

/**
 * The ids of a chain's steps. The last carries the submitted id, so that waiting for that id waits
 * for the whole chain.
 */
public final class StepIds {
  private static final Pattern STEP = Pattern.compile("~\\d+$");

  private StepIds() {}

  public static String of(String chain, int step, int steps) {
    return step == steps ? chain : chain + "~" + step;
  }

  /** The id that the step's chain was submitted with. */
  public static String chainOf(String step) {
    return STEP.matcher(step).replaceFirst("");
  }
}
