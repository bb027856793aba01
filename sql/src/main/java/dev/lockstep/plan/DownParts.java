package dev.lockstep.plan;

import dev.lockstep.sql.Lexer;
import dev.lockstep.sql.ScriptRefused;
import dev.lockstep.sql.SessionCommand;
import java.util.List;
import java.util.regex.Pattern;

/** The comments with which migration tools divide a file into a change and its undoing. */
public final class DownParts {
  private static final String MARKER =
      "(?i)--[ \\t-]*+(\\+ *goose +WAY|migrate *: *WAY|\\+migrate +WAY|WAY +migration|!WAYs%s)\\b";
  private static final Pattern UP = Pattern.compile(MARKER.replace("WAY", "up").formatted(""));
  private static final Pattern DOWN =
      Pattern.compile(
          MARKER.replace("WAY", "down").formatted("|// *@undo|create above / drop below"));

  private DownParts() {}

  /**
   * Refuses a script that holds both parts. One that is only a down part may be submitted by hand.
   */
  public static void refuse(String script) {
    List<Lexer.Comment> markers = Lexer.comments(script, DOWN);
    if (markers.isEmpty()) {
      return;
    }
    Lexer.Comment down = markers.get(0);
    boolean hasUp =
        !Lexer.isBlank(script.substring(0, down.start())) || !Lexer.comments(script, UP).isEmpty();
    if (hasUp && doesAnything(script.substring(down.start()))) {
      throw new ScriptRefused(
          down.line(),
          "this comment is a migration tool's marker, and the down part after it would run; remove that part, or reword the comment if it marks none");
    }
  }

  private static boolean doesAnything(String part) {
    try {
      return Lexer.statements(part)
          .anyMatch(sql -> !(sql.command() instanceof SessionCommand.Commit));
    } catch (ScriptRefused unreadable) {
      return true;
    }
  }
}
