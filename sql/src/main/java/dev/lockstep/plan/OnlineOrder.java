package dev.lockstep.plan;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.schemas.Action;
import dev.lockstep.schemas.ActionKind;
import dev.lockstep.schemas.Kind;
import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.sql.Clause;
import dev.lockstep.sql.Name;
import dev.lockstep.sql.SessionCommand;
import dev.lockstep.sql.Sql;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Decides which statements of one step go online. In doubt a statement stays ordinary. */
final class OnlineOrder {
  /** By the last part of their names. */
  private final Map<String, OnlineTable> tables = new HashMap<>();

  private final Set<String> created;
  private final Precedents precedents;

  /** Two statements that draw from a sequence would get each other's values. */
  private boolean draws;

  /** {@code created} gathers the tables that the script makes, through all its steps. */
  OnlineOrder(Set<String> created) {
    this.created = created;
    precedents = new Precedents(created);
  }

  /**
   * Whether the statement could go online in a step of its own, but in this one either not at all,
   * or only by a copy that nothing else needs.
   */
  boolean needsOwnStep(Sql sql) {
    Actions actions = Actions.of(sql.command()).orElse(null);
    if (actions == null || !new OnlineOrder(created).admits(actions)) {
      return false;
    }
    OnlineTable.Need alone = new OnlineTable(actions.table().name()).take(actions, Set.of());
    if (!admits(actions)) {
      return alone.compareTo(OnlineTable.Need.A_WRITE) > 0;
    }
    OnlineTable table = known(actions);
    return alone == OnlineTable.Need.IN_PLACE
        && !table.mayBeCopied()
        && table.copy().take(actions, precedents.made()) == OnlineTable.Need.A_COPY;
  }

  /**
   * The statement as an online one, if it qualifies. {@link #finish} may still make it ordinary.
   */
  Optional<Statement> online(Sql sql, Statement plain) {
    Actions actions = Actions.of(sql.command()).filter(this::admits).orElse(null);
    if (actions == null) {
      return Optional.empty();
    }
    OnlineTable table = known(actions);
    tables.put(table.name.last(), table);
    for (Actions.Part part : actions.parts()) {
      Action action = part.action();
      if (action.getKind() == ActionKind.INDEX || action.getKind() == ActionKind.UNIQUE_INDEX) {
        action.setSlow(precedents.mayHaveFreed(action.getName()));
      } else if (part.clause() instanceof Clause.AddColumn add
          && precedents.isUnconstrained(add.column().type())) {
        action.setSlow(ClauseActions.callsUnstable(add.column()));
      }
      draws |= part.drawsFromSequence();
      precedents.pass(part);
    }
    Statement statement =
        plain.getKind() == Kind.CREATE_INDEX
            ? Treatments.planned(sql, Treatment.ONLINE, Kind.PLAIN, null)
            : Treatments.planned(sql, Treatment.ONLINE, plain.getKind(), plain.getTarget());
    statement.setAlteration(actions.alteration());
    table.add(statement, table.take(actions, precedents.made()));
    return Optional.of(statement);
  }

  private OnlineTable known(Actions actions) {
    Name name = actions.table().name();
    return requireNonNullElse(tables.get(name.last()), new OnlineTable(name));
  }

  boolean admits(Actions actions) {
    Name name = actions.table().name();
    OnlineTable table = known(actions);
    // Only a node knows whether two spellings mean one table.
    return precedents.isUntouched(name)
        && table.name.equals(name)
        && table.fits(actions)
        && tables.values().stream()
            .noneMatch(other -> !other.name.equals(name) && other.hasLooseWrite())
        && actions.parts().stream().filter(Actions.Part::drawsFromSequence).count()
            <= (draws ? 0 : 1)
        && actions.parts().stream().allMatch(part -> admits(part, name));
  }

  private boolean admits(Actions.Part part, Name table) {
    return part.referred().allMatch(precedents::canBeReferredTo)
        && precedents.allow(part, table)
        && (part.action().getKind() != ActionKind.RETYPE
            || part.evaluates().stream().allMatch(using -> using.readsOnlyColumnsOf(table.last())));
  }

  /** All tables are staged under the settings that stand before the first online statement. */
  void pass(SessionCommand.Setting setting) {
    if (setting.mustEndWithTransaction()
        || (!tables.isEmpty() && !setting.name().endsWith("_timeout"))) {
      precedents.closeAll();
    }
  }

  /** Takes note of a statement that is not online. */
  void pass(Sql sql) {
    precedents.pass(sql);
  }

  void finish() {
    int last = tables.values().stream().mapToInt(OnlineTable::lastStaged).max().orElse(-1);
    tables.values().forEach(table -> table.finish(last));
  }
}
