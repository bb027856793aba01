package dev.lockstep.simulation;

import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.NodeAction;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.Standing;
import dev.lockstep.state.NodeView;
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
        .filter(saga -> saga.phase() == Phase.HELD)
        .forEach(saga -> world.approve(saga.id().replaceFirst("~.*", "")));
    for (NodeView node : world.fleet().nodes()) {
      ModelDatabase db = world.database(node.name());
      Failure failure = node.join().getFailure();
      if (db.awaitsAdoption && (failure != null || node.standing() == Standing.DIVERGED)) {
        db.load(furthest());
        world.alter(db.node, NodeAction.ADD, true, false);
      } else if (node.standing() == Standing.DIVERGED) {
        world.alter(db.node, NodeAction.ADD, true, false);
      } else if (failure != null
          && (failure.getMessage().equals(World.LOST_SCRIPT) || node.join().getAsIs())) {
        applyByHand(db);
        world.alter(db.node, NodeAction.ADD, true, true);
      } else if (failure != null && world.logWasRestored && world.fleet().version() == 0) {
        // The members that it differs from are those that missed the lost log's first version.
        world.fleet().nodes().stream()
            .filter(member -> member.standing() == Standing.MEMBER && member.up())
            .forEach(member -> applyByHand(world.database(member.name())));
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
