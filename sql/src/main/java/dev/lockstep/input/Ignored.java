package dev.lockstep.input;

import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Patterns of node-local objects. A pattern has {@code *} and {@code ?} as wildcards, and names an
 * object with or without its schema, in any letter case. It covers the object's parts too. A kind
 * may stand before it, as in {@code extension:pg_*}.
 */
public final class Ignored {
  /** As a kind, it leaves out only the order of a table's columns. */
  public static final String COLUMN_ORDER = "column order";

  private static final Pattern KIND = Pattern.compile("(?is)([a-z ]+):(.+)");

  private record Rule(@Nullable String kind, Pattern name) {}

  private final List<Rule> rules;

  public Ignored(List<String> patterns) {
    problem(patterns, 2 * Limits.PATTERNS)
        .ifPresent(
            problem -> {
              throw new Problem(problem);
            });
    rules = patterns.stream().map(Ignored::rule).toList();
  }

  /** The fleet's patterns and those of one request, which have a limit each. */
  public static List<String> join(List<String> fleets, List<String> more) {
    return Stream.concat(fleets.stream(), more.stream()).distinct().toList();
  }

  /** What is wrong with a fleet's or a request's patterns. */
  public static Optional<String> problem(List<String> patterns) {
    return problem(patterns, Limits.PATTERNS);
  }

  /** Throws what is wrong with a fleet's or a request's patterns. */
  public static List<String> require(List<String> patterns) {
    problem(patterns)
        .ifPresent(
            problem -> {
              throw new Problem(problem);
            });
    return patterns;
  }

  /** Few wildcards, because each multiplies the time that a miss takes. */
  private static Optional<String> problem(List<String> patterns, int most) {
    boolean valid =
        patterns.size() <= most
            && patterns.stream()
                .allMatch(
                    pattern ->
                        !pattern.isBlank()
                            && pattern.length() <= Limits.ID_LENGTH
                            && pattern.chars().filter(c -> c == '*').count() <= 4);
    return valid
        ? Optional.empty()
        : Optional.of(
            "there can be "
                + Limits.PATTERNS
                + " patterns to ignore, each of 1 to "
                + Limits.ID_LENGTH
                + " characters with at most four *");
  }

  public boolean covers(String kind, String name, String parent) {
    return rules.stream()
        .anyMatch(
            rule ->
                (rule.kind() == null || kind.equalsIgnoreCase(rule.kind()))
                    && (rule.name().matcher(name.replace("\"", "")).matches()
                        || (!parent.isEmpty()
                            && rule.name().matcher(parent.replace("\"", "")).matches())));
  }

  private static Rule rule(String pattern) {
    Matcher kind = KIND.matcher(pattern.strip());
    boolean hasKind = kind.matches();
    String name =
        (hasKind ? kind.group(2) : pattern)
            .strip()
            .replace("\"", "")
            .codePoints()
            .mapToObj(c -> c == '*' ? ".*" : c == '?' ? "." : Pattern.quote(Character.toString(c)))
            .collect(Collectors.joining());
    return new Rule(
        hasKind ? kind.group(1) : null,
        Pattern.compile("(?isu)(?:[^.]*+\\.)?" + name + "(?:[.(].*)?"));
  }
}
