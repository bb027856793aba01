package dev.lockstep.tools;

import dev.lockstep.sql.Lexer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** For files that end their statements with something else than a semicolon. */
final class Delimiters {
  private Delimiters() {}

  /**
   * Puts a semicolon for each match that is outside quotes, comments and parentheses. Lines keep
   * their numbers.
   */
  static String replace(String sql, Pattern delimiter) {
    StringBuilder replaced = new StringBuilder();
    Matcher match = delimiter.matcher(sql);
    int from = 0;
    while (match.find()) {
      String statement = sql.substring(from, match.start());
      String lineBreaks = Body.blank(match.group());
      if (Lexer.isComplete(statement + lineBreaks)) {
        replaced.append(statement).append(lineBreaks).append(';');
        from = match.end();
      }
    }
    return replaced + sql.substring(from);
  }
}
