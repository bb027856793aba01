package dev.lockstep.node;

import dev.lockstep.schemas.Lane;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.function.Predicate;
import org.apache.avro.specific.SpecificRecord;
import org.jspecify.annotations.Nullable;

/** Staging, sweeps and cleanup, in order, beside whatever the vote lane does. */
final class BackgroundLane {
  /** What becomes of the running task when it has ended. */
  private enum Fate {
    REPORT,
    REPEAT,
    FORGET
  }

  final TaskSlot slot;
  private final NodeContext context;
  private final Deque<Task.Background<?>> queue = new ArrayDeque<>();
  private Task.@Nullable Background<?> current;
  private Fate fate = Fate.REPORT;

  /** It has made way for urgent work, and begins nothing until that is over. */
  private boolean yielding;

  BackgroundLane(Lane lane, NodeContext context) {
    this.slot = new TaskSlot(lane, context.driver);
    this.context = context;
  }

  boolean isIdle() {
    return slot.isFree() && queue.isEmpty();
  }

  /**
   * After a new announcement the saga asks again for what is outstanding, and one answer will do.
   */
  void add(Task.Background<?> task) {
    if (!(current != null && fate != Fate.FORGET && repeats(task, current))
        && queue.stream().noneMatch(queued -> repeats(task, queued))) {
      queue.add(task);
    }
  }

  /** Drops these tasks, also the one that runs. None of them reports. */
  void cancel(Predicate<Task.Background<?>> which) {
    queue.removeIf(which);
    if (current != null && fate != Fate.FORGET && which.test(current)) {
      fate = Fate.FORGET;
      slot.interrupt();
    }
  }

  /** Cuts the running task short, and runs it again later. */
  void evict() {
    if (fate == Fate.REPORT) {
      fate = Fate.REPEAT;
      yielding = true;
      slot.interrupt();
    }
  }

  void proceed(boolean urgentWorkIsOver) {
    yielding &= !urgentWorkIsOver;
    if (slot.isFree() && !yielding && !queue.isEmpty()) {
      start(queue.remove());
    }
  }

  private <R extends SpecificRecord> void start(Task.Background<R> task) {
    current = task;
    fate = Fate.REPORT;
    slot.start(
        task,
        result -> {
          current = null;
          if (fate == Fate.REPORT) {
            context.emit(result);
          } else if (fate == Fate.REPEAT) {
            queue.addFirst(task);
          }
        });
  }

  /** Cleanup is never a repeat: the one before may have looked too early. */
  private static boolean repeats(Task.Background<?> task, Task.Background<?> earlier) {
    return task.saga() == earlier.saga()
        && ((task instanceof Task.Sweeping && earlier instanceof Task.Sweeping)
            || (task instanceof Task.ChangingTenant && task.equals(earlier))
            || (task instanceof Task.Staging build
                && earlier instanceof Task.Staging before
                && build.job().version() == before.job().version()
                && build.job().isRehearsal() == before.job().isRehearsal()));
  }
}
