package dev.lockstep.sql;

import dev.lockstep.input.Refused;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.regex.Pattern;

/**
 * The comments {@code -- lockstep: WORD …} of one kind, each of which is about the statement below
 * it.
 */
public final class Directives {
  /**
   * One such comment.
   *
   * @param words those after its own, up to two more dashes, which begin a reason
   */
  public record Directive(int line, List<String> words) {}

  private final String script;
  private final String word;
  private final Pattern beginning;
  private final Deque<Lexer.Comment> comments;

  public Directives(String script, String word) {
    this.script = script;
    this.word = word;
    beginning = Pattern.compile("(?i)--[ \\t]*lockstep[ \\t]*:[ \\t]*" + word + "\\b");
    comments = new ArrayDeque<>(Lexer.comments(script, beginning));
  }

  /** Ask for every statement, in order. */
  public List<Directive> above(Sql sql) {
    List<Directive> found = new ArrayList<>();
    while (!comments.isEmpty() && comments.getFirst().start() < sql.end()) {
      Lexer.Comment comment = comments.removeFirst();
      if (comment.start() > sql.start() || followsCode(comment)) {
        throw misplaced(comment);
      }
      String rest = beginning.matcher(comment.text()).replaceFirst("").split("--", 2)[0].strip();
      found.add(
          new Directive(
              comment.line(), rest.isEmpty() ? List.of() : List.of(rest.split("[\\s,]+", -1))));
    }
    return found;
  }

  public void end() {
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

  private Refused misplaced(Lexer.Comment comment) {
    return new Refused(
        comment.line(),
        "lockstep: "
            + word
            + " must stand on a line of its own, above its statement and not inside it");
  }
}
