package dev.lockstep.hazard;

import dev.lockstep.plan.Heads;
import dev.lockstep.plan.Sql;
import java.util.Optional;
import java.util.stream.Stream;

/** The hazards of REINDEX, REFRESH, CLUSTER, VACUUM and LOCK. */
final class MaintenanceHazards {
  private final Sql sql;
  private final Findings findings;

  MaintenanceHazards(Sql sql, Findings findings) {
    this.sql = sql;
    this.findings = findings;
  }

  void look() {
    int subject = sql.past(sql.is(1, "(") ? sql.inside(1).size() + 3 : 1, "verbose");
    if (sql.is(0, "lock")) {
      lookAtLock();
    } else if (sql.is(0, "refresh")) {
      lookAtRefresh();
    } else if (sql.is(0, "reindex") && !Heads.reindexesConcurrently(sql)) {
      lookAtReindex(sql.value(subject), sql.qualifiedName(subject + 1));
    } else if (sql.is(0, "cluster") && !Heads.isUpkeep(sql)) {
      String table = sql.qualifiedName(sql.says("on") ? sql.findOutside("on") + 1 : subject);
      findings.lock(table, Lock.ACCESS_EXCLUSIVE);
      findings.add(
          Hazard.Type.TABLE_REWRITE,
          "it rewrites " + table,
          Advice.QUIET_TIME,
          table,
          Hazard.Work.REWRITE);
    } else if (sql.is(0, "cluster")
        || (sql.is(0, "vacuum")
            && sql.find("full") > 0
            && !sql.isAny(sql.find("full") + 1, "false", "off", "0"))) {
      // It runs after the commit, so its locks are not the transaction's.
      findings.add(
          Hazard.Type.TABLE_REWRITE,
          "it rewrites each table, and blocks all access to it meanwhile",
          sql.is(0, "vacuum") ? Advice.PLAIN_VACUUM : Advice.QUIET_TIME);
    }
  }

  private void lookAtReindex(String kind, String name) {
    if (Heads.isUpkeep(sql)) {
      findings.add(
          Hazard.Type.BLOCKING_INDEX,
          "REINDEX blocks writes, and most reads, while it runs",
          kind.equals("system") ? Advice.QUIET_TIME : Advice.CONCURRENT_REINDEX);
      return;
    }
    KnownSchema.Index index = findings.schema.indexes.get(name);
    String table =
        kind.equals("table") ? name : index == null ? "the table of index " + name : index.table();
    findings.lock(table, Lock.SHARE);
    findings.add(
        Hazard.Type.BLOCKING_INDEX,
        "REINDEX holds up most reads of " + table,
        Advice.CONCURRENT_REINDEX,
        table,
        Hazard.Work.SCAN);
  }

  private void lookAtRefresh() {
    String view = sql.qualifiedName(sql.past(3, "concurrently"));
    if (sql.is(3, "concurrently") || !findings.isOld(view)) {
      findings.addIfLocked("it runs the query of " + view, view, Hazard.Work.MAY_SCAN);
    } else {
      findings.lock(view, Lock.ACCESS_EXCLUSIVE);
      findings.add(
          Hazard.Type.TABLE_REWRITE,
          "it rewrites " + view,
          Advice.CONCURRENT_REFRESH,
          view,
          Hazard.Work.REWRITE);
    }
  }

  private void lookAtLock() {
    int in = sql.findOutside("in");
    Optional<Lock> mode =
        in < 0
            ? Optional.of(Lock.ACCESS_EXCLUSIVE)
            : Stream.of(Lock.values())
                .filter(lock -> sql.is(in + 1, (lock.words() + " mode").split(" ", -1)))
                .findFirst();
    for (Sql table : sql.from(sql.past(1, "table")).split(",")) {
      mode.ifPresent(lock -> findings.lock(table.qualifiedName(table.past(0, "only")), lock));
    }
  }
}
