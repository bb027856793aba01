package dev.lockstep.log;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.round.Epochs;
import dev.lockstep.schemas.Cancelled;
import dev.lockstep.schemas.Command;
import dev.lockstep.schemas.Outcome;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MemoryLogTest {
  private final Log log = new MemoryLog("fleet", "id");

  @Test
  void aFollowerGetsEveryRecordOfSeveralWritersOnceAndInOrder() throws InterruptedException {
    BlockingQueue<Object> heard = new LinkedBlockingQueue<>();
    List<Object> followed = new ArrayList<>();
    Map<Long, Outcome> written = new ConcurrentSkipListMap<>();
    Log.Following following =
        log.follow(Outcome.class, 0, stored -> heard.add(stored.record()), heard::add);
    try (following) {
      Threads.each(
          LongStream.range(0, 500).boxed().toList(),
          i -> written.put(log.await(log.append(outcome(i))), outcome(i)));
      while (followed.size() < 500) {
        followed.add(requireNonNull(heard.poll(1, TimeUnit.MINUTES)));
      }
    }
    assertThat(followed).containsExactlyElementsOf(written.values());
  }

  @ParameterizedTest
  @CsvSource({"0, 3, 012", "1, 2, 1", "2, 99, 2", "3, 99, ''", "2, 1, ''"})
  void aRangeEndsBeforeItsEnd(long from, long end, String offsets) {
    var unused = log.appendAll(List.of(outcome(0), outcome(1), outcome(2)));
    StringBuilder read = new StringBuilder();
    log.read(Outcome.class, from, end, stored -> read.append(stored.offset()));
    assertThat(read).hasToString(offsets);
    assertThat(log.end(Command.class)).as("another type has offsets of its own").isZero();
  }

  private static Outcome outcome(long saga) {
    return new Outcome("a", new Cancelled(saga), Epochs.NONE, -1L);
  }

  @Test
  void aCursorSkipsNothingAtTheEndAndGivesCopies() {
    try (Log.Cursor<Outcome> cursor = log.cursor(Outcome.class, 0)) {
      assertThat(cursor.next()).isEmpty();
      log.await(log.append(outcome(1)));
      cursor.next().orElseThrow().record().setNode("changed");
    }
    assertThat(log.cursor(Outcome.class, 0).next().orElseThrow().record()).isEqualTo(outcome(1));
  }
}
