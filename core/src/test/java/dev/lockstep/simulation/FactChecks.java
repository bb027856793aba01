package dev.lockstep.simulation;

import dev.lockstep.schemas.AbortDecided;
import dev.lockstep.schemas.CommandSent;
import dev.lockstep.schemas.CommitDecided;
import dev.lockstep.schemas.LagNoted;
import dev.lockstep.schemas.NotSeated;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.Prepare;
import dev.lockstep.schemas.RoundDisturbed;
import dev.lockstep.schemas.RoundOpened;
import dev.lockstep.schemas.RoundReleased;
import dev.lockstep.schemas.SagaEnded;
import dev.lockstep.schemas.SagaHeld;
import dev.lockstep.schemas.SagaMadeUrgent;
import dev.lockstep.schemas.SagaPassed;
import dev.lockstep.schemas.SagaRecovered;
import dev.lockstep.schemas.SagaScheduled;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.StandingChanged;
import dev.lockstep.schemas.TrialBegan;
import dev.lockstep.schemas.TrialDecided;
import dev.lockstep.schemas.UpkeepCancelled;
import dev.lockstep.schemas.WaveFailed;
import dev.lockstep.scope.Waves;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.Participant;
import dev.lockstep.state.SagaView;
import java.util.function.Predicate;

/** Holds each of the saga's facts against what is true in the modelled world. */
final class FactChecks {
  private FactChecks() {}

  static void check(World world, FleetView fleet, Object fact) {
    Referee referee = world.referee;
    if (fact instanceof RoundOpened opened) {
      SagaView saga = fleet.saga(opened.getRound().getSaga());
      Referee.require(
          !saga.outline().getOptions().getHold()
              || world.approved.contains(saga.outline().getId().replaceFirst("~.*", "")),
          "a held saga never votes before its approval");
      Referee.require(world.now >= saga.outline().getAt(), "a scheduled saga never runs early");

    } else if (fact instanceof TrialDecided decided) {
      referee.verdict(fleet.saga(decided.getSaga()).round(), true);
    } else if (fact instanceof TrialBegan began) {
      world.count("trials begun");
      checkWave(world, fleet.saga(began.getSaga()));
    } else if (fact instanceof WaveFailed) {
      world.count("waves failed");
    } else if (fact instanceof LagNoted) {
      world.count("nodes left out");
    } else if (fact instanceof RoundReleased released) {
      referee.verdict(released.getRound(), false);
    } else if (fact instanceof CommandSent sent
        && sent.getCommand().getOrder() instanceof Prepare prepare) {
      referee.opened(prepare, sent.getCommand().getNodes());
    } else if (fact instanceof CommitDecided decided) {
      SagaView saga = fleet.saga(decided.getSaga());
      referee.verdict(saga.round(), true);
      Referee.require(
          !saga.hasCanaries() || world.approved.contains(saga.id()),
          "a trial never reaches the rest before its approval");
      Referee.require(
          saga.faults().count() <= saga.options().getLeaveOutFailed(),
          "a saga never leaves out more than it may");
      Referee.require(
          !saga.isBatched()
              || !saga.hasMember(
                  part -> !referee.hasRehearsed(saga.outline().getUid(), part.node())),
          "a batch never commits before every member has rehearsed");
      if (saga.outline().getPerTenant() && saga.faults().count() > 0) {
        world.count("sagas that left tenants out");
      }
      if (!saga.isUrgent() && saga.outline().getAt() == 0) {
        referee.committedInOrder(saga.number());
      }
    } else if (fact instanceof AbortDecided decided) {
      referee.aborted(fleet.saga(decided.getSaga()).outline().getUid());
    } else if (fact instanceof StandingChanged changed) {
      checkStanding(world, fleet, changed);
    } else if (fact instanceof SagaEnded ended) {
      checkEnd(world, fleet.saga(ended.getSaga()));
    } else if (fact instanceof RoundDisturbed) {
      world.count("rounds disturbed");
    } else if (fact instanceof SagaPassed) {
      world.count("sagas passed");
    } else if (fact instanceof SagaMadeUrgent) {
      world.count("migrations made urgent");
    } else if (fact instanceof UpkeepCancelled) {
      world.count("upkeep cancelled");
    } else if (fact instanceof SagaHeld) {
      world.count("sagas held");
    } else if (fact instanceof SagaScheduled) {
      world.count("sagas scheduled");
    } else if (fact instanceof SagaRecovered) {
      world.count("sagas recovered");
    } else if (fact instanceof CommandSent sent
        && sent.getCommand().getOrder() instanceof NotSeated) {
      world.count("seats refused");
    }
  }

  private static void checkWave(World world, SagaView saga) {
    if (saga.wave().getNumber() > 1) {
      world.count(saga.triesByTenant() ? "later waves of tenants" : "later waves of nodes");
    }
    for (Participant part : saga.parts()) {
      ModelDatabase db = world.database(part.node());
      Referee.require(
          !part.takesPart()
              || !part.tried()
              || !Waves.reaches(saga.wave(), part.node())
              || db.everRestored
              || world.logWasRestored
              || (db.trial.has(saga.outline().getUid())
                  && (!saga.triesByTenant() || db.tenants.wave == saga.wave().getNumber())),
          "a wave never commits on only some of its targets");
    }
  }

  private static void checkStanding(World world, FleetView fleet, StandingChanged changed) {
    ModelDatabase db = world.database(changed.getNode());
    Referee.require(
        changed.getStanding() != Standing.DIVERGED
            || world.logWasRestored
            || db.newestTable > 0
            || fleet.node(changed.getNode()).trialMarker() != null,
        "a healthy node is never taken for diverged");
    if (changed.getStanding() == Standing.MEMBER && fleet.version() > 0) {
      Referee.require(
          db.everRestored || world.logWasRestored || db.version() >= fleet.confirmed(),
          "a node is admitted with every version");
      world.count("nodes admitted");
    }
  }

  /** A log that was copied during a saga cannot know how that ended, until it has recovered it. */
  private static void checkEnd(World world, SagaView saga) {
    boolean committed = saga.phase() == Phase.COMMITTED;
    String uid = saga.outline().getUid();
    Predicate<ModelDatabase> has =
        db ->
            db.ledger.stream()
                .anyMatch(row -> row.getLabel() != null && row.getLabel().getUid().equals(uid));
    Referee.require(
        committed
            ? saga.parts().stream()
                .filter(Participant::takesPart)
                .map(part -> world.database(part.node()))
                .allMatch(db -> db.everRestored || has.test(db))
            : world.logWasRestored || world.databases.stream().noneMatch(has),
        "a saga ends on all members or none");
    Referee.require(
        world.logWasRestored
            || saga.parts().stream()
                .filter(part -> part.takesPart() && world.fleet().nodeOf(part).isMember())
                .map(part -> world.database(part.node()))
                .noneMatch(db -> db.trial.has(uid) && !db.everRestored),
        "a member never has the trial of a saga that has ended");
    saga.parts().stream()
        .filter(part -> committed && part.takesPart())
        .map(part -> world.database(part.node()))
        .filter(db -> !db.everRestored)
        .forEach(db -> db.tenants.requireNoneAwaits(saga.version()));
    if (committed && saga.hasCanaries()) {
      world.count("trials approved");
    }
    if (committed && saga.undoesMigration()) {
      world.count("migrations undone");
    }
    world.count(committed ? "sagas committed" : "sagas aborted");
    if (committed && saga.outline().getMigrating() != null) {
      world.count("migrations committed");
    }
  }
}
