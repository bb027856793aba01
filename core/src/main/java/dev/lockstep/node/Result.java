package dev.lockstep.node;

import dev.lockstep.schemas.Failure;
import java.util.function.Consumer;

/** The end of a task that can fail and still leave the node in a known state. */
public sealed interface Result<T> {
  void match(Consumer<T> succeeded, Consumer<Failure> failed);

  record Succeeded<T>(T value) implements Result<T> {
    @Override
    public void match(Consumer<T> succeeded, Consumer<Failure> failed) {
      succeeded.accept(value);
    }
  }

  record Failed<T>(Failure failure) implements Result<T> {
    @Override
    public void match(Consumer<T> succeeded, Consumer<Failure> failed) {
      failed.accept(failure);
    }
  }
}
