package dev.lockstep.command.plan;
import dev.lockstep.document.HazardReport;
import com.fasterxml.jackson.annotation.JsonUnwrapped;
import java.util.List;
import dev.lockstep.document.PlanReport;

/** The plans of a directory's files, with all their hazards and warnings. Its lists grow as the files are read. */
record DirectoryPlan(String format, List<File> files, List<HazardReport> hazards, List<String> warnings) {
  record File(String name, @JsonUnwrapped PlanReport plan) {}
}
