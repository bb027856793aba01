package dev.lockstep.worker;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

class PacingTest {
  private static final List<String> NODES = IntStream.range(0, 40).mapToObj(i -> "n" + i).toList();

  private final Pacing pacing = new Pacing(NODES::size);

  @AutoClose("shutdownNow")
  private final ExecutorService threads = Executors.newCachedThreadPool();

  @Test
  void noNodeGoesOnToItsVoteBeforeEveryOtherHasBegunToConnect() throws Exception {
    pacing.expect(NODES);
    Set<String> begun = ConcurrentHashMap.newKeySet();
    List<Future<Integer>> seen =
        threads.invokeAll(
            NODES.stream()
                .<Callable<Integer>>map(
                    node ->
                        () -> {
                          pacing.getReady(node, () -> begun.add(node));
                          return begun.size();
                        })
                .toList());
    for (Future<Integer> each : seen) {
      assertThat(each.get()).isEqualTo(NODES.size());
    }
  }

  @Test
  @Timeout(60)
  void nodesThatHangOrNeverComeDoNotKeepAnotherFromVoting() throws Exception {
    pacing.expect(NODES);
    CountDownLatch everyTurnIsTaken = new CountDownLatch(32);
    for (String node : NODES.subList(0, 32)) {
      var unused =
          threads.submit(
              () -> {
                pacing.getReady(
                    node,
                    () -> {
                      everyTurnIsTaken.countDown();
                      return new CountDownLatch(1).await(1, TimeUnit.HOURS);
                    });
                return null;
              });
    }
    everyTurnIsTaken.await();
    AtomicBoolean connected = new AtomicBoolean();
    pacing.getReady("n39", () -> connected.getAndSet(true));
    assertThat(connected).isTrue();
  }
}
