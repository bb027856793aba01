package dev.lockstep.plan;

import dev.lockstep.sql.Lexer;
import dev.lockstep.sql.ScriptRefused;
import dev.lockstep.sql.SessionCommand;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The comments with which migration tools and teams divide a file into a change and its undoing.
 */
public final class DownParts {
  private static final String MARKER =
      "(?i)--[ \\t-]*+(\\+ *goose +WAY|migrate *: *WAY|\\+migrate +WAY|WAY +migration|!WAYs%s)\\b";
  private static final Pattern KNOWN_UP =
      Pattern.compile(MARKER.replace("WAY", "up").formatted(""));
  private static final Pattern KNOWN_DOWN =
      Pattern.compile(
          MARKER.replace("WAY", "down").formatted("|// *@undo|create above / drop below"));

  private static final Pattern UP =
      Pattern.compile("(?<![a-z])(ups?|upgrade|forwards?|apply|deploy|do)(?![a-z])");
  private static final Pattern DOWN =
      Pattern.compile(
          "(?<![a-z])(downs?|downgrade|backwards?|roll ?back|undo|revert|reverse)(?![a-z])");
  private static final Pattern ANY_COMMENT = Pattern.compile("--|/\\*");

  /** Words that add nothing to a marker's meaning. */
  private static final Pattern FILLER =
      Pattern.compile(
          "migrat(e|ions?)|scripts?|section|part|sql|statements?|steps?|changes?|begin|start|here|below|db|schema");

  /**
   * As a tool's name or option is written, such as {@code +micrate} or {@code transaction:false}.
   */
  private static final Pattern TOOL_WORD =
      Pattern.compile("[+@!%#$][a-z][\\w-]*|(?!todo|note|fixme)[a-z][\\w-]*[:=]\\w*");

  private static final int MOST_WORDS = 3;

  private DownParts() {}

  /**
   * Refuses a script that holds both parts. One that is only a down part may be submitted by hand.
   */
  public static void refuse(String script) {
    List<Lexer.Comment> comments = Lexer.comments(script, ANY_COMMENT);
    Set<List<String>> ups =
        comments.stream()
            .flatMap(comment -> wordsBeside(UP, comment).stream())
            .collect(Collectors.toSet());
    List<Lexer.Comment> markers =
        comments.stream()
            .filter(
                comment ->
                    KNOWN_DOWN.matcher(comment.text()).lookingAt()
                        || wordsBeside(DOWN, comment)
                            .filter(
                                words ->
                                    sayNothing(words) || (words.size() == 1 && ups.contains(words)))
                            .isPresent())
            .toList();
    if (markers.isEmpty()) {
      return;
    }
    boolean saysUp =
        ups.stream().anyMatch(DownParts::sayNothing)
            || comments.stream().anyMatch(comment -> KNOWN_UP.matcher(comment.text()).lookingAt());
    NavigableMap<Integer, Integer> work = work(script);
    for (Lexer.Comment marker : markers) {
      Map.Entry<Integer, Integer> before = work.lowerEntry(marker.start());
      boolean inside = before != null && before.getValue() > marker.start();
      if (inside
          ? KNOWN_DOWN.matcher(marker.text()).lookingAt()
          : (before != null || saysUp) && work.higherKey(marker.start()) != null) {
        throw new ScriptRefused(
            marker.line(),
            "this comment looks like a migration tool's marker, and the down part after it would run; remove that part, or reword the comment if it marks none");
      }
    }
  }

  /**
   * The other words of a short comment that names a direction. Empty for a sentence, and for a
   * statement that has been commented out.
   */
  private static Optional<List<String>> wordsBeside(Pattern direction, Lexer.Comment comment) {
    String text =
        comment.text().toLowerCase(Locale.ROOT).replaceAll("^(--|/\\*)|\\*/$", "").strip();
    Matcher way = direction.matcher(text);
    if (!way.find() || text.matches("(?s).*[a-z][.,;?]")) {
      return Optional.empty();
    }
    List<String> words =
        Stream.of(way.replaceFirst(" ").split("\\s+"))
            .map(
                word ->
                    TOOL_WORD.matcher(word).matches() ? word : word.replaceAll("[^\\p{L}\\d]", ""))
            .filter(word -> !word.isEmpty())
            .toList();
    return Optional.of(words).filter(few -> few.size() <= MOST_WORDS);
  }

  private static boolean sayNothing(List<String> words) {
    return words.stream()
        .allMatch(word -> FILLER.matcher(word).matches() || TOOL_WORD.matcher(word).matches());
  }

  /** Where each statement that does anything ends, by its start. Unreadable text counts as one. */
  private static NavigableMap<Integer, Integer> work(String script) {
    NavigableMap<Integer, Integer> work = new TreeMap<>();
    try {
      Lexer.statements(script)
          .filter(sql -> !(sql.command() instanceof SessionCommand))
          .forEachOrdered(sql -> work.put(sql.start(), sql.end()));
    } catch (ScriptRefused unreadable) {
      work.put(script.length(), script.length());
    }
    return work;
  }
}
