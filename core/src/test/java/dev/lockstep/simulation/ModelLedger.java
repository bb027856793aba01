package dev.lockstep.simulation;

import dev.lockstep.input.Limits;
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
    return new Announced(
        (long) world.outcomes.size(),
        db.version(),
        foreign ? "its ledger or vote is of a log that is gone" : null,
        db.name.hashCode(),
        db.postgres,
        db.twoPhase,
        List.copyOf(db.leftovers),
        last == null ? "" : last.getSaga(),
        last == null && db.newestTable > 0 ? List.of("table t") : List.of(),
        0L,
        "",
        world.mutation == Mutation.ANY_ANNOUNCEMENT_TAKES_THE_SEAT
            ? world.database(db.node).site()
            : db.site(),
        worker,
        db.ledgerFleet,
        uid(last),
        0L,
        db.recorded.values().stream().mapToLong(RecordedMigration::getRevision).max().orElse(0),
        false,
        db.newestTable,
        db.vote == null ? List.of() : List.of(new StrandedVote(db.vote.fleetId(), db.vote.round())),
        world.mutation == Mutation.AN_ANNOUNCEMENT_HIDES_THE_TRIAL ? null : db.trial.row,
        false);
  }

  Recited recite(Recite order) {
    boolean forgets = world.mutation == Mutation.ADOPTION_FORGETS_THE_MIGRATIONS;
    return order.getAfterKey() == null
        ? new Recited(
            order.getCall(),
            db.ledger.stream()
                .filter(row -> row.getVersion() >= order.getFromVersion())
                .limit(Limits.LEDGER_PAGE)
                .map(
                    row -> forgets ? new LedgerRow(row.getVersion(), row.getSaga(), 1L, null) : row)
                .toList(),
            List.of())
        : new Recited(
            order.getCall(),
            List.of(),
            db.recorded.tailMap(order.getAfterKey(), false).values().stream()
                .limit(forgets ? 0 : Limits.LEDGER_PAGE)
                .toList());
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
      db.ledger.add(new LedgerRow(order.getVersion(), "", 1L, null));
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
    return new Advanced(order.getCall(), 0L, null, List.of(), -1L);
  }

  private static String uid(LedgerRow row) {
    return row == null || row.getLabel() == null ? "" : row.getLabel().getUid();
  }
}
