package dev.lockstep.hazard;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.plan.Sql;

/** What the coming and going of a partition does to the others, and to its own rows. */
final class PartitionHazards {
  private final String parent;
  private final Findings findings;
  private final KnownTable known;

  PartitionHazards(String parent, Findings findings) {
    this.parent = parent;
    this.findings = findings;
    this.known = findings.schema.table(parent);
    known.partitioned = true;
  }

  void attach(String partition, Sql bounds) {
    findings.lock(partition, Lock.ACCESS_EXCLUSIVE);
    if (!findings.schema.table(partition).hasCheckOn(bounds)) {
      findings.add(
          Hazard.Type.SCAN_UNDER_LOCK,
          "attaching scans " + partition + " unless a valid CHECK proves the bounds",
          Advice.PROVE_BOUNDS,
          partition,
          Hazard.Work.MAY_SCAN);
    }
    add(partition, bounds);
  }

  /** No row of the default partition may belong to the new one. */
  void add(String partition, Sql bounds) {
    String fallback = known.defaultPartition;
    if (!bounds.says("for", "values")) {
      known.defaultPartition = partition;
    } else if (fallback != null) {
      findings.lock(fallback, Lock.ACCESS_EXCLUSIVE);
      if (!findings.schema.table(fallback).hasCheckOn(bounds)) {
        findings.add(
            Hazard.Type.SCAN_UNDER_LOCK,
            "a new partition scans the default partition " + fallback,
            Advice.PROVE_DEFAULT,
            fallback,
            Hazard.Work.MAY_SCAN);
      }
    }
  }

  void detach(String partition) {
    findings.lock(partition, Lock.ACCESS_EXCLUSIVE);
    findings.lock(requireNonNullElse(known.defaultPartition, ""), Lock.ACCESS_EXCLUSIVE);
    findings.schema.detach(partition);
    findings.add(
        Hazard.Type.BLOCKING_DROP,
        "detaching waits for every query on "
            + parent
            + ", and blocks all access to it until the commit",
        Advice.ALONE,
        parent,
        Hazard.Work.NONE);
  }
}
