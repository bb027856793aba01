package dev.lockstep.hazard;

import dev.lockstep.input.Refused;
import dev.lockstep.sql.Lexer;
import dev.lockstep.sql.Sql;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.EnumSet;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * The comments {@code -- lockstep: allow TYPE[, TYPE]… [-- reason]}, each for the statement below
 * it.
 */
final class Allowances {
  private static final Pattern BEGINNING =
      Pattern.compile("(?i)--[ \\t]*lockstep[ \\t]*:[ \\t]*allow\\b");

  private final String script;
  private final Deque<Lexer.Comment> comments;

  Allowances(String script) {
    this.script = script;
    comments = new ArrayDeque<>(Lexer.comments(script, BEGINNING));
  }

  /** Ask for every statement, in order. */
  Set<Hazard.Type> above(Sql sql) {
    Set<Hazard.Type> types = EnumSet.noneOf(Hazard.Type.class);
    while (!comments.isEmpty() && comments.getFirst().start() < sql.end()) {
      Lexer.Comment comment = comments.removeFirst();
      if (comment.start() > sql.start() || followsCode(comment)) {
        throw misplaced(comment);
      }
      for (String word :
          BEGINNING
              .matcher(comment.text())
              .replaceFirst("")
              .split("--", 2)[0]
              .strip()
              .split("[\\s,]+", -1)) {
        types.add(
            Hazard.Type.named(word)
                .orElseThrow(
                    () ->
                        new Refused(
                            comment.line(),
                            "lockstep: allow takes some of "
                                + Hazard.Type.all()
                                + "; put a reason after two more dashes")));
      }
    }
    return types;
  }

  void end() {
    if (!comments.isEmpty()) {
      throw misplaced(comments.getFirst());
    }
  }

  private boolean followsCode(Lexer.Comment comment) {
    int start = comment.start();
    while (start > 0 && " \t\uFEFF".indexOf(script.charAt(start - 1)) >= 0) {
      start--;
    }
    return start > 0 && "\r\n".indexOf(script.charAt(start - 1)) < 0;
  }

  private static Refused misplaced(Lexer.Comment comment) {
    return new Refused(
        comment.line(), "lockstep: allow must stand on a line of its own, above its statement");
  }
}
