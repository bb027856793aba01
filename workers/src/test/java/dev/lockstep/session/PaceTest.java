package dev.lockstep.session;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.junit.jupiter.api.Test;

class PaceTest {
  private long seconds;
  private final Pace pace = new Pace(() -> Duration.ofSeconds(seconds).toNanos());

  @Test
  void theTimeLeftDoesNotGrowWhileWorkStandsStillNorAfterIt() {
    assertThat(leftAt(0, 0)).isNull();
    assertThat(leftAt(1, 0.125)).isEqualTo(7);
    assertThat(leftAt(2, 0.25)).isEqualTo(6);
    assertThat(leftAt(5, 0.25)).isEqualTo(6);
    assertThat(leftAt(60, 0.25)).isNull();
    assertThat(leftAt(600, 0.25)).isNull();
    assertThat(leftAt(601, 0.375)).isEqualTo(5);
  }

  @Test
  void slowStepsAreNoStandstill() {
    leftAt(0, 0);
    assertThat(leftAt(30, 0.25)).isEqualTo(90);
    assertThat(leftAt(60, 0.5)).isEqualTo(60);
  }

  private Long leftAt(long time, double fraction) {
    seconds = time;
    return pace.report("building", fraction, null).getSecondsLeft();
  }
}
