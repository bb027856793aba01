package dev.lockstep.simulation;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.input.Texts;
import dev.lockstep.membership.Seats;
import dev.lockstep.reason.Failures;
import dev.lockstep.schemas.AbortDecided;
import dev.lockstep.schemas.DiscoveryNoted;
import dev.lockstep.schemas.FaultsNoted;
import dev.lockstep.schemas.JoinNoted;
import dev.lockstep.schemas.NodeLost;
import dev.lockstep.schemas.NodeMoved;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.Refusal;
import dev.lockstep.schemas.RequestRepeated;
import dev.lockstep.schemas.RoundOpened;
import dev.lockstep.schemas.SagaEnded;
import dev.lockstep.schemas.SagaHeld;
import dev.lockstep.schemas.SagaPassed;
import dev.lockstep.schemas.SagaRecovered;
import dev.lockstep.schemas.SetbackSuffered;
import dev.lockstep.schemas.StandingChanged;
import dev.lockstep.schemas.TraceNoted;
import dev.lockstep.schemas.TrialBegan;
import dev.lockstep.schemas.WarningRaised;
import dev.lockstep.schemas.WaveFailed;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.Outstanding;

/** The line that a scenario shows for one of the saga's facts. */
final class Telling {
  private Telling() {}

  /** Null for a fact that is only bookkeeping. */
  static String of(FleetView fleet, Object fact) {
    if (fact instanceof RoundOpened f) {
      return id(fleet, f.getRound().getSaga()) + " opens round " + f.getRound().getNumber();
    }
    if (fact instanceof SetbackSuffered f && fleet.saga(f.getSaga()).error() == null) {
      return id(fleet, f.getSaga()) + " is set back: " + Failures.describe(f.getFailure());
    }
    if (fact instanceof SagaPassed f) {
      return id(fleet, f.getSaga()) + " is passed by " + id(fleet, f.getBy());
    }
    if (fact instanceof WaveFailed f) {
      return id(fleet, f.getSaga()) + " gives its wave up: " + Failures.describe(f.getError());
    }
    if (fact instanceof FaultsNoted f) {
      return id(fleet, f.getSaga())
          + " goes past "
          + f.getFaults().stream()
              .flatMap(fault -> fault.getTargets().stream())
              .map(target -> requireNonNullElse(target.getTenant(), target.getNode()))
              .toList();
    }
    if (fact instanceof DiscoveryNoted f) {
      return "discover: " + (f.getProblem().isEmpty() ? "in effect" : f.getProblem());
    }
    if (fact instanceof TrialBegan f) {
      return id(fleet, f.getSaga()) + " is on trial";
    }
    if (fact instanceof TraceNoted f && f.getTrace() == null) {
      return "node " + f.getNode() + " is level again";
    }
    if (fact instanceof SagaHeld f) {
      return id(fleet, f.getSaga()) + " is held";
    }
    if (fact instanceof AbortDecided f) {
      return id(fleet, f.getSaga()) + " aborts: " + Failures.describe(f.getError());
    }
    if (fact instanceof SagaEnded f && f.getPhase() == Phase.COMMITTED) {
      return id(fleet, f.getSaga())
          + " is committed as version "
          + fleet.saga(f.getSaga()).version();
    }
    if (fact instanceof WarningRaised f) {
      return id(fleet, f.getSaga()) + " warns: " + f.getWarning();
    }
    if (fact instanceof RequestRepeated f && !f.getIgnored().isEmpty()) {
      return id(fleet, f.getSaga()) + " is repeated, ignoring " + f.getIgnored();
    }
    if (fact instanceof SagaRecovered f && f.getVersion() > 0) {
      return "saga " + f.getOutline().getId() + " is recovered as version " + f.getVersion();
    }
    return fact instanceof Refusal f ? "refused: " + f.getMessage() : ofNode(fact);
  }

  private static String ofNode(Object fact) {
    if (fact instanceof StandingChanged f) {
      return "node "
          + f.getNode()
          + " is "
          + Texts.word(f.getStanding())
          + (f.getReason() == null ? "" : ": " + f.getReason());
    }
    if (fact instanceof NodeLost f) {
      return "node " + f.getNode() + " is down";
    }
    if (fact instanceof NodeMoved f) {
      return "node " + f.getNode() + " " + Seats.describe(f);
    }
    if (fact instanceof JoinNoted f
        && f.getJoin().getAttempts() == 1
        && !Outstanding.of(f.getJoin()).isOut()
        && f.getJoin().getDueAt() > 0) {
      return "node " + f.getNode() + " cannot join: " + f.getJoin().getFailure().getMessage();
    }
    return null;
  }

  private static String id(FleetView fleet, long saga) {
    return "saga " + fleet.saga(saga).outline().getId();
  }
}
