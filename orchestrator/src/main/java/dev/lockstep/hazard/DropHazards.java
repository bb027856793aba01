package dev.lockstep.hazard;

import dev.lockstep.plan.Sql;
import java.util.List;

/** What a DROP locks, and takes from the clients. */
final class DropHazards {
  static final String[] NAMED_BY_CLIENTS = {
    "table",
    "view",
    "type",
    "domain",
    "schema",
    "sequence",
    "function",
    "procedure",
    "database",
    "extension"
  };

  private final Sql sql;
  private final Findings findings;

  DropHazards(Sql sql, Findings findings) {
    this.sql = sql;
    this.findings = findings;
  }

  static String breaking(String kind, String name) {
    return "dropping " + kind + " " + name + " breaks the clients that use it";
  }

  void look() {
    int kind = sql.isAny(1, "materialized", "foreign") ? 2 : 1;
    List<String> names =
        sql.from(sql.past(sql.past(kind + 1, "concurrently"), "if", "exists")).split(",").stream()
            .map(name -> name.qualifiedName(0))
            .toList();
    names.forEach(findings::assumeOld);
    if (sql.isAny(kind, "function", "procedure") && sql.says("(")) {
      findings.droppedFunctions.put(
          names.isEmpty() ? "" : names.get(0), sql.inside(sql.findOutside("(")).split(",").size());
    }
    if (sql.is(kind, "owned")) {
      findings.add(
          Hazard.Type.BREAKS_CLIENTS,
          "it drops every table, and all else, that the role owns",
          Advice.CLIENTS_FIRST);
    } else if (sql.is(kind, "index")) {
      names.forEach(this::lookAtIndex);
    } else if (sql.isAny(kind, "trigger", "policy", "rule")) {
      findings.lock(sql.qualifiedName(sql.findOutside("on") + 1), Lock.ACCESS_EXCLUSIVE);
    } else if (sql.isAny(kind, NAMED_BY_CLIENTS)) {
      names.stream()
          .filter(findings::isOld)
          .forEach(
              name ->
                  findings.add(
                      Hazard.Type.BREAKS_CLIENTS,
                      breaking(sql.value(kind), name),
                      Advice.CLIENTS_FIRST));
    }
    for (String name : sql.isAny(kind, "table", "view") ? names : List.<String>of()) {
      findings.lock(name, Lock.ACCESS_EXCLUSIVE);
      findings.schema.drop(name);
    }
  }

  private void lookAtIndex(String name) {
    KnownSchema.Index index = findings.schema.indexes.remove(name);
    if (sql.is(2, "concurrently")) {
      return;
    }
    String table = index == null ? "the table of index " + name : index.table();
    findings.lock(table, Lock.ACCESS_EXCLUSIVE);
    findings.add(
        Hazard.Type.BLOCKING_DROP,
        "it waits for every query on " + table + ", and blocks all access to it until the commit",
        findings.schema.table(table).partitioned ? Advice.ALONE : Advice.CONCURRENT_DROP,
        table,
        Hazard.Work.NONE);
  }
}
