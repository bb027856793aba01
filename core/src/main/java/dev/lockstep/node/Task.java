package dev.lockstep.node;

import dev.lockstep.round.Ruling;
import dev.lockstep.schemas.Adopt;
import dev.lockstep.schemas.Advanced;
import dev.lockstep.schemas.CatchUp;
import dev.lockstep.schemas.ChangeTenant;
import dev.lockstep.schemas.Cleaned;
import dev.lockstep.schemas.Cleanup;
import dev.lockstep.schemas.Committed;
import dev.lockstep.schemas.Consult;
import dev.lockstep.schemas.Consulted;
import dev.lockstep.schemas.Doubt;
import dev.lockstep.schemas.Inspect;
import dev.lockstep.schemas.Inspected;
import dev.lockstep.schemas.Lane;
import dev.lockstep.schemas.Recite;
import dev.lockstep.schemas.Recited;
import dev.lockstep.schemas.Rehearsed;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.Settle;
import dev.lockstep.schemas.Staged;
import dev.lockstep.schemas.TakeBack;
import dev.lockstep.schemas.TakenBack;
import dev.lockstep.schemas.Tenancy;
import dev.lockstep.schemas.TenantChanged;
import dev.lockstep.schemas.Transcribe;
import dev.lockstep.schemas.VotedYes;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;
import org.apache.avro.specific.SpecificRecord;
import org.jspecify.annotations.Nullable;

/**
 * Slow work that the decider asks of its driver, with the type of its result. A failure that leaves
 * the node in a known state is a result. Any other is thrown, and ends the holding of the fence.
 */
public sealed interface Task<R> {

  /** Whether a worker that is stopping cuts it short. */
  default boolean mayTakeLong() {
    return false;
  }

  /** Whether it may cancel background work that stands in its way. */
  default boolean isUrgent() {
    return false;
  }

  /**
   * It needs no commit slot, can be run again from its beginning, and reports its result as it is.
   */
  sealed interface Background<R extends SpecificRecord> extends Task<R> {
    long saga();

    @Override
    default boolean mayTakeLong() {
      return true;
    }
  }

  /** The result of a task that has nothing to report. */
  enum Done {
    DONE
  }

  /**
   * An announcement's offset, or else the prepared transactions that must be settled before one.
   */
  record Found(OptionalLong offset, List<Round> votes) {}

  /**
   * Look at the node, without changing it, and append an announcement. The stranded votes are
   * announced and not settled.
   */
  record Announce(Set<Round> stranded) implements Task<Found> {}

  /** Create the ledger, or bring its layout up to date. */
  record OpenLedger(@Nullable Tenancy tenancy) implements Task<Done> {}

  /** Record in the ledger which migrations are applied. */
  record RecordingMarks(Transcribe order) implements Task<Done> {}

  /** Read a page of the ledger. */
  record ReadingLedger(Recite order) implements Task<Recited> {}

  /** Read one version of the ledger. */
  record Consulting(Consult order) implements Task<Consulted> {}

  /** End a stranded vote as an adoption has decided. */
  record Settling(Settle order) implements Task<Advanced> {}

  /** Rewrite the ledger. */
  record Adopting(Adopt order) implements Task<Advanced> {}

  /** Take a digest of the schema. */
  record Inspecting(Inspect order) implements Task<Inspected> {}

  /** Apply versions that the node lacks. */
  record CatchingUp(CatchUp order) implements Task<Advanced> {

    @Override
    public boolean mayTakeLong() {
      return true;
    }
  }

  /** Run the transaction, and hold it. */
  record Vote(Job job, Round round, int memberCount) implements Task<Result<VotedYes>> {

    @Override
    public boolean mayTakeLong() {
      return true;
    }

    @Override
    public boolean isUrgent() {
      return job.options().getUrgent();
    }
  }

  /** Run the transaction, measure it, and roll it back. */
  record Rehearse(Job job, Round round) implements Task<Result<Rehearsed>> {

    @Override
    public boolean mayTakeLong() {
      return true;
    }
  }

  /** Tend a vote that is being held. */
  record Tend(Job job, boolean renewLease) implements Task<Done> {}

  /** Append a withdrawal and read the round up to it. If that fails, the ruling is to wait. */
  record Withdraw(Round round, Doubt doubt) implements Task<Ruling> {}

  /** End a vote as its verdict says. The result is whether the transaction was still there. */
  record End(Round round, boolean commit) implements Task<Boolean> {}

  /** Run the plan again unless the ledger has it, and then the batches that are due. */
  record Ensure(Job job) implements Task<Result<Committed>> {

    @Override
    public boolean mayTakeLong() {
      return true;
    }

    @Override
    public boolean isUrgent() {
      return job.options().getUrgent();
    }
  }

  /** Wait for the node's standbys to replay its commit. */
  record AwaitStandbys(Job job, Committed committed) implements Task<Committed> {

    @Override
    public boolean mayTakeLong() {
      return true;
    }
  }

  /** Stage what cannot run in a transaction. */
  record Staging(Job job) implements Background<Staged> {

    @Override
    public boolean isUrgent() {
      return job.options().getUrgent() && !job.options().getDryRun();
    }

    @Override
    public long saga() {
      return job.saga();
    }
  }

  /** After the commit: drop the tombstones, and run the upkeep. */
  record Sweeping(Job job) implements Background<Cleaned> {

    @Override
    public boolean isUrgent() {
      return job.options().getUrgent();
    }

    @Override
    public long saga() {
      return job.saga();
    }
  }

  /** Add or remove a tenant. */
  record ChangingTenant(ChangeTenant order) implements Background<TenantChanged> {

    /** It is no saga's. */
    @Override
    public long saga() {
      return Long.MIN_VALUE;
    }
  }

  /** Rid the node of a withdrawn trial. The job is the undo script's. */
  record TakingBack(TakeBack order, @Nullable Job job) implements Background<TakenBack> {

    @Override
    public long saga() {
      return order.getSaga();
    }
  }

  /** Drop whatever a saga has left. */
  record Cleaning(Cleanup order) implements Background<Cleaned> {

    @Override
    public boolean isUrgent() {
      return order.getLane() == Lane.URGENT;
    }

    @Override
    public long saga() {
      return order.getSaga();
    }
  }
}
