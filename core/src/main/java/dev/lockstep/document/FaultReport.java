package dev.lockstep.document;

import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_NULL;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.lockstep.schemas.Fault;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * The targets in which a script has failed for one cause, with the error of the first. A long list
 * is cut short, and the count is not.
 */
public record FaultReport(FailureReport error, int count, List<Target> targets) {
  public record Target(String node, @JsonInclude(NON_NULL) @Nullable String tenant) {}

  public static FaultReport of(Fault fault) {
    return new FaultReport(
        requireNonNull(FailureReport.of(fault.getFailure())),
        fault.getCount(),
        fault.getTargets().stream()
            .map(target -> new Target(target.getNode(), target.getTenant()))
            .toList());
  }

  public FaultReport reworded(UnaryOperator<FailureReport> change) {
    return new FaultReport(change.apply(error), count, targets);
  }
}
