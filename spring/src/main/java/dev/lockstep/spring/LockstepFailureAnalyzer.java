package dev.lockstep.spring;

import dev.lockstep.api.LockstepException;
import org.springframework.boot.diagnostics.AbstractFailureAnalyzer;
import org.springframework.boot.diagnostics.FailureAnalysis;

/** Shows why the application has not started, without a stack trace. */
final class LockstepFailureAnalyzer extends AbstractFailureAnalyzer<LockstepException> {
  @Override
  protected FailureAnalysis analyze(Throwable failure, LockstepException cause) {
    return new FailureAnalysis(
        "Lockstep: " + cause.getMessage(),
        "A flag that is named above is a property here, such as lockstep.out-of-order for --out-of-order, and lockstep.import-history for --import. To start without Lockstep, set lockstep.enabled=false.",
        cause);
  }
}
