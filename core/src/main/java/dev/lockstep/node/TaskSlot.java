package dev.lockstep.node;

import dev.lockstep.schemas.Lane;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The one task that a lane runs at a time. */
final class TaskSlot {
  final Lane lane;
  private final Driver driver;
  private @Nullable Assignment<?> running;

  TaskSlot(Lane lane, Driver driver) {
    this.lane = lane;
    this.driver = driver;
  }

  boolean isFree() {
    return running == null;
  }

  Optional<Assignment<?>> running() {
    return Optional.ofNullable(running);
  }

  <R> void start(Task<R> task, Consumer<R> then) {
    if (running != null) {
      throw new IllegalStateException("the lane " + lane + " is busy");
    }
    running =
        new Assignment<>(
            lane,
            task,
            result -> {
              running = null;
              then.accept(result);
            });
    driver.start(running);
  }

  void interrupt() {
    driver.interrupt(lane);
  }

  boolean runs(Predicate<Task<?>> which) {
    return running != null && which.test(running.task());
  }
}
