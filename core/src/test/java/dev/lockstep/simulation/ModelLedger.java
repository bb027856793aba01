package dev.lockstep.simulation;

import dev.lockstep.input.Limits;
import dev.lockstep.log.KeptWorks;
import dev.lockstep.schemas.Adopt;
import dev.lockstep.schemas.Advanced;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.Consult;
import dev.lockstep.schemas.Consulted;
import dev.lockstep.schemas.LedgerRow;
import dev.lockstep.schemas.Recite;
import dev.lockstep.schemas.Recited;
import dev.lockstep.schemas.RecordedMigration;
import dev.lockstep.schemas.StrandedVote;
import dev.lockstep.schemas.Transcribe;
import java.nio.ByteBuffer;
import java.util.List;

/** The tasks that read or rewrite a modelled database's ledger, as the real worker does them. */
final class ModelLedger {
  private final World world;
  private final ModelDatabase db;

  ModelLedger(World world, ModelDatabase db) {
    this.world = world;
    this.db = db;
  }

  Announced survey(String worker) {
    LedgerRow last = db.ledger.isEmpty() ? null : db.ledger.get(db.ledger.size() - 1);
    boolean foreign =
        (!db.ledgerFleet.isEmpty() && !db.ledgerFleet.equals(world.fleetId))
            || (db.vote != null && !db.vote.fleetId().equals(world.fleetId));
    return Announced.newBuilder()
        .setSeen((long) world.outcomes.size())
        .setVersion(db.version())
        .setForeign(foreign ? "its ledger or vote is of a log that is gone" : null)
        .setServer(db.name.hashCode())
        .setPostgres(db.postgres)
        .setTwoPhase(db.twoPhase)
        .setLeftovers(List.copyOf(db.leftovers))
        .setLastSaga(last == null ? "" : last.getSaga())
        .setContents(last == null && db.newestTable > 0 ? List.of("table t") : List.of())
        .setSite(
            world.mutation == Mutation.ANY_ANNOUNCEMENT_TAKES_THE_SEAT
                ? world.database(db.node).site()
                : db.site())
        .setWorker(worker)
        .setLedgerFleet(db.ledgerFleet)
        .setLastUid(uid(last))
        .setRevision(
            db.recorded.values().stream().mapToLong(RecordedMigration::getRevision).max().orElse(0))
        .setNewestTable(db.newestTable)
        .setStranded(
            db.vote == null
                ? List.of()
                : List.of(new StrandedVote(db.vote.fleetId(), db.vote.round())))
        .setTrial(world.mutation == Mutation.AN_ANNOUNCEMENT_HIDES_THE_TRIAL ? null : db.trial.row)
        .build();
  }

  Recited recite(Recite order) {
    boolean forgets = world.mutation == Mutation.ADOPTION_FORGETS_THE_MIGRATIONS;
    if (order.getAfterKey() != null) {
      return new Recited(
          order.getCall(),
          List.of(),
          db.recorded.tailMap(order.getAfterKey(), false).values().stream()
              .limit(forgets ? 0 : Limits.LEDGER_PAGE)
              .toList(),
          false);
    }
    List<LedgerRow> rows =
        db.ledger.stream()
            .filter(row -> row.getVersion() >= order.getFromVersion())
            .map(
                row ->
                    forgets
                        ? new LedgerRow(row.getVersion(), row.getSaga(), 1L, null, false, null)
                        : withWork(row))
            .toList();
    // As if large scripts filled the page.
    int size = Math.min(rows.size(), order.getCall() % 2 == 0 ? 3 : Limits.LEDGER_PAGE);
    return new Recited(order.getCall(), rows.subList(0, size), List.of(), size < rows.size());
  }

  private LedgerRow withWork(LedgerRow row) {
    return !row.getKept()
        ? row
        : LedgerRow.newBuilder(row)
            .setWork(
                ByteBuffer.wrap(KeptWorks.encode(world.referee.works.get(uid(row))).orElseThrow()))
            .build();
  }

  Consulted consult(Consult order) {
    return new Consulted(
        order.getCall(),
        order.getVersion(),
        db.version(),
        uid(
            db.ledger.stream()
                .filter(row -> row.getVersion() == order.getVersion())
                .findFirst()
                .orElse(null)));
  }

  void transcribe(Transcribe order) {
    order.getMigrations().forEach(each -> db.recorded.put(each.getMigration().getKey(), each));
    db.ledgerFleet = world.fleetId;
  }

  Advanced adopt(Adopt order) {
    if (order.getKeep()) {
      db.recorded.replaceAll(
          (key, each) ->
              new RecordedMigration(each.getMigration(), each.getStatus(), each.getVersion(), 0L));
    } else {
      db.recorded.clear();
      db.ledger.clear();
      db.trial.row = null;
      db.ledger.add(new LedgerRow(order.getVersion(), "", 1L, null, false, null));
      db.awaitsAdoption = false;
    }
    db.ledgerFleet = world.fleetId;
    world.tell(
        () ->
            db.name
                + (order.getKeep() ? " keeps its ledger" : " gets a new ledger")
                + " at version "
                + order.getVersion());
    world.count("adoptions");
    return Advanced.newBuilder().setCall(order.getCall()).setVersion(0L).build();
  }

  private static String uid(LedgerRow row) {
    return row == null || row.getLabel() == null ? "" : row.getLabel().getUid();
  }
}
