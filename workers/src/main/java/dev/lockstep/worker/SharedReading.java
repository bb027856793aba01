package dev.lockstep.worker;

import dev.lockstep.log.Threads;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A question to the log that many nodes ask at about the same time. Each gets the answer, or the
 * failure, of a reading that began after it asked. Those that wait meanwhile share the next one.
 */
final class SharedReading<K, T> {
  private record Reading<K, T>(K key, long number, FutureTask<T> answer) {}

  private final Function<K, T> reader;
  private volatile long begun;
  private @Nullable Reading<K, T> last;

  SharedReading(Function<K, T> reader) {
    this.reader = reader;
  }

  T get(K key) throws InterruptedException {
    try {
      return after(begun, key).answer().get();
    } catch (ExecutionException e) {
      throw Threads.unchecked(e.getCause());
    }
  }

  @SuppressWarnings("NonAtomicVolatileUpdate")
  private synchronized Reading<K, T> after(long earlier, K key) {
    if (last == null || last.number() <= earlier || !last.key().equals(key)) {
      last = new Reading<>(key, ++begun, new FutureTask<>(() -> reader.apply(key)));
      last.answer().run();
    }
    return last;
  }
}
