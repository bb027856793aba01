package dev.lockstep.node;

import static java.util.Objects.requireNonNull;

import dev.lockstep.log.Cases;
import dev.lockstep.schemas.Lane;
import java.util.function.Consumer;

/** A task in a lane, with what the decider does about its result. */
public final class Assignment<R> {
  /** A result on its way back to the decider, which alone can open it. */
  public static final class Completion {
    final Runnable conclusion;

    private Completion(Runnable conclusion) {
      this.conclusion = conclusion;
    }
  }

  private final Lane lane;
  private final Task<R> task;
  private final Consumer<R> then;

  Assignment(Lane lane, Task<R> task, Consumer<R> then) {
    this.lane = lane;
    this.task = task;
    this.then = then;
  }

  public Lane lane() {
    return lane;
  }

  public Task<R> task() {
    return task;
  }

  /**
   * Does the work, on any thread, by the one method {@code on} that the handlers have for the task.
   */
  @SuppressWarnings("unchecked") // DispatchTest checks what each such method returns.
  public Completion perform(Object... handlers) throws Exception {
    R result = (R) requireNonNull(Cases.call(task, handlers));
    return new Completion(() -> then.accept(result));
  }
}
