package dev.lockstep.script;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.connection.Db;
import dev.lockstep.connection.Replies;
import dev.lockstep.node.NodeDecider;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.CommitMode;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.VotedYes;
import dev.lockstep.session.Diagnosis;
import dev.lockstep.session.Fence;
import dev.lockstep.session.FirstWaits;
import dev.lockstep.session.NodeNames;
import dev.lockstep.session.Owners;
import dev.lockstep.session.RaisedError;
import dev.lockstep.session.Sessions;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Casts a vote, holds it in one of the two ways, and ends it. A node has at most one at a time. */
public final class Voting {
  /**
   * PREPARE and COMMIT can hang on an absent synchronous standby, whatever the server's timeouts
   * say.
   */
  private static final Duration REPLY = Duration.ofSeconds(10);

  /** The script used what cannot be prepared; the feature is off; no slot is left. */
  private static final Set<String> CANNOT_PREPARE = Set.of("0A000", "55000", "53200");

  private final NodeNames names;
  private final Sessions sessions;
  private final FirstWaits firstWaits = new FirstWaits();
  private @Nullable Db holder;
  private boolean leased;

  public Voting(NodeNames names, Sessions sessions) {
    this.names = names;
    this.sessions = sessions;
  }

  /** Does beforehand what would slow a first vote down. */
  public static void warm(Fence fence) throws SQLException {
    Footprint.warm(fence);
  }

  /** On success it keeps the connection until {@link #end}. */
  public VotedYes cast(ScriptRun run, Db db, Round round, int members) throws SQLException {
    CommitMode asked = run.options().getCommit();
    String why =
        asked == CommitMode.LEASED
            ? "asked for with --commit leased"
            : asked == CommitMode.AUTO && run.fence.serverless
                ? "the default without a server"
                : run.fence.facts.twoPhase() ? null : "max_prepared_transactions is 0";
    requireMode(run);
    int unpreparableAt = run.job.bystander() ? 0 : run.job.work().getPlan().getUnpreparableAt();
    if (why == null && asked == CommitMode.AUTO && unpreparableAt > 0) {
      // Trying first would run the script twice, and leave gaps in its sequences.
      why = "cannot PREPARE a transaction that has run line " + unpreparableAt;
    }
    run.watch.limitWaits(run.options().getLockTimeout());
    if (run.options().getGrowingWaits() && !run.options().getUrgent()) {
      firstWaits.begin(round);
      run.watch.shortenWaits(firstWaits);
    }
    Transaction.Applied applied = Transaction.apply(run, sessions, db, false);
    Footprint footprint = measure(run, db, applied);
    boolean drewAgain = (applied.again() || round.getNumber() > 1) && footprint.drawsFromSequence();
    List<String> reshaped = List.of();
    if (why == null) {
      try {
        reshaped = prepare(footprint, round);
      } catch (SQLException e) {
        if (db.inTransaction()) {
          // PREPARE was not reached: its failure would have ended the transaction.
          throw e;
        }
        why = whyNotPrepared(e, asked);
        // The text cannot always tell, and the failed attempt has rolled the script back.
        sessions.rewind(db);
        applied = Transaction.apply(run, sessions, db, false);
        footprint = measure(run, db, applied);
        drewAgain = footprint.drawsFromSequence();
      }
    }
    if (why != null) {
      reshaped = footprint.reshaped();
    }
    holder = db;
    leased = why != null;
    return VotedYes.newBuilder()
        .setRound(round)
        .setMembers(members)
        .setMode(leased ? CommitMode.LEASED : CommitMode.TWO_PHASE)
        .setWhy(why)
        .setBlocking(footprint.blocking())
        .setReshaped(Footprint.listed(applied.generalise(reshaped)))
        .setDrewAgain(drewAgain)
        .setTenants(applied.summary())
        .build();
  }

  static void requireMode(ScriptRun run) throws RaisedError {
    if (run.options().getCommit() == CommitMode.TWO_PHASE && !run.fence.facts.twoPhase()) {
      throw new RaisedError(
          Cause.SCRIPT,
          "55000",
          "prepared transactions are disabled",
          "Set max_prepared_transactions above 0, or use --commit auto.");
    }
  }

  private static Footprint measure(ScriptRun run, Db db, Transaction.Applied applied)
      throws SQLException {
    Footprint footprint = new Footprint(db, run.fence, applied.sample());
    run.watch.check();
    db.limitReplies(Duration.ofMillis(NodeDecider.silence(run.options())));
    return footprint;
  }

  /** Returns what the transaction has reshaped. */
  private List<String> prepare(Footprint footprint, Round round) throws SQLException {
    Replies replies = new Replies();
    List<String> reshaped =
        footprint.reshaped(List.of("PREPARE TRANSACTION " + Db.literal(names.gid(round))), replies);
    expect("PREPARE TRANSACTION", replies.tag(replies.count() - 1));
    return reshaped;
  }

  /** Throws unless a lease can take the place of a prepared transaction. */
  private static String whyNotPrepared(SQLException error, CommitMode asked) throws SQLException {
    if (!CANNOT_PREPARE.contains(requireNonNullElse(error.getSQLState(), ""))) {
      throw error;
    }
    if (asked == CommitMode.TWO_PHASE) {
      throw new RaisedError(
          Cause.SCRIPT,
          error.getSQLState(),
          Diagnosis.message(error),
          "With --commit auto this node would hold its vote by a lease instead.");
    }
    return Diagnosis.message(error);
  }

  public void renewLease() throws SQLException {
    if (holder != null && leased) {
      holder.limitReplies(REPLY);
      holder.execute("SELECT");
    }
  }

  /** Returns false if the transaction was no longer there. */
  public boolean end(String gid, boolean commit) throws SQLException {
    boolean open = holder != null && leased;
    Db db = holder == null ? sessions.acquire() : holder;
    holder = null;
    db.limitReplies(REPLY);
    boolean found = true;
    if (open && commit) {
      commit(db);
    } else if (!open) {
      found = endPrepared(db, gid, commit);
    }
    sessions.release(db);
    return found;
  }

  /** Commits the open transaction, and releases the connection. */
  public void commit(Db db) throws SQLException {
    db.limitReplies(REPLY);
    expect("COMMIT", sessions.releaseAfter(db, "COMMIT"));
  }

  private boolean endPrepared(Db db, String gid, boolean commit) throws SQLException {
    if (!commit) {
      // A rollback would otherwise keep its locks until a standby has confirmed it.
      db.execute("SET synchronous_commit = local");
    }
    String ending = (commit ? "COMMIT" : "ROLLBACK") + " PREPARED " + Db.literal(gid);
    try {
      sessions.releaseAfter(db, ending);
    } catch (SQLException e) {
      if ("42704".equals(e.getSQLState())) {
        return false;
      }
      if (!Owners.DENIED.equals(e.getSQLState())) {
        throw e;
      }
      // It belongs to the role that prepared it, and the login's default role has changed since.
      try {
        db.exists(
            "SELECT pg_catalog.set_config('role', owner, false) FROM pg_catalog.pg_prepared_xacts WHERE gid = ?",
            gid);
        sessions.releaseAfter(db, ending);
      } catch (SQLException denied) {
        sessions.discard(db);
        throw denied;
      }
    }
    return true;
  }

  /** In a failed transaction both statements succeed, with the tag ROLLBACK. */
  static void expect(String expected, String tag) {
    if (!tag.equals(expected)) {
      throw new Fence.Lost(expected + " answered " + tag);
    }
  }
}
