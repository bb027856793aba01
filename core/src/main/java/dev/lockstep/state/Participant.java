package dev.lockstep.state;

import dev.lockstep.schemas.CommitMode;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Founders;
import dev.lockstep.schemas.Part;
import dev.lockstep.schemas.Progress;
import dev.lockstep.schemas.Rehearsed;
import dev.lockstep.schemas.TenantCensus;
import org.jspecify.annotations.Nullable;

/** One member's share of a saga, read-only. */
public final class Participant {
  private final Part part;

  Participant(Part part) {
    this.part = part;
  }

  public String node() {
    return part.getNode();
  }

  public Progress progress() {
    return part.getProgress();
  }

  public CommitMode mode() {
    return part.getMode();
  }

  /** Why its vote is not two-phase. */
  public @Nullable String why() {
    return part.getWhy();
  }

  /** It writes only its ledger row, as another node runs the plan on its server. */
  public boolean bystander() {
    return part.getBystander();
  }

  public boolean staged() {
    return part.getStaged();
  }

  /** It was sent a command, so an abort must clean it. */
  public boolean touched() {
    return part.getTouched();
  }

  public long stagedAt() {
    return part.getStagedAt();
  }

  public @Nullable Rehearsed rehearsal() {
    return part.getRehearsal();
  }

  /** Null until it has run a script in its tenants. */
  public @Nullable TenantCensus tenants() {
    return part.getTenants();
  }

  /** Null unless it has compared its tenants before their first script. */
  public @Nullable Founders founders() {
    return part.getFounders();
  }

  /** It is a canary, and was told to commit the trial. */
  public boolean tried() {
    return part.getTried();
  }

  /** False once its node has stopped being a member, or the saga goes on without it. */
  public boolean takesPart() {
    return progress() != Progress.LEFT && !hasFailed();
  }

  /** The script has failed on it. Its node stays a member until the others commit. */
  public boolean hasFailed() {
    return progress() == Progress.FAILED;
  }

  /** Whether it has been told to commit, and has not said that it did. */
  public boolean isUnconfirmed() {
    return progress() == Progress.COMMITTING || progress() == Progress.STUCK;
  }

  /** Why its backfill has stopped, if it has. */
  public @Nullable Failure stopped() {
    return part.getStopped();
  }

  /** Those that its backfill had changed when it last came to rest. */
  public @Nullable Long rows() {
    return part.getRows();
  }
}
