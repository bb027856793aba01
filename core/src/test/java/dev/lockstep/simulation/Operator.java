package dev.lockstep.simulation;

import dev.lockstep.schemas.ApproveWave;
import dev.lockstep.schemas.Cancel;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.NodeAction;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.SteerBackfill;
import dev.lockstep.state.NodeView;
import dev.lockstep.state.SagaView;
import java.util.Comparator;
import java.util.List;

/** Does what Lockstep's messages ask of a person, once the faults are over. */
final class Operator {
  private final World world;

  Operator(World world) {
    this.world = world;
  }

  void attend() {
    world.fleet().activeSagas().stream()
        .filter(SagaView::isPaused)
        .forEach(saga -> world.intents.add(new SteerBackfill(saga.id(), false)));
    world.fleet().activeSagas().stream()
        .filter(saga -> saga.phase() == Phase.HELD)
        .forEach(saga -> world.approve(saga.id().replaceFirst("~.*", "")));
    world.fleet().trial().filter(saga -> saga.phase() == Phase.TRIAL).ifPresent(this::endTrial);
    for (NodeView node : world.fleet().nodes()) {
      ModelDatabase db = world.database(node.name());
      Failure failure = node.join().getFailure();
      levelAfterTrial(node);
      if (db.awaitsAdoption && (failure != null || node.standing() == Standing.DIVERGED)) {
        db.load(furthest());
        world.alter(db.node, NodeAction.ADD, true, false);
      } else if (node.standing() == Standing.DIVERGED) {
        world.alter(db.node, NodeAction.ADD, true, false);
      } else if (failure != null
          && (failure.getMessage().equals(World.LOST_SCRIPT) || node.join().getAsIs())) {
        applyByHand(db);
        world.alter(db.node, NodeAction.ADD, true, true);
      } else if (failure != null
          && db.vote != null
          && failure.getMessage().contains("cannot be decided")
          && world.databases.size() - world.referee.membersOf(db.vote.round()).size() > 1) {
        // Its name tells the members only if its round lacked at most one node.
        db.vote = null;
        world.alter(db.node, NodeAction.ADD, true, false);
      } else if (failure != null && world.logWasRestored && world.fleet().version() == 0) {
        // The members that it differs from are those that missed the lost log's first version.
        world.fleet().nodes().stream()
            .filter(
                member ->
                    member.standing() == Standing.MEMBER
                        && member.up()
                        && world.database(member.name()).scripts.size() < furthest().scripts.size())
            .forEach(
                member -> {
                  world.setAside.add(member.name());
                  world.alter(member.name(), NodeAction.PAUSE, false, false);
                });
      } else if (node.standing() == Standing.PAUSED
          && world.fleet().version() > 0
          && world.setAside.remove(node.name())) {
        world.alter(node.name(), NodeAction.RESUME, false, false);
      }
    }
  }

  void endTrial(SagaView saga) {
    if (world.random.nextBoolean()) {
      List<String> words = List.of("40%", "100%", "t_1", "n1", "n2");
      String word = words.get(world.random.nextInt(words.size()));
      // A share may take in the first node, and adopting that would open its seat to its second
      // database.
      boolean spared =
          word.endsWith("%") && world.workers.stream().anyMatch(worker -> worker.db.forbidden);
      world.intents.add(new ApproveWave(saga.id(), List.of(spared ? "n1" : word)));
    } else if (world.random.nextBoolean()) {
      world.approve(saga.id());
    } else {
      world.intents.add(new Cancel(saga.id()));
    }
  }

  /** Takes back by hand what Lockstep has said that it could not. */
  void levelAfterTrial(NodeView node) {
    ModelTrial trial = world.database(node.name()).trial;
    if (trial.script != null
        && (trial.row == null
            || (node.standing() == Standing.DIVERGED
                && node.trialMarker() != null
                && node.trialMarker().getShown()))) {
      trial.script = null;
      world.count("trials taken back by hand");
    }
  }

  private void applyByHand(ModelDatabase db) {
    db.trial.script = null;
    List<String> all = furthest().scripts;
    db.scripts.addAll(List.copyOf(all.subList(db.scripts.size(), all.size())));
    db.everRestored = true;
    world.count("lost scripts applied by hand");
  }

  private ModelDatabase furthest() {
    return world.databases.stream()
        .filter(db -> !db.awaitsAdoption)
        .max(Comparator.comparing(db -> db.scripts.size()))
        .orElseThrow();
  }
}
