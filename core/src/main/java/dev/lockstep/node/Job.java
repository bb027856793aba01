package dev.lockstep.node;

import dev.lockstep.schemas.Lane;
import dev.lockstep.schemas.Options;
import dev.lockstep.schemas.Overlap;
import dev.lockstep.schemas.Purpose;
import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.Work;
import java.util.List;

/** One node's share of a saga. A bystander writes only its ledger row. */
public record Job(long saga, long version, Work work, boolean bystander, Overlap overlap) {
  /** The base of new tenants runs on no node. */
  public Job {
    bystander |= work.getOptions().getTenantBase();
  }

  /** For a saga that has the nodes to itself. */
  public static Overlap noOverlap() {
    return new Overlap(false, 0L, 0L);
  }

  public List<Statement> statements() {
    return bystander ? List.of() : work.getPlan().getStatements();
  }

  public Options options() {
    return work.getOptions();
  }

  /** Empty for a saga of rules version 1. */
  public String uid() {
    return work.getLabel() == null ? "" : work.getLabel().getUid();
  }

  public Purpose purpose() {
    return work.getPurpose();
  }

  /** Where its work outside the transaction runs. */
  Lane backgroundLane() {
    return options().getUrgent() ? Lane.URGENT : Lane.BACKGROUND;
  }
}
