package dev.lockstep.scope;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.input.Digests;
import java.math.BigDecimal;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.PriorityQueue;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A part of some targets, in hundredths of a percent. It picks by their names alone, so it picks
 * the same ones every time, and a larger share keeps them.
 */
public record Share(int parts) {
  private static final int WHOLE = 10_000;
  private static final Pattern SPELLING = Pattern.compile("(\\d{1,3})(?:\\.(\\d{1,2}))? ?%");

  /** Whether a word is meant as one, and not as a name. */
  public static boolean isMeant(String word) {
    return word.endsWith("%");
  }

  /** Empty unless it is above 0% and at most 100%. */
  public static Optional<Share> parse(String word) {
    Matcher spelled = SPELLING.matcher(word);
    return !spelled.matches()
        ? Optional.empty()
        : Optional.of(
                new Share(
                    Integer.parseInt(
                        spelled.group(1)
                            + (requireNonNullElse(spelled.group(2), "") + "00").substring(0, 2))))
            .filter(share -> share.parts > 0 && share.parts <= WHOLE);
  }

  /** The largest among some words, which is nothing if they are all names. */
  public static Share among(List<String> words) {
    return new Share(
        words.stream()
            .flatMap(word -> parse(word).stream())
            .mapToInt(Share::parts)
            .max()
            .orElse(0));
  }

  /** The first few of the names, in an order that has nothing to do with their spelling. */
  public static List<String> first(long count, Collection<String> names) {
    return count == 0
        ? List.of()
        : names.stream()
            .map(name -> Map.entry(Digests.of(name, 16), name))
            .sorted(Map.Entry.comparingByKey())
            .limit(count)
            .map(Map.Entry::getValue)
            .toList();
  }

  /** Rounded up. */
  public int of(long count) {
    return (int) ((count * parts + WHOLE - 1) / WHOLE);
  }

  public List<String> pick(Collection<String> names) {
    return first(of(names.size()), names);
  }

  /**
   * Divides the share of all tenants among the nodes that have them. Each node gets one before any
   * gets a second, and none gets more than {@link #of} its own.
   */
  public Map<String, Integer> spread(Map<String, Integer> tenants) {
    record Next(String node, int place, int taken, int all) {}
    PriorityQueue<Next> queue =
        new PriorityQueue<>(
            Comparator.comparingDouble((Next next) -> (double) next.taken() / next.all())
                .thenComparingInt(Next::place));
    for (String node : first(tenants.size(), tenants.keySet())) {
      int all = tenants.getOrDefault(node, 0);
      if (all > 0) {
        queue.add(new Next(node, queue.size(), 0, all));
      }
    }
    Map<String, Integer> quotas = new TreeMap<>();
    for (int left = of(queue.stream().mapToLong(Next::all).sum()); left > 0; left--) {
      Next next = queue.remove();
      quotas.put(next.node(), next.taken() + 1);
      queue.add(new Next(next.node(), next.place(), next.taken() + 1, next.all()));
    }
    return quotas;
  }

  @Override
  public String toString() {
    return BigDecimal.valueOf(parts, 2).stripTrailingZeros().toPlainString() + "%";
  }
}
