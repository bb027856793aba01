package dev.lockstep.plan;

import dev.lockstep.schemas.Action;
import dev.lockstep.schemas.ActionKind;
import dev.lockstep.schemas.Kind;
import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.Treatment;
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

  /** {@code created} gathers the tables that the script makes, through all its steps. */
  OnlineOrder(Set<String> created) {
    this.created = created;
    precedents = new Precedents(created);
  }

  /** Whether the statement could go online in a step of its own, but not in this one. */
  boolean needsOwnStep(Sql sql) {
    return Actions.of(sql.command())
        .filter(
            actions ->
                actions.parts().stream()
                    .anyMatch(part -> part.action().getKind() != ActionKind.AS_WRITTEN))
        .filter(
            actions ->
                (!admits(actions) || couldNotBeFilled(actions))
                    && new OnlineOrder(created).admits(actions))
        .isPresent();
  }

  /**
   * The statement as an online one, if it qualifies. {@link #finish} may still make it ordinary.
   */
  Optional<Statement> online(Sql sql) {
    Actions actions = Actions.of(sql.command()).filter(this::admits).orElse(null);
    if (actions == null) {
      return Optional.empty();
    }
    Name name = actions.table().name();
    OnlineTable table = tables.computeIfAbsent(name.last(), last -> new OnlineTable(name));
    for (Actions.Part part : actions.parts()) {
      Action action = part.action();
      if (action.getKind() == ActionKind.INDEX || action.getKind() == ActionKind.UNIQUE_INDEX) {
        action.setSlow(precedents.mayHaveFreed(action.getName()));
      }
      precedents.pass(part);
    }
    table.admit(actions);
    Statement statement = Treatments.planned(sql, Treatment.ONLINE, Kind.PLAIN, null);
    statement.setAlteration(actions.alteration());
    table.add(statement);
    return Optional.of(statement);
  }

  /** A fill must be in the step of its column, so a cut before the fill would come too late. */
  private boolean couldNotBeFilled(Actions actions) {
    return precedents.mayMatterToExpressions()
        && !tables.containsKey(actions.table().name().last())
        && actions.parts().stream()
            .anyMatch(part -> part.action().getKind() == ActionKind.ADD_COLUMN);
  }

  private boolean admits(Actions actions) {
    Name name = actions.table().name();
    OnlineTable known = tables.get(name.last());
    // Only a node knows whether two spellings mean one table.
    if (!precedents.isUntouched(name) || (known != null && !known.name.equals(name))) {
      return false;
    }
    OnlineTable trial = known == null ? new OnlineTable(name) : known.copy();
    if (precedents.mayHaveOtherDependents(name)) {
      trial.noteNewDependent();
    }
    return trial.admit(actions) && actions.parts().stream().allMatch(part -> admits(part, trial));
  }

  private boolean admits(Actions.Part part, OnlineTable own) {
    Name referred = part.referred();
    if (referred != null) {
      OnlineTable other =
          referred.last().equals(own.name.last()) ? own : tables.get(referred.last());
      return precedents.canBeReferredTo(referred)
          && (other == null || other.canBeReferredTo(part.action().getOtherColumns()));
    }
    return precedents.allow(part, own.name)
        && (part.action().getKind() != ActionKind.RETYPE
            || part.evaluates().stream()
                .allMatch(using -> using.readsOnlyColumnsOf(own.name.last())));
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
    tables.values().forEach(OnlineTable::finish);
  }
}
