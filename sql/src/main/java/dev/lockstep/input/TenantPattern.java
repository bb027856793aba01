package dev.lockstep.input;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * Says which schemas are tenants. It has {@code *} and {@code ?} as wildcards, and minds letter
 * case.
 */
public final class TenantPattern {
  private static final int NAME_BYTES = 63;
  private static final Pattern RESERVED =
      Pattern.compile(
          "(?s)public|information_schema|lockstep|\\$user|pg_.*|lockstep_(?:new|tmp|old)_.*");

  private final Pattern names;

  public TenantPattern(String pattern) {
    names =
        Pattern.compile(
            pattern
                .codePoints()
                .mapToObj(
                    c -> c == '*' ? ".*" : c == '?' ? "." : Pattern.quote(Character.toString(c)))
                .collect(Collectors.joining()),
            Pattern.DOTALL);
  }

  /**
   * What is wrong with a pattern. Few wildcards, because each multiplies the time that a miss
   * takes.
   */
  public static Optional<String> problem(String pattern) {
    if (!isName(pattern) || pattern.chars().filter(c -> c == '*').count() > 4) {
      return Optional.of(
          "the pattern of tenants has 1 to 63 bytes, with at most four * and no control characters");
    }
    if (!pattern.equals(pattern.strip()) || pattern.matches("['\"].*['\"]")) {
      return Optional.of(
          "the pattern of tenants has blanks or quotes around it; write it as the catalog spells the schemas, like t_*");
    }
    return pattern.contains("%")
        ? Optional.of("the wildcards of the pattern of tenants are * and ?, not %")
        : Optional.empty();
  }

  /**
   * Throws what is wrong with a pattern. An empty one, which says that there are no tenants, is
   * fine.
   */
  public static String require(String pattern) {
    Optional<String> problem = pattern.isEmpty() ? Optional.empty() : problem(pattern);
    if (problem.isPresent()) {
      throw new Problem(problem.get());
    }
    return pattern;
  }

  /** PostgreSQL would cut a longer one short. */
  public static boolean isName(String name) {
    return !name.isEmpty()
        && name.getBytes(UTF_8).length <= NAME_BYTES
        && name.chars().noneMatch(Character::isISOControl);
  }

  public boolean matches(String schema) {
    return names.matcher(schema).matches() && !RESERVED.matcher(schema).matches();
  }
}
