package dev.lockstep.replay;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.fleet.FleetDecider;
import dev.lockstep.input.Problem;
import dev.lockstep.round.Rules;
import dev.lockstep.schemas.Entry;
import dev.lockstep.state.Facts;
import dev.lockstep.state.FleetView;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The first fact of an entry that the deciders no longer give. A null side has no fact there.
 * {@code diff} has the lines that differ, each a field's path and value. {@code input} counts from
 * 1.
 */
public record Difference(
    int fact,
    @Nullable String crash,
    @Nullable JsonNode recorded,
    @Nullable JsonNode recomputed,
    List<String> diff,
    long input) {
  /** Whether today's deciders made the entry. Those of older rules are gone. */
  public static boolean isDecidedAnew(Entry entry) {
    if (entry.getRules() > Rules.VERSION) {
      throw new Problem(
          "a newer Lockstep has recorded it, under rules version " + entry.getRules());
    }
    return entry.getRules() == Rules.VERSION;
  }

  /**
   * Decides the entry's input anew, or else applies its recorded facts. Either changes the fleet.
   */
  public static Optional<Difference> of(FleetView fleet, Entry entry, long input) {
    boolean anew = isDecidedAnew(entry);
    List<Object> facts;
    try {
      if (!anew) {
        Facts.apply(fleet, entry);
        return Optional.empty();
      }
      facts = FleetDecider.decide(fleet, entry);
    } catch (RuntimeException e) {
      return Optional.of(crash(e, input));
    }
    List<Object> recorded = entry.getFacts();
    return IntStream.range(0, Math.max(facts.size(), recorded.size()))
        .filter(i -> !Objects.equals(withoutWords(at(recorded, i)), withoutWords(at(facts, i))))
        .mapToObj(i -> between(i + 1, at(recorded, i), at(facts, i), input))
        .findFirst();
  }

  private static Difference between(
      int fact, @Nullable ObjectNode recorded, @Nullable ObjectNode recomputed, long input) {
    List<String> before = lines(recorded);
    List<String> after = lines(recomputed);
    return new Difference(
        fact,
        null,
        recorded,
        recomputed,
        Stream.concat(
                before.stream().filter(line -> !after.contains(line)).map("- "::concat),
                after.stream().filter(line -> !before.contains(line)).map("+ "::concat))
            .toList(),
        input);
  }

  /** Where a record gives its reasons as codes, its words may have changed since. */
  private static @Nullable JsonNode withoutWords(@Nullable ObjectNode fact) {
    if (fact == null) {
      return null;
    }
    ObjectNode copy = fact.deepCopy();
    for (JsonNode record : copy.findParents("reasons")) {
      if (!record.path("reasons").isEmpty()) {
        ((ObjectNode) record).remove(List.of("message", "hint", "warning", "reason", "why"));
      }
    }
    return copy;
  }

  public static Difference crash(RuntimeException error, long input) {
    return new Difference(
        0,
        error
            + Stream.of(error.getStackTrace())
                .filter(frame -> frame.getClassName().startsWith("dev.lockstep"))
                .findFirst()
                .map(frame -> ", in " + frame)
                .orElse(""),
        null,
        null,
        List.of(),
        input);
  }

  private static List<String> lines(@Nullable ObjectNode fact) {
    return fact == null ? List.of("(no fact)") : lines(fact.path("type").asText(), fact).toList();
  }

  private static Stream<String> lines(String path, JsonNode value) {
    return value.isObject()
        ? value
            .propertyStream()
            .flatMap(field -> lines(path + "." + field.getKey(), field.getValue()))
        : Stream.of(path + ": " + value);
  }

  private static @Nullable ObjectNode at(List<Object> facts, int index) {
    return index < facts.size() ? AvroJson.writeWithType(facts.get(index)) : null;
  }
}
