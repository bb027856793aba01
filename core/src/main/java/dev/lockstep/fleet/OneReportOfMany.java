package dev.lockstep.fleet;

import dev.lockstep.saga.CompensatingPhase;
import dev.lockstep.schemas.Cleaned;
import dev.lockstep.schemas.Committed;
import dev.lockstep.schemas.DebtPaid;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.PartsMoved;
import dev.lockstep.schemas.Progress;
import dev.lockstep.schemas.Released;
import dev.lockstep.schemas.Staged;
import dev.lockstep.schemas.StagingNoted;
import dev.lockstep.schemas.VoteCounted;
import dev.lockstep.schemas.VotedNo;
import dev.lockstep.schemas.VotedYes;
import dev.lockstep.state.Decision;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.Participant;
import dev.lockstep.state.SagaView;
import java.util.List;

/**
 * A member's report while its saga still awaits the same from another. It makes nothing possible.
 * Finding that out by a look at every node would make a saga's cost grow with the square of their
 * number.
 */
final class OneReportOfMany {
  private final Decision decision;
  private final FleetView fleet;

  OneReportOfMany(Decision decision) {
    this.decision = decision;
    this.fleet = decision.fleet;
  }

  /**
   * Call it once the outcome is routed. Returns whether the decision is complete. In any doubt it
   * is not.
   */
  boolean settles(Outcome outcome) {
    long alarm = fleet.alarm();
    if ((alarm != 0 && decision.now >= alarm)
        || fleet.activeSagas().stream().anyMatch(SagaView::upkeepCancelled)
        || !changesNothingElse(outcome)) {
      return false;
    }
    // Whatever waited for that time still does.
    return alarm == 0 || !decision.isDue(alarm);
  }

  private boolean changesNothingElse(Outcome outcome) {
    List<Object> facts = decision.facts();
    Object event = outcome.getEvent();
    if (facts.isEmpty()) {
      return !fleet.activeSagas().isEmpty()
          && (event instanceof VotedYes || event instanceof VotedNo || event instanceof Released);
    }
    Object first = facts.get(0);
    if (first instanceof PartsMoved moved) {
      SagaView saga = fleet.saga(moved.getSaga());
      return event instanceof Staged
          ? facts.size() == 2
              && facts.get(1) instanceof StagingNoted
              && hasMemberThatIs(saga, Progress.STAGING)
          : facts.size() == 1 && awaitsAnother(saga, outcome);
    }
    return facts.size() == 1
        && (first instanceof VoteCounted
            || (first instanceof DebtPaid paid
                && fleet.activeSagas().size() == 1
                && fleet
                    .active(paid.getSaga())
                    .filter(
                        saga -> new CompensatingPhase(decision, saga).noteOneOfMany(paid.getNode()))
                    .isPresent()));
  }

  private boolean awaitsAnother(SagaView saga, Outcome outcome) {
    Object event = outcome.getEvent();
    if (event instanceof Released) {
      // A setback that names this member would name another next.
      Failure setback = saga.setback();
      return !saga.wasTried()
          && (setback == null
              || decision.now < saga.retryAt()
              || !outcome.getNode().equals(setback.getNode()))
          && saga.hasMember(
              part -> part.progress() == Progress.RELEASING && fleet.nodeOf(part).up());
    }
    return event instanceof Committed
        ? saga.hasMember(Participant::isUnconfirmed)
        : event instanceof Cleaned && hasMemberThatIs(saga, Progress.SWEEPING);
  }

  private static boolean hasMemberThatIs(SagaView saga, Progress progress) {
    return saga.hasMember(part -> part.progress() == progress);
  }
}
