package dev.lockstep.document;

import dev.lockstep.schemas.Treatment;
import java.util.List;

/** A script that has not run: its statements, its points of no return and its hazards. */
public record PlanReport(
    int steps,
    List<Entry> statements,
    List<PointOfNoReturn> pointsOfNoReturn,
    List<HazardReport> hazards,
    List<String> warnings) {
  /**
   * A statement. {@code stages} says what it does before the transaction, on a table that is big.
   */
  public record Entry(
      int step,
      int line,
      Treatment treatment,
      String sql,
      List<String> stages,
      List<PartReport.Lock> locks) {}

  public record PointOfNoReturn(int step, int afterLine, List<Integer> linesBeyond) {}
}
