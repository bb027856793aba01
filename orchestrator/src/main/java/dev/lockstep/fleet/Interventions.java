package dev.lockstep.fleet;

import static java.util.Objects.requireNonNull;

import dev.lockstep.events.Failures;
import dev.lockstep.schemas.CancelRequested;
import dev.lockstep.schemas.Objection;
import dev.lockstep.schemas.RequestRepeated;
import dev.lockstep.schemas.SagaApproved;
import dev.lockstep.schemas.SagaState;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Users' requests about a saga that is under way: cancel and approve. Both go for a whole chain.
 */
final class Interventions {
  private final Decision decision;
  private final Book book;

  Interventions(Decision decision) {
    this.decision = decision;
    this.book = decision.book;
  }

  void cancel(String id) {
    SagaState saga = find(id);
    if (saga != null && Book.isCommitted(saga)) {
      decision.refuse(
          Objection.CONFLICT,
          "too late to cancel: every node has voted, and the saga "
              + (Book.hasEnded(saga) ? "has committed" : "is committing"));
    } else if (saga != null) {
      decision.record(new RequestRepeated(saga.getOutline().getNumber(), List.of()));
      // While a step runs or may run, the later ones end after it, so the last never ends first.
      boolean behindRunning = false;
      for (long step : Book.chain(saga)) {
        if (behindRunning) {
          decision.record(new CancelRequested(step));
        } else {
          new SagaDecider(decision, book.saga(step)).cancel();
          behindRunning =
              step == book.fleet().getRunning() || book.fleet().getPromised().contains(step);
        }
      }
    }
  }

  /** It may come before the saga has got as far as its hold. */
  void approve(String id) {
    SagaState saga = find(id);
    if (saga != null && !saga.getOutline().getOptions().getHold()) {
      decision.refuse(
          Objection.CONFLICT,
          "saga " + id + " was not submitted with --hold, so there is nothing to approve");
    } else if (saga != null && saga.getError() != null) {
      decision.refuse(
          Objection.CONFLICT,
          "saga " + id + " has aborted: " + Failures.describe(requireNonNull(saga.getError())));
    } else if (saga != null) {
      decision.record(new RequestRepeated(saga.getOutline().getNumber(), List.of()));
      Book.chain(saga).stream()
          .filter(
              step ->
                  Book.isUndecided(book.saga(step.longValue()))
                      && !book.saga(step.longValue()).getApproved())
          .forEach(step -> decision.record(new SagaApproved(step)));
    }
  }

  private @Nullable SagaState find(String id) {
    SagaState saga = book.saga(id);
    if (saga == null) {
      decision.refuse(Objection.UNKNOWN, "fleet " + book.name() + " has no saga with that id");
    }
    return saga;
  }
}
