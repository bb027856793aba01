package dev.lockstep.state;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.reason.Failures;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Debt;
import dev.lockstep.schemas.Failure;
import java.time.Duration;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class OutstandingTest {
  private static final Failure BUSY = Failures.of(Cause.BLOCKED, "a", "busy");

  @Test
  void onlyTheLastCallCanBeAnswered() {
    Outstanding out = Outstanding.NONE.sent(3).sent(4);
    assertThat(LongStream.of(Outstanding.UNSET, 3, 4).filter(out::isAnsweredBy))
        .containsExactly(4L);
    assertThat(
            Stream.of(
                Outstanding.NONE, out.withdrawn(), out.failed(BUSY, 0, Duration.ofSeconds(1))))
        .noneMatch(
            order ->
                order.isOut() || order.isAnsweredBy(4) || order.isAnsweredBy(Outstanding.UNSET));
  }

  @Test
  void pausesGrowUpToTheLongestAndAWithdrawalEndsThem() {
    List<Outstanding> tries =
        Stream.iterate(
                Outstanding.NONE, order -> order.sent(1).failed(BUSY, 1000, Duration.ofSeconds(30)))
            .skip(1)
            .limit(70)
            .toList();
    assertThat(tries.stream().map(Outstanding::dueAt).toList())
        .isSorted()
        .allMatch(due -> due > 1000)
        .endsWith(31_000L);
    assertThat(tries.get(0).dueAt()).isLessThan(tries.get(1).dueAt());
    assertThat(tries.get(2).withdrawn()).isEqualTo(new Outstanding(Outstanding.UNSET, 3, 0, BUSY));
  }

  @ParameterizedTest
  @ValueSource(longs = {Outstanding.UNSET, 7})
  void aDebtGivesBackWhatWasStoredInIt(long call) {
    Outstanding order = new Outstanding(call, 2, 99, BUSY);
    assertThat(Outstanding.of(order.in(new Debt(7L, 0L, false, 0, 0L, null)))).isEqualTo(order);
  }
}
