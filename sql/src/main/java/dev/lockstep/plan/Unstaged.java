package dev.lockstep.plan;

import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.schemas.Work;
import dev.lockstep.sql.Maintenance;
import dev.lockstep.sql.SessionCommand;
import dev.lockstep.sql.Sql;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;

/** Tells what would let a statement go online that the planner has left ordinary. */
public final class Unstaged {
  private Unstaged() {}

  /** For a statement of this work. Empty if nothing would. */
  public static Optional<String> wayOn(Work work, Statement statement) {
    Sql sql = Sql.of(work.getSql(), statement);
    if (sql.command() instanceof Maintenance rewrite
        && rewrite.rewrites()
        && rewrite.verb() != Maintenance.Verb.REPACK
        && rewrite.names().size() != 1) {
      return Optional.of("Name one table in each statement");
    }
    Actions actions =
        Actions.of(sql.command()).filter(new OnlineOrder(new HashSet<>())::admits).orElse(null);
    if (actions == null
        || new OnlineTable(actions.table().name())
                .take(actions, Set.of())
                .compareTo(OnlineTable.Need.A_WRITE)
            <= 0) {
      return Optional.empty();
    }
    String what =
        work.getPlan().getStatements().stream()
            .filter(
                each ->
                    each.getStart() < statement.getStart()
                        && each.getTreatment() == Treatment.ORDINARY)
            .map(each -> Sql.of(work.getSql(), each))
            .filter(each -> hinders(each, actions))
            .map(each -> "Line " + each.line())
            .findFirst()
            .orElse("An earlier statement");
    return Cuts.wayOn(work, statement)
        .map(cut -> what + " keeps line " + sql.line() + " from being staged. " + cut);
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
