package dev.lockstep.node;

import dev.lockstep.schemas.Adopt;
import dev.lockstep.schemas.CatchUp;
import dev.lockstep.schemas.Cleanup;
import dev.lockstep.schemas.Consult;
import dev.lockstep.schemas.Doubt;
import dev.lockstep.schemas.Inspect;
import dev.lockstep.schemas.Recite;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.Settle;
import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.Transcribe;
import dev.lockstep.schemas.Work;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What the decider asks of its driver. */
public sealed interface Effect {
  /** Append to {@code outcomes}. */
  record Emit(Object event, long epoch) implements Effect {}

  /** Say in the worker's own log that it has been refused the seat, or has got it after all. */
  record Say(String news) implements Effect {}

  /** Cut the running task short. It still reports a result. */
  record Interrupt() implements Effect {}

  /** Slow work. One runs at a time, and its result goes to {@link NodeDecider#finished}. */
  sealed interface Task extends Effect {}

  /** One node's share of a saga. A bystander writes only its ledger row. */
  record Job(long saga, long version, Work work, boolean bystander) {
    public List<Statement> statements() {
      return bystander ? List.of() : work.getPlan().getStatements();
    }

    /** Empty for a saga of rules version 1. */
    public String uid() {
      return work.getLabel() == null ? "" : work.getLabel().getUid();
    }
  }

  /**
   * Look at the node, without changing it, and append an announcement. The stranded votes are
   * announced and not settled. Results in {@link Found}.
   */
  record Announce(Set<Round> stranded) implements Task {}

  /** Create the ledger, or bring its layout up to date. Results in itself. */
  record OpenLedger() implements Task {}

  /** Results in itself. */
  record WriteMigrations(Transcribe order) implements Task {}

  /** Results in {@code Recited}. */
  record ReadLedger(Recite order) implements Task {}

  /** Results in {@code Consulted}. */
  record ReadVersion(Consult order) implements Task {}

  /** Results in {@code Advanced}. */
  record EndStranded(Settle order) implements Task {}

  /** Results in {@code Staged}. */
  record Build(Job job) implements Task {}

  /** Results in {@code VotedYes} or {@code VotedNo}. */
  record Vote(Job job, Round round, int members) implements Task {}

  /** Tend a vote that is being held. Results in itself. */
  record Tend(Job job, boolean renewLease) implements Task {}

  /**
   * Append a withdrawal and read the round up to it. Results in a {@code Ruling}, which is to wait
   * if it failed.
   */
  record Withdraw(Round round, Doubt doubt) implements Task {}

  /** End a vote as its verdict says. Results in whether the transaction was still there. */
  record End(Round round, boolean commit) implements Task {}

  /**
   * Run the plan again unless the ledger has it. Results in {@code Committed} or {@code
   * RerunFailed}.
   */
  record Ensure(Job job) implements Task {}

  /**
   * Drop the saga's objects, and run the upkeep of {@code job} if there is one. Results in {@code
   * Cleaned}.
   */
  record Sweep(Cleanup cleanup, @Nullable Job job) implements Task {}

  /** Wait for the node's standbys to replay its commit. Results in {@code Committed}. */
  record Replicate(Job job, boolean rerun) implements Task {}

  /** Apply versions that the node lacks. Results in {@code Advanced}. */
  record Replay(CatchUp order) implements Task {}

  /** Rewrite the ledger. Results in {@code Advanced}. */
  record Enrol(Adopt order) implements Task {}

  /** Results in {@code Inspected}. */
  record Fingerprint(Inspect order) implements Task {}

  /**
   * An announcement's offset; or -1, and the prepared transactions that must be settled before one.
   */
  record Found(long offset, List<Round> votes) {}
}
