package dev.lockstep.hazard;

import dev.lockstep.plan.Sql;
import java.util.Comparator;
import java.util.List;

/** The hazards in the actions of one ALTER TABLE. */
final class TableHazards {
  private final String table;
  private final Findings findings;
  private final KnownTable known;

  TableHazards(String table, Findings findings) {
    this.table = table;
    this.findings = findings;
    this.known = findings.schema.table(table);
  }

  static void lockReferenced(Sql definition, Findings findings) {
    if (definition.says("references")) {
      findings.lock(
          definition.qualifiedName(definition.findOutside("references") + 1),
          Lock.SHARE_ROW_EXCLUSIVE);
    }
  }

  /** PostgreSQL takes the strongest action's lock first, and drops before it does anything else. */
  void look(List<Sql> actions) {
    actions.forEach(action -> findings.lock(table, lockOf(action)));
    actions.stream()
        .sorted(Comparator.comparing(action -> !action.is(0, "drop")))
        .forEach(this::lookAtAction);
  }

  private static Lock lockOf(Sql action) {
    if ((action.is(0, "add")
            && KnownTable.isConstraint(action.from(1))
            && action.says("foreign", "key"))
        || (action.isAny(0, "enable", "disable") && action.says("trigger"))) {
      return Lock.SHARE_ROW_EXCLUSIVE;
    }
    boolean light =
        action.isAny(0, "validate", "attach", "cluster")
            || action.is(0, "set", "without", "cluster")
            || action.says("set", "statistics")
            || action.says("set", "(")
            || action.says("reset", "(");
    return light ? Lock.SHARE_UPDATE_EXCLUSIVE : Lock.ACCESS_EXCLUSIVE;
  }

  private void lookAtAction(Sql action) {
    int subject = action.past(1, "column");
    if (action.is(0, "add")) {
      Sql definition = action.from(action.past(subject, "if", "not", "exists"));
      lockReferenced(definition, findings);
      if (KnownTable.isConstraint(definition)) {
        lookAtConstraint(definition.from(definition.is(0, "constraint") ? 2 : 0));
      } else {
        findings.create(table + "." + definition.value(0), action.is(subject, "if"));
        lookAtNewColumn(definition);
      }
      known.define(table, definition);
    } else if (action.is(0, "drop", "constraint")) {
      known.checks.remove(action.value(action.past(2, "if", "exists")));
    } else if (action.is(0, "drop")) {
      String column = action.value(action.past(subject, "if", "exists"));
      findings.assumeOld(table);
      findings.assumeOld(table + "." + column);
      breaksClients(
          column,
          "dropping column " + table + "." + column + " breaks the clients that read or write it");
      known.dropColumn(column);
    } else if (action.is(0, "alter")) {
      lookAtColumn(action.value(subject), action.from(subject + 1));
    } else if (action.is(0, "attach", "partition")) {
      new PartitionHazards(table, findings)
          .attach(action.qualifiedName(2), action.from(action.afterQualifiedName(2)));
    } else if (action.is(0, "detach", "partition")) {
      new PartitionHazards(table, findings).detach(action.qualifiedName(2));
    } else if (action.is(0, "validate")) {
      known.validate(action.value(2));
      if (findings.isOld(table)) {
        findings.addIfLocked("validating scans " + table, table, Hazard.Work.SCAN);
      }
    } else if (action.is(0, "set")
        && action.isAny(1, "tablespace", "logged", "unlogged", "access")
        && !known.partitioned) {
      rewrites(Advice.QUIET_TIME, Hazard.Work.REWRITE);
    }
  }

  private void lookAtColumn(String column, Sql change) {
    if (change.is(0, "type") || change.is(0, "set", "data", "type")) {
      findings.add(
          Hazard.Type.TYPE_CHANGE,
          "changing the type of " + column + " breaks prepared statements, may rewrite " + table,
          Advice.NEW_COLUMN,
          table,
          Hazard.Work.MAY_REWRITE);
    } else if (change.is(0, "set", "not", "null")) {
      requireNoNulls(List.of(column), "SET NOT NULL");
    } else if (change.is(0, "drop", "not", "null")) {
      known.notNull.remove(column);
      breaksClients(
          column, "nulls in " + table + "." + column + " break the clients that expect none");
    } else if (change.is(0, "set", "expression")) {
      rewrites(Advice.TRIGGER_INSTEAD, Hazard.Work.MAY_REWRITE);
    }
  }

  private void lookAtConstraint(Sql constraint) {
    int using = constraint.is(0, "primary") ? 2 : 1;
    if (constraint.says("not", "valid") || constraint.says("not", "enforced")) {
      return;
    }
    if (constraint.is(0, "not", "null")) {
      requireNoNulls(List.of(constraint.value(2)), "NOT NULL");
    } else if (constraint.isAny(0, "check", "foreign")) {
      scans(
          "adding this constraint",
          known.partitioned && constraint.is(0, "foreign")
              ? Advice.BY_PARTITION
              : Advice.VALIDATE_LATER);
    } else if (!constraint.is(using, "using", "index")) {
      buildsIndex(constraint);
    } else if (constraint.is(0, "primary")) {
      KnownSchema.Index index =
          findings.schema.indexes.get(KnownSchema.beside(table, constraint.value(using + 2)));
      // No column has an empty name, so an index that no script has shown proves nothing.
      requireNoNulls(index == null ? List.of("") : index.columns(), "a primary key");
      known.notNull.remove("");
    }
  }

  private void lookAtNewColumn(Sql column) {

    Hazard.Work work = Columns.defaultWork(column, findings.schema);
    boolean computed = Columns.isNumbered(column) || column.says("generated");
    if (column.says("stored")) {
      rewrites(Advice.TRIGGER_INSTEAD, Hazard.Work.REWRITE);
    } else if (findings.schema.constrainedDomains.contains(column.qualifiedName(1))) {
      rewrites(Advice.CHECK_THE_COLUMNS, Hazard.Work.MAY_REWRITE);
    } else if (Columns.isNumbered(column) || work != Hazard.Work.NONE) {
      rewrites(Advice.FILL_LATER, Columns.isNumbered(column) ? Hazard.Work.REWRITE : work);
    }
    if ((column.says("not", "null") || column.says("primary", "key"))
        && !computed
        && !Columns.hasDefault(column)
        && findings.isOld(table)) {
      findings.add(
          Hazard.Type.REQUIRED_COLUMN,
          "a NOT NULL column with no default fails wherever "
              + table
              + " has rows, and breaks the clients that insert without it",
          Advice.GIVE_DEFAULT);
    }
    if (column.says("unique") || column.says("primary", "key")) {
      buildsIndex(column);
    }
    if (column.says("check")
        || (column.says("references") && (Columns.hasDefault(column) || computed))) {
      scans("the new column's constraint", Advice.VALIDATE_LATER);
    }
  }

  private void requireNoNulls(List<String> columns, String what) {
    if (!columns.stream().allMatch(known::excludesNulls)) {
      findings.add(
          Hazard.Type.SCAN_UNDER_LOCK,
          "unless the column is known to have no nulls, " + what + " scans " + table,
          Advice.PROVE_NOT_NULL,
          table,
          Hazard.Work.MAY_SCAN);
    }
    known.notNull.addAll(columns);
  }

  private void buildsIndex(Sql definition) {
    Advice advice =
        definition.is(0, "exclude")
            ? Advice.QUIET_TIME
            : known.partitioned
                ? Advice.BY_PARTITION
                : definition.says("primary", "key")
                    ? Advice.KEY_INDEX_FIRST
                    : Advice.UNIQUE_INDEX_FIRST;
    findings.add(
        Hazard.Type.BLOCKING_INDEX,
        "this constraint builds an index on " + table,
        advice,
        table,
        scan());
  }

  private void scans(String what, Advice advice) {
    findings.add(Hazard.Type.SCAN_UNDER_LOCK, what + " scans " + table, advice, table, scan());
  }

  /** A partition that has the index or constraint already is not read. */
  private Hazard.Work scan() {
    return known.partitioned ? Hazard.Work.MAY_SCAN : Hazard.Work.SCAN;
  }

  private void rewrites(Advice advice, Hazard.Work work) {
    findings.add(
        Hazard.Type.TABLE_REWRITE,
        (work == Hazard.Work.REWRITE ? "it rewrites " : "it may rewrite ") + table,
        advice,
        table,
        work);
  }

  private void breaksClients(String column, String message) {
    if (findings.isOld(table) && findings.isOld(table + "." + column)) {
      findings.add(Hazard.Type.BREAKS_CLIENTS, message, Advice.CLIENTS_FIRST);
    }
  }
}
