package dev.lockstep.follow;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.document.FailureReport;
import dev.lockstep.document.FailureReportBuilder;
import dev.lockstep.document.PartReport;
import dev.lockstep.document.PartReportBuilder;
import dev.lockstep.document.SagaReportBuilder;
import dev.lockstep.schemas.Phase;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class SagaTextTest {
  @Test
  void aDryRunOnAThousandNodesTakesAFewLinesWithTheSlowestAndTheFailure() {
    FailureReport error =
        FailureReportBuilder.builder().node("n777").message("division by zero").line(1).build();
    List<PartReport> nodes =
        IntStream.range(0, 1000)
            .mapToObj(
                i ->
                    PartReportBuilder.builder()
                        .name("n" + i)
                        .state("clean")
                        .rehearsal(
                            new PartReport.Rehearsal(
                                i == 777 ? "failed" : "passed",
                                null,
                                i == 5 ? 900L : i % 7L,
                                List.of(new PartReport.Lock("t", "ACCESS EXCLUSIVE")),
                                List.of(),
                                List.of(),
                                i == 777 ? error : null))
                        .build())
            .toList();
    String text =
        SagaText.describe(
            SagaReportBuilder.builder()
                .id("x")
                .state(Phase.ABORTED)
                .dryRun(true)
                .nodes(nodes)
                .error(error)
                .summary("")
                .steps(List.of())
                .failed(List.of())
                .reshaped(List.of())
                .warnings(
                    IntStream.range(0, 300).mapToObj(i -> "node p" + i + " is paused").toList())
                .build());
    assertThat(text)
        .contains(
            "n777: failed",
            "999 nodes, of which the slowest is n5: passed, 900 ms",
            "280 more warnings");
    assertThat(text.lines()).hasSizeLessThan(30);
  }
}
