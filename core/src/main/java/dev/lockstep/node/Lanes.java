package dev.lockstep.node;

import dev.lockstep.plan.Plans;
import dev.lockstep.schemas.Lane;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;

/**
 * A node's lanes. Urgent sagas have a background lane of their own, so that they do not queue
 * behind an hour's build. So have requests about tenants.
 */
final class Lanes {
  final VoteLane vote;
  private final BackgroundLane plain;
  private final BackgroundLane urgent;
  private final BackgroundLane tenants;

  Lanes(NodeContext context) {
    plain = new BackgroundLane(Lane.BACKGROUND, context);
    urgent = new BackgroundLane(Lane.URGENT, context);
    tenants = new BackgroundLane(Lane.TENANT, context);
    vote =
        new VoteLane(
            context,
            job -> {
              if (Plans.hasWorkAfterCommit(job.work()) && !context.stopping) {
                add(job.backgroundLane(), new Task.Sweeping(job));
              }
            });
  }

  boolean isBackgroundIdle() {
    return plain.isIdle() && urgent.isIdle() && tenants.isIdle();
  }

  void add(Lane lane, Task.Background<?> task) {
    background(lane).add(task);
  }

  void cancelBackground(Predicate<Task.Background<?>> which) {
    plain.cancel(which);
    urgent.cancel(which);
    tenants.cancel(which);
  }

  void proceedInBackground() {
    urgent.proceed(vote.isIdle());
    plain.proceed(vote.isIdle() && urgent.isIdle());
    tenants.proceed(vote.isIdle() && urgent.isIdle());
  }

  List<NodeDecider.Conflict> possibleConflicts() {
    List<NodeDecider.Conflict> conflicts = new ArrayList<>();
    List<TaskSlot> slots = List.of(vote.slot, urgent.slot, plain.slot, tenants.slot);
    for (int i = 0; i < slots.size(); i++) {
      for (TaskSlot behind : slots.subList(i + 1, slots.size())) {
        if (slots.get(i).runs(Task::isUrgent) && !behind.isFree()) {
          conflicts.add(
              new NodeDecider.Conflict(
                  slots.get(i).running().orElseThrow(), behind.running().orElseThrow()));
        }
      }
    }
    return conflicts;
  }

  /** Either task may have ended since the conflict was seen. */
  void resolve(NodeDecider.Conflict conflict) {
    if (possibleConflicts().contains(conflict)) {
      background(conflict.background().lane()).evict();
    }
  }

  private BackgroundLane background(Lane lane) {
    return switch (lane) {
      case BACKGROUND -> plain;
      case URGENT -> urgent;
      case TENANT -> tenants;
      case VOTE -> throw new IllegalArgumentException("the vote lane has no queue");
    };
  }
}
