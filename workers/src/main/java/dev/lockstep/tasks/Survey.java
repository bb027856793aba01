package dev.lockstep.tasks;

import dev.lockstep.catalog.Catalog;
import dev.lockstep.catalog.Sites;
import dev.lockstep.connection.Db;
import dev.lockstep.input.Problem;
import dev.lockstep.ledger.LedgerHistory;
import dev.lockstep.ledger.LedgerLayout;
import dev.lockstep.ledger.RunLedger;
import dev.lockstep.operation.Leftovers;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.StrandedVote;
import dev.lockstep.session.Fence;
import dev.lockstep.session.NodeNames;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What a worker finds on a node. It looks on the fence's own connection, and changes nothing. */
public final class Survey {
  private final NodeNames names;
  private final String worker;
  private final Fence fence;

  public Survey(NodeNames names, String worker, Fence fence) {
    this.names = names;
    this.worker = worker;
    this.fence = fence;
  }

  /** A predecessor's votes. They may lock anything, the ledger too, so they are settled first. */
  public List<Round> votes() throws SQLException {
    return gids(fence).stream()
        .flatMap(gid -> names.voteOf(gid).stream())
        .filter(vote -> vote.getFleetId().equals(names.fleetId()))
        .map(StrandedVote::getRound)
        .toList();
  }

  /** {@code seen} is the end of {@code outcomes}, read before this call. */
  public Announced announce(long seen) throws SQLException {
    Db db = fence.acting;
    if (!db.exists(LedgerLayout.IS_ALLOWED)) {
      throw new Problem(
          "permission denied: its role can neither create nor write the ledger lockstep.applied; see lockstep doctor");
    }
    LedgerHistory history = new LedgerHistory(names, db);
    Announced found = glance(history);
    return Announced.newBuilder(found)
        .setSeen(seen)
        .setLoaded(history.isOlderThanEveryTable())
        .setNewestTable(Catalog.newestTable(db))
        .setContents(history.own().isEmpty() ? Catalog.contents(db) : List.of())
        .setLeftovers(new Leftovers(names).sagas(db))
        .build();
  }

  /**
   * The ledger and the votes, without the slow look at the other objects. The role need only be
   * able to read.
   */
  public Announced glance(LedgerHistory history) throws SQLException {
    Db db = fence.acting;
    Optional<LedgerHistory.Last> own = history.own();
    long version = own.map(LedgerHistory.Last::version).orElse(0L);
    String ledgerFleet = history.fleetId();
    List<String> gids = gids(fence);
    Optional<RunLedger.Note> lastRun = history.lastRun();
    boolean abandoned = !fence.serverless && lastRun.filter(RunLedger.Note::unfinished).isPresent();
    String foreign = foreign(gids, ledgerFleet);
    return Announced.newBuilder()
        .setSeen(0)
        .setWorker(worker)
        .setSite(Sites.of(db))
        .setServer(fence.server())
        .setPostgres(fence.facts.version())
        .setTwoPhase(fence.facts.twoPhase() && !fence.serverless)
        .setRole(fence.facts.login())
        .setVersion(version)
        .setLastSaga(own.map(LedgerHistory.Last::saga).orElse(""))
        .setLastUid(own.map(LedgerHistory.Last::uid).orElse(""))
        .setInherited(
            history
                .other()
                .filter(other -> other.version() > version && other.fleetId().equals(ledgerFleet))
                .map(LedgerHistory.Last::version)
                .orElse(0L))
        .setLedgerFleet(ledgerFleet)
        .setForeign(
            abandoned
                    && (foreign != null
                        || !gids.isEmpty()
                        || new RunLedger(names.node()).lastJob(db).isPresent())
                ? "a run without a server was cut short here; stop this server, and run that command again"
                : foreign)
        .setServerless(lastRun.isPresent() && !abandoned)
        .setGap(history.gap())
        .setTrial(history.trialAfter(version).orElse(null))
        .setRevision(history.revision())
        .setStranded(gids.stream().flatMap(gid -> names.voteOf(gid).stream()).toList())
        .build();
  }

  static List<String> gids(Fence fence) throws SQLException {
    return fence.db.texts(
        "SELECT gid FROM pg_prepared_xacts WHERE database = current_database() AND starts_with(gid, ?) ORDER BY prepared",
        NodeNames.GID);
  }

  private @Nullable String foreign(List<String> gids, String ledgerFleet) {
    return gids.stream()
        .filter(
            gid ->
                names
                    .voteOf(gid)
                    .filter(vote -> vote.getFleetId().equals(names.fleetId()))
                    .isEmpty())
        .findFirst()
        .map(
            gid ->
                "it holds the prepared transaction '"
                    + gid
                    + "' of another fleet or node, or of a log that is gone")
        .orElse(
            ledgerFleet.isEmpty() || ledgerFleet.equals(names.fleetId())
                ? null
                : "its ledger belongs to another fleet, or to one whose log is gone");
  }
}
