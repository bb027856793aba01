package dev.lockstep.serverless;

/** What a run does to its nodes. */
public enum Use {
  /** It looks at any databases, which need not be one fleet. */
  COMPARES,
  /** It shows the nodes, also those that do not answer. */
  LOOKS,
  /** It reads the history. It waits for nobody, and a server may be running. */
  READS,
  /** The same, and the nodes must be level. */
  CHECKS,
  /** It has the nodes to itself, and rolls back all that it does. */
  REHEARSES,
  /** It changes which nodes or tenants there are, once the nodes have caught up. */
  MANAGES,
  /** It runs scripts, once the nodes and their tenants have caught up. */
  CHANGES;

  boolean claims() {
    return compareTo(REHEARSES) >= 0;
  }

  boolean catchesUp() {
    return compareTo(MANAGES) >= 0;
  }

  boolean needsOneFleet() {
    return compareTo(READS) >= 0;
  }
}
