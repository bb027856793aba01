package dev.lockstep.tools;

import dev.lockstep.input.Refused;
import dev.lockstep.sql.Lexer;
import dev.lockstep.sql.ScriptText;
import java.nio.file.Path;
import java.util.stream.Collectors;

/**
 * The SQL of a migration, which begins at {@code firstLine} of its file. What does not run is
 * blanked out, so that lines keep their numbers. {@code plain} is the same without what Lockstep
 * has wrapped around it.
 */
public record Body(Path path, int firstLine, String sql, String plain, boolean noTransaction) {
  public Body(Path path, String sql, boolean noTransaction) {
    this(path, 1, sql, sql, noTransaction);
  }

  public Body followedBy(String more) {
    return new Body(path, firstLine, sql + more, plain + more, noTransaction);
  }

  /** What cannot be read is not, and is reported once it is planned. */
  boolean isBlank() {
    try {
      return Lexer.statements(sql).findAny().isEmpty();
    } catch (Refused unreadable) {
      return false;
    }
  }

  /** A wish at the top of a file holds, although its tool runs only what follows a marker. */
  Body onlineIf(boolean asked) {
    return asked && !ScriptText.saysOnline(sql) ? followedBy("\n-- lockstep: online\n") : this;
  }

  /** Whether the comments at the top of a file stand for --online. */
  static boolean asksForOnline(String text) {
    return ScriptText.saysOnline(
        text.lines()
            .takeWhile(line -> line.isBlank() || line.strip().startsWith("--"))
            .collect(Collectors.joining("\n")));
  }

  static String blank(String text) {
    return text.replaceAll("[^\\r\\n]+", "");
  }

  static int lineAt(String text, int offset) {
    return (int) (text.substring(0, offset) + " ").lines().count();
  }
}
