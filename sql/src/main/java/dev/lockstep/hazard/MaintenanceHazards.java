package dev.lockstep.hazard;

import dev.lockstep.sql.Lock;
import dev.lockstep.sql.Maintenance;
import dev.lockstep.sql.Name;
import dev.lockstep.sql.ObjectKind;

/** The hazards of REINDEX, CLUSTER, REPACK and VACUUM. */
final class MaintenanceHazards {
  private final Findings findings;

  MaintenanceHazards(Findings findings) {
    this.findings = findings;
  }

  void look(Maintenance upkeep) {
    if (upkeep.concurrently()) {
      return;
    }
    if (upkeep.verb() == Maintenance.Verb.REINDEX) {
      lookAtReindex(upkeep);
    } else if (upkeep.rewrites() && upkeep.refusesTransaction()) {
      // It runs after the commit, so its locks are not the transaction's.
      findings.addAfterCommit(
          "it rewrites each table, and blocks all access to it meanwhile",
          advice(upkeep),
          upkeep.names());
    } else if (upkeep.rewrites()) {
      Name table = upkeep.names().get(0);
      findings.lock(table, Lock.ACCESS_EXCLUSIVE);
      findings.add(
          Hazard.Type.TABLE_REWRITE,
          "it rewrites " + table,
          advice(upkeep),
          table,
          Hazard.Work.REWRITE);
    }
  }

  private static Advice advice(Maintenance upkeep) {
    return switch (upkeep.verb()) {
      case VACUUM -> Advice.PLAIN_VACUUM;
      case REPACK -> Advice.CONCURRENT_REPACK;
      case ANALYZE, REINDEX, CLUSTER -> Advice.QUIET_TIME;
    };
  }

  private void lookAtReindex(Maintenance reindex) {
    if (reindex.refusesTransaction()) {
      findings.add(
          Hazard.Type.BLOCKING_INDEX,
          "REINDEX blocks writes, and most reads, while it runs",
          reindex.system() ? Advice.QUIET_TIME : Advice.CONCURRENT_REINDEX);
      return;
    }
    Name name = reindex.names().get(0);
    Name table =
        reindex.scope() == ObjectKind.TABLE
            ? name
            : findings
                .schema
                .index(name)
                .map(KnownSchema.Index::table)
                .orElse(DropHazards.tableOf(name));
    findings.lock(table, Lock.SHARE);
    findings.add(
        Hazard.Type.BLOCKING_INDEX,
        "REINDEX holds up most reads of " + table,
        Advice.CONCURRENT_REINDEX,
        table,
        Hazard.Work.SCAN,
        name);
  }
}
