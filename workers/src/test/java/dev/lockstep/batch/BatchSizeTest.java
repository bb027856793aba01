package dev.lockstep.batch;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BatchSizeTest {
  /** All times are in microseconds. */
  @ParameterizedTest
  @CsvSource({
    "200, 5, 45000, 55000",
    "200, 0.01, 200, 500",
    "200, 20000, 40000, 61000",
    "900000, 100, 1800000, 2800000"
  })
  void aBatchComesToTakeItsTimeAndMostOfThatForItsRows(
      double fixed, double eachRow, double least, double most) {
    BatchSize size = new BatchSize(Duration.ofMillis(50), 20_000);
    for (int batch = 0; batch < 30; batch++) {
      size.took(size.next(), (long) (1000 * (fixed + eachRow * size.next())));
    }
    assertThat(fixed + eachRow * size.next()).isBetween(least, most);
  }

  @Test
  void oneSlowBatchMakesTheNextSmallerAndNoneLonger() {
    BatchSize size = new BatchSize(Duration.ofMillis(50), 20_000);
    size.took(1, 1_000_000);
    size.took(10_000, 5_000_000_000L);
    assertThat(size.next()).isEqualTo(100);
  }
}
