package dev.lockstep.postgres;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.node.NodeDecider;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.CommitMode;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.VotedYes;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Casts a vote, holds it in one of the two ways, and ends it. A node has at most one at a time. */
final class Voting {
  /**
   * PREPARE and COMMIT can hang on an absent synchronous standby, whatever the server's timeouts
   * say.
   */
  private static final Duration REPLY = Duration.ofSeconds(10);

  /** The script used what cannot be prepared; the feature is off; no slot is left. */
  private static final Set<String> CANNOT_PREPARE = Set.of("0A000", "55000", "53200");

  private final Identity identity;
  private final Sessions sessions;
  private @Nullable Db holder;
  private boolean leased;

  Voting(Identity identity, Sessions sessions) {
    this.identity = identity;
    this.sessions = sessions;
  }

  /** On success it keeps the connection until {@link #end}. */
  VotedYes cast(Run run, Db db, Round round, int members) throws SQLException {
    CommitMode asked = run.options().getCommit();
    String why =
        asked == CommitMode.LEASED
            ? "asked for with --commit leased"
            : run.fence.facts.twoPhase() ? null : "max_prepared_transactions is 0";
    requireMode(run);
    int unpreparableAt = run.job.bystander() ? 0 : run.job.work().getPlan().getUnpreparableAt();
    if (why == null && asked == CommitMode.AUTO && unpreparableAt > 0) {
      // Trying first would run the script twice, and leave gaps in its sequences.
      why = "cannot PREPARE a transaction that has run line " + unpreparableAt;
    }
    boolean again = round.getNumber() > 1;
    run.watch.limitWaits(run.options().getLockTimeout());
    Footprint footprint = apply(run, db);
    if (why == null) {
      why = prepare(db, round, asked);
      if (why != null) {
        // The text cannot always tell, and the failed attempt has rolled the script back.
        again = true;
        db.limitReplies(Duration.ZERO);
        db.execute("SELECT pg_catalog.pg_advisory_unlock_all(); DEALLOCATE ALL; DISCARD SEQUENCES");
        sessions.reclaim(db);
        footprint = apply(run, db);
      }
    }
    holder = db;
    leased = why != null;
    return new VotedYes(
        round,
        members,
        leased ? CommitMode.LEASED : CommitMode.TWO_PHASE,
        why,
        footprint.blocking(),
        footprint.reshaped(),
        again && footprint.drawsFromSequence(),
        false);
  }

  static void requireMode(Run run) throws Objected {
    if (run.options().getCommit() == CommitMode.TWO_PHASE && !run.fence.facts.twoPhase()) {
      throw new Objected(
          Cause.SCRIPT,
          "55000",
          "prepared transactions are disabled",
          "Set max_prepared_transactions above 0, or use --commit auto.");
    }
  }

  private static Footprint apply(Run run, Db db) throws SQLException {
    new Transaction(run, db).apply(false);
    Footprint footprint = Footprint.of(db, run.fence);
    run.watch.check();
    db.limitReplies(Duration.ofMillis(NodeDecider.silence(run.options())));
    return footprint;
  }

  /** Returns null if the transaction is prepared, or else why it cannot be. */
  private @Nullable String prepare(Db db, Round round, CommitMode asked) throws SQLException {
    try {
      expect(
          "PREPARE TRANSACTION", db.send("PREPARE TRANSACTION " + Db.literal(identity.gid(round))));
      return null;
    } catch (SQLException e) {
      if (!CANNOT_PREPARE.contains(requireNonNullElse(e.getSQLState(), ""))) {
        throw e;
      }
      if (asked == CommitMode.TWO_PHASE) {
        throw new Objected(
            Cause.SCRIPT,
            e.getSQLState(),
            Diagnosis.message(e),
            "With --commit auto this node would hold its vote by a lease instead.");
      }
      return Diagnosis.message(e);
    }
  }

  void renewLease() throws SQLException {
    if (holder != null && leased) {
      holder.execute("SELECT");
    }
  }

  /** Returns false if the transaction was no longer there. */
  boolean end(Round round, boolean commit) throws SQLException {
    boolean open = holder != null && leased;
    Db db = holder == null ? sessions.acquire() : holder;
    holder = null;
    db.limitReplies(REPLY);
    boolean found = true;
    if (open && commit) {
      commit(db);
    } else if (!open) {
      found = endPrepared(db, round, commit);
    }
    sessions.release(db);
    return found;
  }

  static void commit(Db db) throws SQLException {
    db.limitReplies(REPLY);
    expect("COMMIT", db.send("COMMIT"));
  }

  private boolean endPrepared(Db db, Round round, boolean commit) throws SQLException {
    if (!commit) {
      // A rollback would otherwise keep its locks until a standby has confirmed it.
      db.execute("SET synchronous_commit = local");
    }
    try {
      db.send((commit ? "COMMIT" : "ROLLBACK") + " PREPARED " + Db.literal(identity.gid(round)));
      return true;
    } catch (SQLException e) {
      if ("42704".equals(e.getSQLState())) {
        return false;
      }
      throw e;
    }
  }

  /** In a failed transaction both statements succeed, with the tag ROLLBACK. */
  private static void expect(String expected, String tag) {
    if (!tag.equals(expected)) {
      throw new Fence.Lost(expected + " answered " + tag);
    }
  }
}
