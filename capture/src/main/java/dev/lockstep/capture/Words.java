package dev.lockstep.capture;

import dev.lockstep.framework.Observed;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The names and values in some statements, each with how often it occurs. Their order does not
 * count, since that of a set may vary.
 */
record Words(Map<String, Long> counts) {
  static Words of(List<Observed> statements) {
    return new Words(
        statements.stream()
            .flatMap(Words::in)
            .collect(Collectors.groupingBy(word -> word, Collectors.counting())));
  }

  static Stream<String> in(Observed statement) {
    return Stream.of(
            statement.sql().names().stream(),
            statement.sql().literals(),
            Stream.of(statement.sent().data().split("[\\t,\\n]", -1)))
        .flatMap(each -> each)
        .filter(word -> !word.isEmpty());
  }

  Words minus(Words others) {
    Map<String, Long> rest = new HashMap<>(counts);
    others.counts.forEach(
        (word, count) ->
            rest.computeIfPresent(word, (same, own) -> own > count ? own - count : null));
    return new Words(rest);
  }

  boolean has(String word) {
    return counts.containsKey(word);
  }

  long size() {
    return counts.values().stream().mapToLong(count -> count).sum();
  }
}
