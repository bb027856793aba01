package dev.lockstep.sql;

import static java.util.Objects.requireNonNull;

import dev.lockstep.input.Refused;
import dev.lockstep.schemas.CopyData;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Cuts a script into statements and psql commands where psql and PostgreSQL would. */
public final class Lexer {
  /** A statement or a psql command. */
  public sealed interface Piece permits Sql, PsqlCommand {}

  /** A comment, with the marks that begin and end it. */
  public record Comment(String text, int start, int line) {}

  private static final Pattern UESCAPE = Pattern.compile("(?i)\\s*+uescape\\s*+'[^']'");

  private final String script;
  private final int nesting;
  private int at;
  private int countedTo;
  private int line;
  private Consumer<Span> onComment = comment -> {};

  public Lexer(String script) {
    this(script, 1, 0);
  }

  /** {@code nesting} counts the blocks around this text. */
  Lexer(String script, int firstLine, int nesting) {
    this.nesting = nesting;
    this.line = firstLine;
    this.script = script;
    this.at = script.startsWith("\uFEFF") ? 1 : 0;
  }

  /** The next piece, or null at the end. Empty statements are skipped. */
  public @Nullable Piece next() {
    return next(true);
  }

  /** For a statement that has been cut out of its script, without the data of a COPY. */
  static Sql alone(String text, int line) {
    return (Sql) requireNonNull(new Lexer(text, line, 0).next(false));
  }

  @Nullable Piece next(boolean takesData) {
    List<Token> tokens = new Tokens();
    Phrase phrase = new Phrase(script, tokens);
    int first = 0;
    int depth = 0;
    boolean inBody = false;
    while (skipBlanks()) {
      char c = script.charAt(at);
      if (c == '\\') {
        return psqlCommand(!phrase.isEmpty());
      }
      if (c == ';' && depth == 0 && !inBody) {
        at++;
        if (phrase.isEmpty()) {
          continue;
        }
        break;
      }
      first = phrase.isEmpty() ? lineAt(at) : first;
      int start = at;
      Token.Type type = scan();
      depth -= c == ')' && depth > 0 ? 1 : 0;
      tokens.add(new Token(type, start, at, depth));
      depth += c == '(' ? 1 : 0;
      if (type == Token.Type.WORD && depth == 0) {
        inBody = inBody ? !closesBody(phrase) : opensBody(phrase);
      }
    }
    if (depth > 0 || inBody) {
      throw new Refused(
          first,
          "this statement has a "
              + (inBody ? "BEGIN ATOMIC" : "parenthesis")
              + " that is never closed");
    }
    return phrase.isEmpty()
        ? null
        : new Sql(phrase, first, takesData ? data(phrase, first) : null, nesting);
  }

  /** The statements, without the psql commands. */
  public static Stream<Sql> statements(String script) {
    return statements(new Lexer(script));
  }

  /**
   * The comments that begin as the pattern does, as far as the script can be read. Text in quotes
   * holds none.
   */
  public static List<Comment> comments(String script, Pattern beginning) {
    List<Comment> comments = new ArrayList<>();
    Matcher matcher = beginning.matcher(script);
    Lexer lexer = new Lexer(script);
    lexer.onComment =
        comment -> {
          if (matcher.region(comment.start(), comment.end()).lookingAt()) {
            comments.add(
                new Comment(
                    script.substring(comment.start(), comment.end()),
                    comment.start(),
                    lexer.lineAt(comment.start())));
          }
        };
    try {
      for (boolean more = matcher.find(); more; ) {
        more = lexer.next() != null;
      }
    } catch (Refused unreadable) {
      // The planner reports it, if this part is to run.
    }
    return comments;
  }

  /**
   * Whether a semicolon after the text would stand outside every quote, comment and parenthesis.
   */
  public static boolean isComplete(String text) {
    Lexer lexer = new Lexer(text);
    boolean[] endsInComment = {false};
    lexer.onComment =
        comment ->
            endsInComment[0] =
                comment.end() == text.length() && text.startsWith("--", comment.start());
    try {
      statements(lexer).forEach(read -> {});
      return !endsInComment[0];
    } catch (Refused unclosed) {
      return false;
    }
  }

  /** Whether the text holds nothing but comments. */
  public static boolean isBlank(String text) {
    try {
      return new Lexer(text).next() == null;
    } catch (Refused unclosed) {
      return false;
    }
  }

  static Stream<Sql> statements(Lexer lexer) {
    return Stream.generate(() -> Optional.ofNullable(lexer.next()))
        .takeWhile(Optional::isPresent)
        .map(Optional::get)
        .filter(Sql.class::isInstance)
        .map(Sql.class::cast);
  }

  private static boolean opensBody(Phrase sql) {
    int kind = sql.is(1, "or", "replace") ? 3 : 1;
    return sql.is(sql.size() - 2, "begin", "atomic")
        && sql.is(0, "create")
        && sql.isAny(kind, "function", "procedure");
  }

  /**
   * No statement of a body begins with END, so an END in that place closes it; a CASE's never is.
   */
  private static boolean closesBody(Phrase sql) {
    int last = sql.size() - 1;
    return sql.is(last - 1, ";", "end") || sql.is(last - 2, "begin", "atomic", "end");
  }

  private boolean skipBlanks() {
    while (at < script.length()) {
      if (isBlank(script.charAt(at))) {
        at++;
      } else if (script.startsWith("--", at)) {
        onComment.accept(new Span(at, endOfLine(at)));
        at = endOfLine(at);
      } else if (script.startsWith("/*", at)) {
        skipComment();
      } else {
        return true;
      }
    }
    return false;
  }

  private void skipComment() {
    int start = at;
    int depth = 0;
    do {
      if (at >= script.length()) {
        throw unclosed(start, "comment");
      }
      int step = script.startsWith("/*", at) ? 1 : script.startsWith("*/", at) ? -1 : 0;
      depth += step;
      at += step == 0 ? 1 : 2;
    } while (depth > 0);
    onComment.accept(new Span(start, at));
  }

  private Token.Type scan() {
    char c = script.charAt(at);
    if (c == '\'') {
      skipQuoted('\'', false);
      return Token.Type.STRING;
    }
    if (c == '"') {
      skipQuoted('"', false);
      return Token.Type.QUOTED;
    }
    if ((c == 'e' || c == 'E') && peek(at + 1) == '\'') {
      at++;
      do {
        skipQuoted('\'', true);
      } while (stringContinues());
      return Token.Type.STRING;
    }
    if ((c == 'u' || c == 'U')
        && peek(at + 1) == '&'
        && (peek(at + 2) == '"' || peek(at + 2) == '\'')) {
      at += 2;
      Token.Type type = scan();
      Matcher escape = UESCAPE.matcher(script).region(at, script.length());
      at = escape.lookingAt() ? escape.end() : at;
      return type;
    }
    if (c == '$' && skipDollarQuoted()) {
      return Token.Type.STRING;
    }
    if (isLetter(c)) {
      do {
        at++;
      } while (isLetter(peek(at)) || isDigit(peek(at)) || peek(at) == '$');
      return Token.Type.WORD;
    }
    do {
      at++;
    } while (isDigit(c) && isDigit(peek(at)));
    return Token.Type.OTHER;
  }

  private void skipQuoted(char quote, boolean backslashEscapes) {
    int start = at++;
    while (at < script.length()) {
      char c = script.charAt(at++);
      if ((c == '\\' && backslashEscapes) || (c == quote && peek(at) == quote)) {
        at++;
      } else if (c == quote) {
        return;
      }
    }
    throw unclosed(start, quote == '"' ? "quoted name" : "quoted string");
  }

  /** A string that follows another after a line break continues it, with the same escapes. */
  private boolean stringContinues() {
    int next = at;
    boolean newLine = false;
    while (isBlank(peek(next)) || script.startsWith("--", next)) {
      newLine |= peek(next) == '\n' || peek(next) == '\r';
      next = peek(next) == '-' ? endOfLine(next) : next + 1;
    }
    if (!newLine || peek(next) != '\'') {
      return false;
    }
    at = next;
    return true;
  }

  private boolean skipDollarQuoted() {
    int end = at + 1;
    while (isLetter(peek(end)) || (end > at + 1 && isDigit(peek(end)))) {
      end++;
    }
    if (peek(end) != '$') {
      return false;
    }
    String tag = script.substring(at, end + 1);
    int closing = script.indexOf(tag, end + 1);
    if (closing < 0) {
      throw unclosed(at, "dollar-quoted string");
    }
    at = closing + tag.length();
    return true;
  }

  private PsqlCommand psqlCommand(boolean inStatement) {
    int start = at;
    at = endOfLine(at);
    PsqlCommand command =
        new PsqlCommand(script.substring(start, at).strip(), start, lineAt(start));
    if (inStatement) {
      throw new Refused(
          command.line(),
          "the psql command "
              + command.name()
              + " stands inside a statement; end the statement with a semicolon");
    }
    return command;
  }

  /** The data of COPY FROM stdin runs from the next line to a line that holds only "\.". */
  private @Nullable CopyData data(Phrase sql, int first) {
    if (!sql.is(0, "copy") || (!sql.says("from", "stdin") && !sql.says("from", "stdout"))) {
      return null;
    }
    String rest = script.substring(at, endOfLine(at)).strip();
    if (!rest.isEmpty() && !rest.startsWith("--")) {
      throw new Refused(lineAt(at), "the data of COPY FROM stdin must begin on the next line");
    }
    int start = nextLine(at);
    for (int row = start; row < script.length(); row = nextLine(row)) {
      if (script.startsWith("\\.", row) && endOfLine(row) == row + 2) {
        at = row + 2;
        return new CopyData(start, row, lineAt(start));
      }
    }
    throw new Refused(
        first, "the data of this COPY has no closing line \\. ; is the file cut short?");
  }

  private int nextLine(int from) {
    int end = endOfLine(from);
    return Math.min(script.length(), end + (script.startsWith("\r\n", end) ? 2 : 1));
  }

  private int endOfLine(int from) {
    int end = from;
    while (end < script.length() && script.charAt(end) != '\n' && script.charAt(end) != '\r') {
      end++;
    }
    return end;
  }

  /** Offsets must be asked for in rising order. */
  private int lineAt(int offset) {
    for (; countedTo < offset; countedTo++) {
      char c = script.charAt(countedTo);
      line += c == '\n' || (c == '\r' && peek(countedTo + 1) != '\n') ? 1 : 0;
    }
    return line;
  }

  private Refused unclosed(int start, String what) {
    return new Refused(lineAt(start), "the " + what + " that begins here is never closed");
  }

  private char peek(int offset) {
    return offset < script.length() ? script.charAt(offset) : '\0';
  }

  private static boolean isBlank(char c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
  }

  private static boolean isLetter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_' || c >= 0x80;
  }

  private static boolean isDigit(char c) {
    return c >= '0' && c <= '9';
  }
}
