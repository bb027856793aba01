package dev.lockstep.plan;

import dev.lockstep.sql.Lexer;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A comment that names the direction of a migration, as tools and teams write it above a part. */
record Marker(int start, int line, boolean down, Form form) {
  /** From the surest. */
  enum Form {
    /** As a tool that Lockstep knows writes it. */
    OF_A_TOOL,
    /** It says nothing else, as {@code -- DOWN} or {@code -- +micrate Down}. */
    BARE,
    /** As {@code -- Down: drop the table}. */
    HEADING,
    /** A few words that begin or end with the direction, and may be prose. */
    PHRASE
  }

  private static final Pattern ANY_COMMENT = Pattern.compile("--|/\\*");
  private static final Pattern OF_A_TOOL =
      Pattern.compile(
          "(?i)--[ \\t-]*+(?:(?:\\+ *goose +|migrate *: *|\\+migrate +)(?:up|(down))|!(?:ups|(downs))|(// *@undo|create above / drop below|down +migration(?=\\W*$)))\\b");

  private static final String UP = "ups?|upgrade|forwards?|apply|deploy|do";
  private static final String DOWN = "downs?|downgrade|backwards?|rollback|undo|revert|reverse";
  private static final Pattern DIRECTION = Pattern.compile("(?i)" + UP + "|(" + DOWN + ")");

  /** Words that add nothing to a marker's meaning. */
  private static final String FILLER =
      "migrat(?:e|ions?)|scripts?|section|part|sql|statements?|steps?|changes?|begin|start|here|below|db|schema";

  /**
   * As a tool's name or option is written, such as {@code +micrate} or {@code transaction:false}.
   */
  private static final String TOOL_WORD =
      "[+@!%#$][a-z][\\w-]*|(?!todo|note|fixme)[a-z][\\w-]*[:=]\\w*|no_?transaction";

  private static final Pattern SAYS_NOTHING =
      Pattern.compile("(?i)\\W*(?:" + FILLER + ")?\\W*|" + TOOL_WORD);
  private static final Pattern HEADING =
      Pattern.compile(
          "(?is)\\W*(?:(?:"
              + FILLER
              + ") +)?(?:"
              + UP
              + "|"
              + DOWN
              + ")(?: +(?:"
              + FILLER
              + "))* *(?:[:(.]|- ).*");

  /** Also between the words of {@code MigrateDown}. */
  private static final Pattern GAP = Pattern.compile("[^\\p{L}\\d]+|(?<=[a-z])(?=[A-Z])");

  private static final int LONGEST = 200;
  private static final int MOST_WORDS = 8;

  static List<Marker> in(String script) {
    return Lexer.comments(script, ANY_COMMENT).stream()
        .flatMap(comment -> of(comment).stream())
        .toList();
  }

  private static Optional<Marker> of(Lexer.Comment comment) {
    Matcher known = OF_A_TOOL.matcher(comment.text());
    if (known.lookingAt()) {
      boolean down = IntStream.of(1, 2, 3).anyMatch(group -> known.group(group) != null);
      return Optional.of(new Marker(comment.start(), comment.line(), down, Form.OF_A_TOOL));
    }
    if (comment.text().length() > LONGEST) {
      return Optional.empty();
    }
    String text =
        comment
            .text()
            .replaceAll("^(--|/\\*)|\\*/$", "")
            .replaceAll("(?i)roll ?back", "rollback")
            .strip();
    List<String> words = GAP.splitAsStream(text).filter(word -> !word.isEmpty()).toList();
    String way = words.stream().filter(DIRECTION.asMatchPredicate()).findFirst().orElse(null);
    // With a semicolon it is a statement that has been commented out.
    if (way == null || text.endsWith(";")) {
      return Optional.empty();
    }
    String rest = text.replaceFirst("(?<![a-z](?=[a-z]))" + way, " ");
    Optional<Form> form = Optional.empty();
    if (!text.matches("(?is).*[a-z][.,?]")
        && Stream.of(rest.split("\\s+", -1)).allMatch(SAYS_NOTHING.asMatchPredicate())) {
      form = Optional.of(Form.BARE);
    } else if (HEADING.matcher(text).matches()) {
      form = Optional.of(Form.HEADING);
    } else if (words.size() <= MOST_WORDS
        && (words.indexOf(way) <= 1 || words.lastIndexOf(way) == words.size() - 1)) {
      form = Optional.of(Form.PHRASE);
    }
    return form.map(
        its -> new Marker(comment.start(), comment.line(), way.matches("(?i)" + DOWN), its));
  }
}
