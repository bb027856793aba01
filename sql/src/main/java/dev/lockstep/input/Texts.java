package dev.lockstep.input;

import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.stream.Collectors;

/** Excerpts of users' text, for messages. */
public final class Texts {
  private static final int LINE_LENGTH = 200;

  private Texts() {}

  /** The first few, and how many more there are. */
  public static String names(List<String> names) {
    return names.size() > 5
        ? String.join(", ", names.subList(0, 5)) + " and " + (names.size() - 5) + " more"
        : String.join(", ", names);
  }

  public static String count(long number, String noun) {
    return number + " " + noun + (number == 1 ? "" : "s");
  }

  /** Rounded down. */
  public static String bytes(long count) {
    return count >= 10 << 20 || count % (1 << 20) == 0
        ? (count >> 20) + " MiB"
        : (count >> 10) + " KiB";
  }

  public static String clip(String text, int length) {
    return text.codePointCount(0, text.length()) <= length
        ? text
        : text.substring(0, text.offsetByCodePoints(0, length)) + "...";
  }

  /** One line of some SQL, counted from 0, with any password masked. */
  public static Optional<String> line(String sql, int index) {
    return Secrets.mask(sql)
        .lines()
        .skip(Math.max(0, index))
        .findFirst()
        .map(line -> clip(line.replace("\uFEFF", ""), LINE_LENGTH));
  }

  public static int lineBreaks(String text) {
    return (int) (text + " ").lines().count() - 1;
  }

  /** How an enum's constant is spelled for users. */
  public static String word(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT).replace('_', '-');
  }

  /** The constant that a word spells, in any letter case. {@code what} names it in the refusal. */
  public static <E extends Enum<E>> E constant(List<E> constants, String what, String word) {
    return constants.stream()
        .filter(constant -> word(constant).equalsIgnoreCase(word))
        .findFirst()
        .orElseThrow(
            () ->
                Refused.invalid(
                    what
                        + " must be one of "
                        + constants.stream().map(Texts::word).collect(Collectors.joining(", "))));
  }
}
