package dev.lockstep.capture;

import java.util.Map;

/**
 * How the answers that a run gets differ from the true ones.
 *
 * @param otherCounts as {@link Wiretap} takes them
 * @param otherSchema whether the schema that the command works in has another name
 */
record Answers(boolean otherIds, Map<Integer, Long> otherCounts, boolean otherSchema) {
  static final Answers TRUE = new Answers(false, Map.of(), false);
}
