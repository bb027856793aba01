package dev.lockstep.hazard;

import static java.util.Objects.requireNonNull;

import dev.lockstep.sql.Builtins;
import dev.lockstep.sql.Clause;
import dev.lockstep.sql.Column;
import dev.lockstep.sql.Constraint;
import dev.lockstep.sql.Definition;
import dev.lockstep.sql.Lock;
import dev.lockstep.sql.Name;
import java.util.Comparator;
import java.util.List;

/** The hazards in the clauses of one ALTER TABLE. */
final class TableHazards {
  private final Name table;
  private final Findings findings;
  private final KnownTable known;

  TableHazards(Name table, Findings findings) {
    this.table = table;
    this.findings = findings;
    this.known = findings.schema.table(table);
  }

  static void lockReferenced(Constraint constraint, Findings findings) {
    if (constraint.reference() != null) {
      findings.lock(constraint.reference().table(), Lock.SHARE_ROW_EXCLUSIVE);
    }
  }

  /** PostgreSQL takes the strongest clause's lock first, and drops before it does anything else. */
  void look(Definition.AlterTable alter) {
    if (alter.kind().isRelation()) {
      alter.clauses().forEach(clause -> findings.lock(table, clause.lock()));
    }
    alter.clauses().stream()
        .sorted(
            Comparator.comparing(
                clause ->
                    !(clause instanceof Clause.DropColumn
                        || clause instanceof Clause.DropConstraint)))
        .forEach(this::look);
    alter.clauses().forEach(this::noteDependence);
  }

  private void noteDependence(Clause clause) {
    if (clause instanceof Clause.Attach attach && findings.isOld(attach.partition())) {
      findings.entrust(table);
    } else if (clause instanceof Clause.Inherit inherit && findings.isOld(table)) {
      findings.entrust(inherit.parent());
    }
  }

  private void look(Clause clause) {
    if (clause instanceof Clause.AddColumn add) {
      add.column().constraints().forEach(constraint -> lockReferenced(constraint, findings));
      findings.create(table, add.column().name(), add.ifNotExists());
      lookAtNewColumn(add.column());
      known.define(table, add.column());
    } else if (clause instanceof Clause.AddConstraint add) {
      lockReferenced(add.constraint(), findings);
      lookAtConstraint(add.constraint());
      known.define(table, add.constraint());
    } else if (clause instanceof Clause.DropConstraint drop) {
      known.checks.remove(drop.name());
    } else if (clause instanceof Clause.DropColumn drop) {
      lookAtDrop(drop);
    } else if (clause instanceof Clause.ChangeType change) {
      findings.add(
          Hazard.Type.TYPE_CHANGE,
          "changing the type of "
              + change.column()
              + " breaks prepared statements, may rewrite "
              + table,
          Advice.NEW_COLUMN,
          table,
          Hazard.Work.MAY_REWRITE);
    } else if (clause instanceof Clause.SetNotNull set) {
      requireNoNulls(List.of(set.column()), "SET NOT NULL");
    } else if (clause instanceof Clause.DropNotNull drop) {
      known.notNull.remove(drop.column());
      breaksClients(
          drop.column(),
          "nulls in " + table + "." + drop.column() + " break the clients that expect none");
    } else if (clause instanceof Clause.SetExpression) {
      rewrites(Advice.TRIGGER_INSTEAD, Hazard.Work.MAY_REWRITE);
    } else if (clause instanceof Clause.Attach attach && attach.bounds() != null) {
      new PartitionHazards(table, findings).attach(attach.partition(), attach.bounds());
    } else if (clause instanceof Clause.Detach detach) {
      new PartitionHazards(table, findings).detach(detach.partition());
    } else if (clause instanceof Clause.Validate validate) {
      known.validate(validate.constraint());
      if (findings.isOld(table)) {
        findings.addIfLocked("validating scans " + table, List.of(table), Hazard.Work.SCAN);
      }
    } else if (clause instanceof Clause.Move && !known.partitioned) {
      rewrites(Advice.QUIET_TIME, Hazard.Work.REWRITE);
    } else if (clause instanceof Clause.Configure configure) {
      known.switchTriggers(configure.written().names());
    } else if (clause instanceof Clause.Unknown) {
      Review.unknown(findings);
    }
  }

  private void lookAtDrop(Clause.DropColumn drop) {
    String column = drop.column();
    findings.assumeOld(table, "");
    findings.assumeOld(table, column);
    if (findings.isOld(table, column)) {
      findings.add(Hazard.Type.DATA_LOSS, "it " + Losses.of(table, drop), Advice.CONFIRM);
    }
    breaksClients(
        column,
        "dropping column " + table + "." + column + " breaks the clients that read or write it");
    findings.forget(table, column);
    known.dropColumn(column);
  }

  private void lookAtConstraint(Constraint constraint) {
    if (!constraint.valid()) {
      return;
    }
    switch (constraint.type()) {
      case NOT_NULL -> requireNoNulls(constraint.columns(), "NOT NULL");
      case CHECK -> scans("adding this constraint", Advice.VALIDATE_LATER);
      case FOREIGN_KEY ->
          scans(
              "adding this constraint",
              known.partitioned ? Advice.BY_PARTITION : Advice.VALIDATE_LATER);
      case UNIQUE, PRIMARY_KEY, EXCLUDE -> {
        if (constraint.index().isEmpty()) {
          buildsIndex(constraint.type());
        } else if (constraint.type() == Constraint.Type.PRIMARY_KEY) {
          // No column has an empty name, so an index that no script has shown proves nothing.
          requireNoNulls(
              findings
                  .schema
                  .index(table.beside(constraint.index()))
                  .map(KnownSchema.Index::columns)
                  .orElse(List.of("")),
              "a primary key");
          known.notNull.remove("");
        }
      }
    }
  }

  private void lookAtNewColumn(Column column) {
    Hazard.Work work =
        column.source() == Column.Source.SEQUENCE ? Hazard.Work.REWRITE : defaultWork(column);
    if (column.source() == Column.Source.STORED) {
      rewrites(Advice.TRIGGER_INSTEAD, Hazard.Work.REWRITE);
    } else if (findings.schema.isConstrainedDomain(column.type().name())) {
      rewrites(Advice.CHECK_THE_COLUMNS, Hazard.Work.MAY_REWRITE);
    } else if (work != Hazard.Work.NONE) {
      rewrites(Advice.FILL_LATER, work);
    }
    boolean isPrimary = column.has(Constraint.Type.PRIMARY_KEY);
    if ((column.has(Constraint.Type.NOT_NULL) || isPrimary)
        && !column.isFilled()
        && findings.isOld(table)) {
      findings.add(
          Hazard.Type.REQUIRED_COLUMN,
          "a NOT NULL column with no default fails wherever "
              + table
              + " has rows, and breaks the clients that insert without it",
          Advice.GIVE_DEFAULT);
    }
    if (isPrimary || column.has(Constraint.Type.UNIQUE)) {
      buildsIndex(isPrimary ? Constraint.Type.PRIMARY_KEY : Constraint.Type.UNIQUE);
    }
    if (column.has(Constraint.Type.CHECK)
        || (column.has(Constraint.Type.FOREIGN_KEY) && column.isFilled())) {
      scans("the new column's constraint", Advice.VALIDATE_LATER);
    }
  }

  /**
   * A volatile default is computed for each row. A function that no script has shown may be
   * volatile.
   */
  private Hazard.Work defaultWork(Column column) {
    List<Name> calls =
        column.source() == Column.Source.DEFAULT
            ? requireNonNull(column.value()).calls()
            : List.of();
    if (calls.stream().anyMatch(call -> Builtins.isRandom(call) || call.last().equals("nextval"))) {
      return Hazard.Work.REWRITE;
    }
    // Even a volatile function in SQL may be inlined as a constant.
    return calls.stream()
            .anyMatch(
                call ->
                    findings.schema.functions.getOrDefault(call.last(), !Builtins.isStable(call)))
        ? Hazard.Work.MAY_REWRITE
        : Hazard.Work.NONE;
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

  private void buildsIndex(Constraint.Type type) {
    Advice advice =
        type == Constraint.Type.EXCLUDE
            ? Advice.QUIET_TIME
            : known.partitioned
                ? Advice.BY_PARTITION
                : type == Constraint.Type.PRIMARY_KEY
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
    if (findings.isOld(table, column)) {
      findings.add(Hazard.Type.BREAKS_CLIENTS, message, Advice.CLIENTS_FIRST);
    }
  }
}
