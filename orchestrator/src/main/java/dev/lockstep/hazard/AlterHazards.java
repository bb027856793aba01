package dev.lockstep.hazard;

import dev.lockstep.plan.Sql;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** The hazards of an ALTER, apart from the actions on a table. */
final class AlterHazards {
  private final Sql sql;
  private final Findings findings;
  private final int kind;
  private final String name;

  /** What follows the name, and a function's arguments. */
  private final Sql rest;

  AlterHazards(Sql sql, Findings findings) {
    this.sql = sql;
    this.findings = findings;
    kind = sql.isAny(1, "materialized", "foreign") ? 2 : 1;
    int at = sql.past(sql.past(kind + 1, "if", "exists"), "only");
    int after = sql.afterQualifiedName(at);
    name = sql.qualifiedName(at);
    rest =
        sql.from(sql.is(after, "(") ? after + sql.inside(after).size() + 2 : sql.past(after, "*"));
  }

  void look() {
    if (sql.is(kind + 1, "all", "in", "tablespace")) {
      findings.add(
          Hazard.Type.TABLE_REWRITE,
          "it copies everything in tablespace "
              + sql.value(kind + 4)
              + ", and blocks all access to it meanwhile",
          Advice.QUIET_TIME);
    } else if (rest.is(0, "rename") || rest.is(0, "set", "schema")) {
      lookAtRename();
    } else if (sql.isAny(kind, "table", "view")) {
      new TableHazards(name, findings).look(rest.split(","));
    } else if (sql.is(kind, "index") && rest.is(0, "set", "tablespace")) {
      KnownSchema.Index index = findings.schema.indexes.get(name);
      if (index == null || findings.isOld(index.table())) {
        findings.lock(name, Lock.ACCESS_EXCLUSIVE);
        findings.add(
            Hazard.Type.TABLE_REWRITE,
            "no query on its table can be planned while it copies index " + name,
            Advice.CONCURRENT_MOVE,
            name,
            Hazard.Work.REWRITE);
      }
    } else if (sql.is(kind, "policy")) {
      findings.lock(rest.qualifiedName(1), Lock.ACCESS_EXCLUSIVE);
    } else if (sql.is(kind, "domain")
        && (rest.isAny(0, "add", "validate") || rest.is(0, "set", "not", "null"))) {
      findings.schema.constrainedDomains.add(name);
      if (findings.isOld(name) && !rest.says("not", "valid")) {
        findings.add(
            Hazard.Type.SCAN_UNDER_LOCK,
            "it scans every table with a column of domain "
                + name
                + ", and blocks writes to them meanwhile",
            Advice.CHECK_THE_COLUMNS);
      }
    }
  }

  private void lookAtRename() {
    KnownSchema schema = findings.schema;
    boolean isRelation = sql.isAny(kind, "table", "view");
    String renamed = rest.value(rest.size() - 1);
    int part = rest.past(1, "column");
    if (isRelation) {
      findings.lock(name, Lock.ACCESS_EXCLUSIVE);
    }
    if (sql.isAny(kind, DropHazards.NAMED_BY_CLIENTS)
        && !rest.is(1, "constraint")
        && findings.isOld(name)
        && findings.isOld(name + "." + rest.value(part))) {
      findings.add(
          Hazard.Type.BREAKS_CLIENTS,
          "a rename of or in " + name + " breaks the clients that use the old name",
          Advice.BOTH_NAMES);
    }
    if (rest.is(1, "to")) {
      String qualified = KnownSchema.beside(name, renamed);
      findings.created.addAll(findings.isOld(name) ? Set.of() : Set.of(qualified));
      findings.filled.addAll(findings.filled.contains(name) ? Set.of(qualified) : Set.of());
      if (isRelation) {
        schema.rename(name, qualified);
      }
      Optional.ofNullable(schema.indexes.remove(name))
          .ifPresent(index -> schema.indexes.put(qualified, index));
    } else if (isRelation && rest.is(1, "constraint")) {
      Map<String, KnownTable.Check> checks = schema.table(name).checks;
      Optional.ofNullable(checks.remove(rest.value(2)))
          .ifPresent(check -> checks.put(renamed, check));
    } else if (isRelation && rest.is(0, "rename")) {
      schema.table(name).renameColumn(rest.value(part), renamed);
    }
  }
}
