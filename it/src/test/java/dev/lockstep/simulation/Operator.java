package dev.lockstep.simulation;

import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.NodeAction;
import dev.lockstep.schemas.NodeState;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.SagaState;
import dev.lockstep.schemas.Standing;
import java.util.Comparator;
import java.util.List;

/** Does what Lockstep's messages ask of a person, once the faults are over. */
final class Operator {
  private final World world;

  Operator(World world) {
    this.world = world;
  }

  void attend() {
    SagaState running = world.book().running();
    if (running != null && running.getPhase() == Phase.HELD) {
      world.approve(running.getOutline().getId().replaceFirst("~.*", ""));
    }
    for (NodeState node : world.book().fleet().getNodes()) {
      ModelDatabase db = world.database(node.getName());
      Failure failure = node.getJoin().getFailure();
      if (db.awaitsAdoption && (failure != null || node.getStanding() == Standing.DIVERGED)) {
        db.load(furthest());
        world.alter(db.node, NodeAction.ADD, true, false);
      } else if (node.getStanding() == Standing.DIVERGED) {
        world.alter(db.node, NodeAction.ADD, true, false);
      } else if (failure != null
          && (failure.getMessage().equals(World.LOST_SCRIPT) || node.getJoin().getAsIs())) {
        applyByHand(db);
        world.alter(db.node, NodeAction.ADD, true, true);
      } else if (failure != null
          && world.logWasRestored
          && world.book().fleet().getVersion() == 0) {
        // The members that it differs from are those that missed the lost log's first version.
        world.book().fleet().getNodes().stream()
            .filter(member -> member.getStanding() == Standing.MEMBER && member.getUp())
            .forEach(member -> applyByHand(world.database(member.getName())));
      }
    }
  }

  private void applyByHand(ModelDatabase db) {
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
