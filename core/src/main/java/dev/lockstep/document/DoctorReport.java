package dev.lockstep.document;

import dev.lockstep.schemas.Finding;
import dev.lockstep.schemas.Level;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The checks of every node. */
public record DoctorReport(long errors, long warnings, List<Node> nodes) {
  public record Node(String name, List<Check> checks) {}

  public record Check(
      String check, Level level, @Prose String message, @Prose @Nullable String fix) {}

  /** The findings are by node. */
  public static DoctorReport of(Map<String, List<Finding>> findings) {
    List<Level> levels =
        findings.values().stream().flatMap(List::stream).map(Finding::getLevel).toList();
    return new DoctorReport(
        Collections.frequency(levels, Level.ERROR),
        Collections.frequency(levels, Level.WARNING),
        findings.entrySet().stream()
            .map(
                node ->
                    new Node(
                        node.getKey(), node.getValue().stream().map(DoctorReport::check).toList()))
            .toList());
  }

  private static Check check(Finding finding) {
    return new Check(
        finding.getCheck(), finding.getLevel(), finding.getMessage(), finding.getFix());
  }
}
