package dev.lockstep.worker;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(60)
class TurnstileTest {
  private static final Duration PATIENCE = Duration.ofMillis(20);

  private final AtomicLong now = new AtomicLong();
  private final Semaphore looks = new Semaphore(0);
  private final Turnstile turnstile =
      new Turnstile(
          2,
          PATIENCE,
          () -> {
            looks.release();
            return now.get();
          });
  private final Semaphore inside = new Semaphore(0);

  @AutoClose("shutdownNow")
  private final ExecutorService threads = Executors.newCachedThreadPool();

  @Test
  void aSlowTurnIsKeptWhileOthersMoveAndGivenAwayWhenNoneDoes() throws Exception {
    enterAndHang();
    inside.acquire();
    for (int i = 0; i < 10; i++) {
      now.addAndGet(PATIENCE.toNanos() / 2);
      assertThat(turnstile.pass(() -> "passed")).isEqualTo("passed");
    }
    enterAndHang();
    inside.acquire();
    looks.drainPermits();
    enterAndHang();
    looks.acquire(6);
    assertThat(inside.availablePermits()).isZero();
    now.addAndGet(PATIENCE.toNanos());
    inside.acquire();
  }

  private void enterAndHang() {
    var unused =
        threads.submit(
            () ->
                turnstile.pass(
                    () -> {
                      inside.release();
                      return new CountDownLatch(1).await(1, TimeUnit.HOURS);
                    }));
  }
}
