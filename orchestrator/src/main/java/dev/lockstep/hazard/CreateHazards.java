package dev.lockstep.hazard;

import dev.lockstep.plan.Sql;
import java.util.List;
import java.util.Set;

/** What a CREATE locks and reads of the tables that exist. */
final class CreateHazards {
  private final Sql sql;
  private final Findings findings;
  private final KnownSchema schema;

  CreateHazards(Sql sql, Findings findings) {
    this.sql = sql;
    this.findings = findings;
    this.schema = findings.schema;
  }

  void look() {
    int kind = sql.past(1, "or", "replace");
    while (sql.isAny(
        kind,
        "global",
        "local",
        "temp",
        "temporary",
        "unlogged",
        "materialized",
        "recursive",
        "unique",
        "constraint",
        "foreign")) {
      kind++;
    }
    int at = sql.past(kind + 1, "if", "not", "exists");
    String name = sql.qualifiedName(at);
    switch (sql.value(kind)) {
      case "index" -> lookAtIndex(kind + 1);
      case "trigger" ->
          findings.lock(sql.qualifiedName(sql.findOutside("on") + 1), Lock.SHARE_ROW_EXCLUSIVE);
      case "policy" ->
          findings.lock(sql.qualifiedName(sql.findOutside("on") + 1), Lock.ACCESS_EXCLUSIVE);
      case "rule" ->
          findings.lock(sql.qualifiedName(sql.findOutside("to") + 1), Lock.ACCESS_EXCLUSIVE);
      case "table" -> lookAtTable(name, sql.afterQualifiedName(at));
      case "view" -> lookAtView(name);
      case "function", "procedure" -> {
        schema.functions.put(
            sql.value(sql.afterQualifiedName(at) - 1),
            !sql.says("stable") && !sql.says("immutable"));
        int arguments = sql.inside(sql.afterQualifiedName(at)).split(",").size();
        // With more arguments, the old calls still work if those have defaults.
        int before = findings.droppedFunctions.getOrDefault(name, arguments);
        if (before == arguments || (before < arguments && sql.find("default") > 0)) {
          replace(sql.value(kind), name);
        }
      }
      case "domain" -> {
        findings.created.add(name);
        schema.constrainedDomains.addAll(
            sql.says("check") || sql.says("not", "null") ? Set.of(name) : Set.of());
      }
      case "type", "schema", "sequence", "database" ->
          findings.create(name, sql.says("if", "not", "exists"));
      default -> {}
    }
  }

  private void lookAtIndex(int afterKind) {
    int on = sql.findOutside("on");
    int at = sql.past(on + 1, "only");
    String table = sql.qualifiedName(at);
    String index = KnownSchema.beside(table, sql.value(on - 1));
    List<String> columns =
        sql.inside(sql.findOutside("(")).split(",").stream()
            .map(column -> column.value(0))
            .toList();
    schema.indexes.put(index, new KnownSchema.Index(table, columns));
    if (sql.is(1, "unique") && columns.size() == 1 && !sql.says("where")) {
      schema.table(table).keys.addAll(columns);
    }
    if (sql.is(afterKind, "concurrently")) {
      return;
    }
    findings.lock(table, Lock.SHARE);
    boolean partitioned = schema.table(table).partitioned;
    if (findings.filled.contains(table)) {
      findings.addIfLocked("it builds an index on " + table, table, Hazard.Work.SCAN);
    } else if (at == on + 1 || (schema.relations.contains(table) && !partitioned)) {
      // ONLY builds nothing on a partitioned table, which is what it is written for.
      findings.add(
          Hazard.Type.BLOCKING_INDEX,
          "it builds an index on " + table,
          partitioned ? Advice.BY_PARTITION : Advice.CONCURRENT_INDEX,
          table,
          partitioned ? Hazard.Work.MAY_SCAN : Hazard.Work.SCAN);
    }
  }

  /** With IF NOT EXISTS a table counts as new unless an earlier file has made it. */
  private void lookAtTable(String table, int afterName) {
    if (sql.says("if", "not", "exists") && schema.relations.contains(table)) {
      return;
    }
    schema.drop(table);
    schema.relations.add(table);
    if (sql.isAny(1, "temp", "temporary")) {
      findings.created.add(table);
    } else {
      findings.create(table, sql.says("if", "not", "exists"));
    }
    KnownTable known = schema.table(table);
    known.partitioned = sql.says("partition", "by");
    for (Sql definition : sql.inside(afterName).split(",")) {
      known.define(table, definition);
      TableHazards.lockReferenced(definition, findings);
    }
    if (sql.is(afterName, "partition", "of")) {
      String parent = sql.qualifiedName(afterName + 2);
      findings.lock(parent, Lock.ACCESS_EXCLUSIVE);
      new PartitionHazards(parent, findings)
          .add(table, sql.from(sql.afterQualifiedName(afterName + 2)));
    } else if (sql.says("as")) {
      new RowHazards(sql, findings).fill(table);
    }
  }

  private void lookAtView(String view) {
    if (sql.is(1, "or") && schema.relations.contains(view)) {
      findings.lock(view, Lock.ACCESS_EXCLUSIVE);
    }
    schema.relations.add(view);
    replace("view", view);
    if (sql.says("materialized")) {
      new RowHazards(sql, findings).fill(view);
    }
  }

  /** Clients never see a view or function gone that the same transaction makes again. */
  private void replace(String kind, String name) {
    if (!sql.is(1, "or")) {
      findings.created.add(name);
    }
    findings.hazards.removeIf(hazard -> hazard.message().equals(DropHazards.breaking(kind, name)));
  }
}
