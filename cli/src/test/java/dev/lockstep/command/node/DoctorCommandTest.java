package dev.lockstep.command.node;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.document.DoctorReport;
import dev.lockstep.schemas.Finding;
import dev.lockstep.schemas.Level;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class DoctorCommandTest {
  @Test
  void aThousandNodesTakeAFewLinesAndTheOddOneIsAmongThem() {
    Map<String, List<Finding>> findings = new LinkedHashMap<>();
    for (int i = 0; i < 1000; i++) {
      findings.put(
          "n" + i,
          List.of(
              i == 777
                  ? new Finding("ledger", Level.ERROR, "it cannot be read", "Grant that.")
                  : i % 2 == 0
                      ? new Finding("role", Level.OK, "fine", null)
                      : new Finding(
                          "role",
                          Level.WARNING,
                          "it lacks CREATE on shard_" + i,
                          "GRANT CREATE ON DATABASE shard_" + i)));
    }
    String text = DoctorCommand.describe(DoctorReport.of(findings));
    assertThat(text)
        .hasSizeLessThan(1000)
        .contains(
            "Node n777:", "and 495 more: all 1 checks pass", "shard_1\n", "1 error, 499 warnings");
  }
}
