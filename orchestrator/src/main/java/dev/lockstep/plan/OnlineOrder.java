package dev.lockstep.plan;

import dev.lockstep.schemas.Action;
import dev.lockstep.schemas.ActionKind;
import dev.lockstep.schemas.Alteration;
import dev.lockstep.schemas.Kind;
import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.Treatment;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Decides which statements of one step go online. They are staged before the step's transaction, so
 * a statement qualifies only if nothing ordinary before it could change its result. In doubt it
 * stays ordinary.
 */
final class OnlineOrder {
  private static final String[] LOCAL_OBJECTS = {
    "table",
    "view",
    "sequence",
    "index",
    "type",
    "domain",
    "function",
    "procedure",
    "trigger",
    "policy"
  };

  /** Tables are known by the last part of their name. */
  private final Map<String, OnlineTable> tables = new HashMap<>();

  /** The script has made them, so they have no rows of the application's. */
  private final Set<String> created;

  /** Names of what ordinary statements have changed, or have read the definition of. */
  private final Set<String> closed = new HashSet<>();

  /** Names of the functions, types and sequences that they have changed. */
  private final Set<String> redefined = new HashSet<>();

  /** Tables that may have a new index or foreign key. */
  private final Set<String> extended = new HashSet<>();

  /** Those of CREATE TABLE IF NOT EXISTS. Only a table that is there already can be big. */
  private final Set<String> mayBeNew = new HashSet<>();

  private boolean allClosed;

  /** Any drop may have taken away an index, a view or a foreign key of any table. */
  private boolean dropped;

  OnlineOrder(Set<String> created) {
    this.created = created;
  }

  /** Whether the statement could go online in a step of its own, but not in this one. */
  boolean needsOwnStep(Sql sql) {
    return Alterations.read(sql)
        .filter(
            alteration ->
                alteration.getActions().stream()
                    .anyMatch(action -> action.getKind() != ActionKind.AS_WRITTEN))
        .filter(alteration -> !admits(alteration) && new OnlineOrder(created).admits(alteration))
        .isPresent();
  }

  /**
   * The statement as an online one, if it qualifies. {@link #finish} may still make it ordinary.
   */
  Optional<Statement> online(Sql sql) {
    Alteration alteration = Alterations.read(sql).filter(this::admits).orElse(null);
    if (alteration == null) {
      return Optional.empty();
    }
    OnlineTable table =
        tables.computeIfAbsent(
            lastPart(alteration.getTable()), name -> new OnlineTable(alteration.getTable()));
    // An earlier drop may free the index's name, so that finding it taken before the script means
    // nothing.
    for (Action action : alteration.getActions()) {
      if (action.getKind() == ActionKind.INDEX || action.getKind() == ActionKind.UNIQUE_INDEX) {
        action.setSlow(dropped || closed.contains(action.getName()));
      } else if (action.getKind() == ActionKind.FOREIGN_KEY) {
        extended.add(lastPart(action.getOtherTable()));
      } else if (action.getKind() == ActionKind.AS_WRITTEN
          && action.getText().regionMatches(true, 0, "drop", 0, 4)) {
        dropped = true;
      }
    }
    table.admit(alteration.getActions());
    alteration.setTable(table.spelled);
    Statement statement = sql.planned(Treatment.ONLINE, Kind.PLAIN, null);
    statement.setAlteration(alteration);
    table.add(statement);
    return Optional.of(statement);
  }

  private boolean admits(Alteration alteration) {
    String name = lastPart(alteration.getTable());
    OnlineTable known = tables.get(name);
    if (allClosed
        || created.contains(name)
        || closed.contains(name)
        || (known != null && !path(known.spelled).equals(path(alteration.getTable())))) {
      return false;
    }
    OnlineTable trial = known == null ? new OnlineTable(alteration.getTable()) : known.copy();
    if (dropped || extended.contains(name)) {
      trial.noteNewDependent();
    }
    return trial.admit(alteration.getActions())
        && alteration.getActions().stream().allMatch(action -> admits(action, name, trial));
  }

  private boolean admits(Action action, String table, OnlineTable own) {
    if (action.getKind() == ActionKind.FOREIGN_KEY) {
      String name = lastPart(action.getOtherTable());
      OnlineTable other = name.equals(table) ? own : tables.get(name);
      return !closed.contains(name)
          && !created.contains(name)
          && !mayBeNew.contains(name)
          && (other == null || other.canBeReferredTo(action.getOtherColumns()));
    }
    return action.getKind() == ActionKind.AS_WRITTEN
        || (Collections.disjoint(redefined, action.getWords())
            && (action.getKind() != ActionKind.RETYPE
                || action.getExpressions().stream()
                    .flatMap(Lexer::statements)
                    .allMatch(using -> Alterations.readsOneRow(using, table))));
  }

  /** All tables are staged under the settings that stand before the first online statement. */
  void pass(Setting setting) {
    allClosed |=
        setting.mustEndWithTransaction()
            || (!tables.isEmpty() && !setting.name().endsWith("_timeout"));
  }

  /** Takes note of a statement that is not online. */
  void pass(Sql sql) {
    dropped |= sql.find("drop") >= 0 || sql.find("rename") >= 0;
    if (sql.isAny(0, "comment", "grant", "revoke", "analyze")) {
      extended.addAll(sql.names());
      dropped |= sql.is(0, "comment", "on", "index");
      return;
    }
    int kind =
        IntStream.range(1, 6).filter(i -> sql.isAny(i, LOCAL_OBJECTS)).findFirst().orElse(-1);
    if (!sql.isAny(0, "create", "alter", "drop")
        || kind < 0
        || sql.isAny(1, "schema", "extension", "event", "default")
        || (sql.is(0, "drop") && sql.says("cascade"))) {
      allClosed = true;
      return;
    }
    int name =
        sql.past(sql.past(sql.past(kind + 1, "if", "not", "exists"), "if", "exists"), "only");
    String subject = sql.value(sql.afterQualifiedName(name) - 1);
    if (sql.is(kind, "index") && sql.is(0, "create")) {
      // It changes no row and no column, but a foreign key could bind to it.
      (sql.is(1, "unique") ? closed : extended)
          .add(sql.value(sql.afterQualifiedName(sql.past(sql.findOutside("on") + 1, "only")) - 1));
    } else if (sql.is(kind, "table")
        && sql.is(0, "create")
        && Stream.of("like", "inherits", "of", "select").allMatch(word -> sql.find(word) < 0)) {
      (sql.is(kind + 1, "if") ? mayBeNew : created).add(subject);
      extended.addAll(sql.names());
    } else if (sql.isAny(kind, "type", "domain", "function", "procedure", "sequence")) {
      redefined.addAll(sql.is(0, "create") ? List.of(subject) : sql.names());
      dropped |= !sql.is(0, "create") || sql.is(1, "or");
    } else {
      closed.addAll(sql.names());
      allClosed |= sql.is(0, "create") && sql.says("as") && !sql.is(kind, "view");
    }
  }

  void finish() {
    tables.values().forEach(OnlineTable::finish);
  }

  private static String path(String spelled) {
    return Lexer.statements(spelled).findFirst().orElseThrow().qualifiedName(0);
  }

  static String lastPart(String spelled) {
    Sql name = Lexer.statements(spelled).findFirst().orElseThrow();
    return name.value(name.size() - 1);
  }
}
