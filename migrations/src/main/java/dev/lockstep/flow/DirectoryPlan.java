package dev.lockstep.flow;

import com.fasterxml.jackson.annotation.JsonUnwrapped;
import dev.lockstep.document.HazardReport;
import dev.lockstep.document.PlanReport;
import java.util.List;

/**
 * The plans of a directory's files, with all their hazards and warnings. Its lists grow as the
 * files are read.
 */
public record DirectoryPlan(
    String format, List<File> files, List<HazardReport> hazards, List<String> warnings) {
  public record File(String name, @JsonUnwrapped PlanReport plan) {}
}
