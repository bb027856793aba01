package dev.lockstep.hazard;

import dev.lockstep.sql.Bounds;
import dev.lockstep.sql.Lock;
import dev.lockstep.sql.Name;

/** What the coming and going of a partition does to the others, and to its own rows. */
final class PartitionHazards {
  private final Name parent;
  private final Findings findings;
  private final KnownTable known;

  PartitionHazards(Name parent, Findings findings) {
    this.parent = parent;
    this.findings = findings;
    this.known = findings.schema.table(parent);
    known.partitioned = true;
  }

  void attach(Name partition, Bounds bounds) {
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
  void add(Name partition, Bounds bounds) {
    Name fallback = known.defaultPartition;
    if (bounds.isDefault()) {
      known.defaultPartition = findings.schema.resolve(partition);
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

  void detach(Name partition) {
    findings.lock(partition, Lock.ACCESS_EXCLUSIVE);
    if (known.defaultPartition != null) {
      findings.lock(known.defaultPartition, Lock.ACCESS_EXCLUSIVE);
    }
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
