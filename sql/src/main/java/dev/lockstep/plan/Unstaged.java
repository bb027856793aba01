package dev.lockstep.plan;

import dev.lockstep.sql.Maintenance;
import dev.lockstep.sql.Query;
import dev.lockstep.sql.SessionCommand;
import dev.lockstep.sql.Sql;
import java.util.HashSet;
import java.util.Optional;
import java.util.stream.Stream;

/** Tells what would let a statement go online that the planner has left ordinary. */
public final class Unstaged {
  private Unstaged() {}

  /** {@code earlier} are the ordinary statements before it in its step. Empty if nothing would. */
  public static Optional<String> wayOn(Sql sql, Stream<Sql> earlier) {
    Actions actions = Actions.of(sql.command()).orElse(null);
    if (actions != null && new OnlineOrder(new HashSet<>()).admits(actions)) {
      String what =
          earlier
              .filter(each -> hinders(each, actions))
              .map(each -> "Line " + each.line())
              .findFirst()
              .orElse("An earlier statement");
      return Optional.of(what + " keeps line " + sql.line() + " from being staged, so use --steps");
    } else if (sql.command() instanceof Query query && query.verb() == Query.Verb.UPDATE) {
      return Optional.of(
          "An UPDATE is staged only if it sets whole columns from others of its row, with no query, join or RETURNING; update in batches instead, in an autocommit step");
    } else if (sql.command() instanceof Maintenance rewrite && rewrite.names().size() != 1) {
      return Optional.of("Name one table in each statement");
    }
    return Optional.empty();
  }

  private static boolean hinders(Sql earlier, Actions actions) {
    OnlineOrder order = new OnlineOrder(new HashSet<>());
    if (earlier.command() instanceof SessionCommand.Setting setting) {
      order.pass(setting);
    } else {
      order.pass(earlier);
    }
    return !order.admits(actions);
  }
}
