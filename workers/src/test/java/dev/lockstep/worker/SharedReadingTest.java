package dev.lockstep.worker;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.input.Problem;
import dev.lockstep.log.Threads;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Timeout(60)
class SharedReadingTest {
  private final AtomicInteger readings = new AtomicInteger();
  private final Semaphore answers = new Semaphore(0);
  private final SharedReading<String, String> shared =
      new SharedReading<>(
          key -> {
            int number = readings.incrementAndGet();
            answers.acquireUninterruptibly();
            if (key.equals("broken")) {
              throw new Problem("failure " + number);
            }
            return "answer " + number;
          });

  @ParameterizedTest
  @CsvSource({"sound, answer", "broken, failure"})
  void thoseThatAskDuringAReadingShareTheNextOne(String key, String result) throws Exception {
    FutureTask<String> first = ask(key, Thread.State.WAITING);
    List<FutureTask<String>> later =
        Stream.generate(() -> ask(key, Thread.State.BLOCKED)).limit(5).toList();
    answers.release(6);
    assertThat(first.get()).isEqualTo(result + " 1");
    for (FutureTask<String> each : later) {
      assertThat(each.get()).isEqualTo(result + " 2");
    }
  }

  private FutureTask<String> ask(String key, Thread.State until) {
    FutureTask<String> task =
        new FutureTask<>(
            () -> {
              try {
                return shared.get(key);
              } catch (Problem e) {
                return e.getMessage();
              }
            });
    Thread thread = Threads.daemon("asking", task);
    thread.start();
    while (thread.getState() != until) {
      Thread.onSpinWait();
    }
    return task;
  }
}
