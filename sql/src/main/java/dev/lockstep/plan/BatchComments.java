package dev.lockstep.plan;

import dev.lockstep.input.Limits;
import dev.lockstep.input.Refused;
import dev.lockstep.schemas.BackfillStart;
import dev.lockstep.schemas.Batching;
import dev.lockstep.sql.Directives;
import dev.lockstep.sql.Lexer;
import dev.lockstep.sql.Sql;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * The comments {@code -- lockstep: batch [ROWS] [continue | restart]}, each of which makes the
 * statement below it a backfill.
 */
final class BatchComments {
  private final Directives comments;

  /** A word such as "batched" is refused, since its statement would otherwise run plainly. */
  BatchComments(String script) {
    comments = new Directives(script, "batch");
    Lexer.comments(
            script,
            Pattern.compile(
                "(?im)(--\\s*lockstep\\s*:\\s*batch\\B|--\\s*lockstep\\s+batch\\s*\\d*\\s*$|/\\*\\s*lockstep\\s*:\\s*batch)"))
        .stream()
        .findFirst()
        .ifPresent(
            comment -> {
              throw unreadable(comment.line());
            });
  }

  /** Ask for every statement, in order. */
  Optional<Batching> above(Sql sql) {
    List<Directives.Directive> found = comments.above(sql);
    if (found.size() > 1) {
      throw new Refused(found.get(1).line(), "lockstep: batch stands twice above one statement");
    }
    return found.stream().map(BatchComments::read).findFirst();
  }

  void end() {
    comments.end();
  }

  private static Batching read(Directives.Directive comment) {
    Batching batching = new Batching(0, BackfillStart.UNSAID);
    for (String word : comment.words()) {
      if (batching.getRows() == 0
          && word.matches("[1-9]\\d{0,6}")
          && Integer.parseInt(word) <= Limits.BATCH_ROWS) {
        batching.setRows(Integer.parseInt(word));
      } else if (batching.getStart() == BackfillStart.UNSAID
          && word.matches("(?i)continue|restart")) {
        batching.setStart(BackfillStart.valueOf(word.toUpperCase(Locale.ROOT)));
      } else {
        throw unreadable(comment.line());
      }
    }
    return batching;
  }

  private static Refused unreadable(int line) {
    return new Refused(
        line,
        "write this comment as -- lockstep: batch, which may be followed by the most rows in a batch, from 1 to "
            + Limits.BATCH_ROWS
            + ", and by continue or restart");
  }
}
