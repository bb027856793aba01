package dev.lockstep.state;

import static dev.lockstep.state.Facts.require;
import static java.util.Objects.requireNonNull;

import dev.lockstep.schemas.BackfillBegan;
import dev.lockstep.schemas.BackfillCounted;
import dev.lockstep.schemas.BackfillSteered;
import dev.lockstep.schemas.BackfillStopped;
import dev.lockstep.schemas.Part;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.SagaState;

/** Applies the facts about a backfill. */
record BackfillFacts(FleetRecords records) {
  void on(BackfillBegan fact) {
    records.requirePhase(fact.getSaga(), fact, Phase.STAGING, Phase.PREPARING);
    SagaState saga = records.change(fact.getSaga());
    require(new SagaView(saga).rehearsesBackfill(), fact);
    saga.setBackfillBegan(true);
    saga.getParts().forEach(part -> part.setStaged(false));
  }

  /** The time to retry for starts anew. */
  void on(BackfillSteered fact) {
    SagaState saga = records.change(fact.getSaga());
    require(saga.getOutline().getBackfill(), fact);
    saga.setPaused(fact.getPaused());
    saga.setSetback(null);
    saga.setGiveUpAt(0);
    saga.getParts().forEach(part -> part.setStopped(null));
  }

  void on(BackfillStopped fact) {
    records.requirePhase(fact.getSaga(), fact, Phase.STAGING);
    part(fact.getSaga(), fact.getNode()).setStopped(fact.getFailure());
  }

  void on(BackfillCounted fact) {
    part(fact.getSaga(), fact.getNode()).setRows(fact.getRows());
  }

  private Part part(long saga, String node) {
    return requireNonNull(Lists.find(records.change(saga).getParts(), Part::getNode, node));
  }
}
