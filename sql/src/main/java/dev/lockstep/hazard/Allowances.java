package dev.lockstep.hazard;

import dev.lockstep.input.Refused;
import dev.lockstep.sql.Directives;
import dev.lockstep.sql.Sql;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;

/**
 * The comments {@code -- lockstep: allow TYPE[, TYPE]… [-- reason]}, each for the statement below
 * it.
 */
final class Allowances {
  private final Directives comments;

  Allowances(String script) {
    comments = new Directives(script, "allow");
  }

  /** Ask for every statement, in order. */
  Set<Hazard.Type> above(Sql sql) {
    Set<Hazard.Type> types = EnumSet.noneOf(Hazard.Type.class);
    for (Directives.Directive comment : comments.above(sql)) {
      for (String word : comment.words().isEmpty() ? List.of("") : comment.words()) {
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
    comments.end();
  }
}
