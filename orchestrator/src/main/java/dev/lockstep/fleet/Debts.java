package dev.lockstep.fleet;

import static java.util.Objects.requireNonNull;

import dev.lockstep.schemas.Cleaned;
import dev.lockstep.schemas.Cleanup;
import dev.lockstep.schemas.Debt;
import dev.lockstep.schemas.DebtPaid;
import dev.lockstep.schemas.DebtRecorded;
import dev.lockstep.schemas.NodeState;
import dev.lockstep.schemas.Part;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.Progress;
import dev.lockstep.schemas.SagaState;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Cleanup that nodes owe: recorded before it is asked for, and forgotten only once it is done. */
public final class Debts {
  private static final Duration LONGEST_PAUSE = Duration.ofMinutes(1);

  private final Decision decision;
  private final Book book;

  Debts(Decision decision) {
    this.decision = decision;
    this.book = decision.book;
  }

  public static @Nullable Debt of(NodeState node, long saga) {
    for (Debt debt : node.getDebts()) {
      if (debt.getSaga() == saga) {
        return debt;
      }
    }
    return null;
  }

  void owe(List<String> nodes, long saga, long reindexed) {
    if (!nodes.isEmpty()) {
      decision.record(new DebtRecorded(nodes, new Debt(saga, reindexed, false, 0, 0L, null)));
    }
  }

  /** A node may hold objects of a saga. Unless that saga still needs them, they must go. */
  void noteLeftovers(NodeState node, long saga) {
    if (of(node, saga) != null) {
      return;
    }
    if (!book.knows(saga)) {
      // It ran in a part of the log that a restore has lost, so nothing will ever need them.
      owe(List.of(node.getName()), saga, 0);
      return;
    }
    SagaState state = book.saga(saga);
    Part part = Book.part(state, node.getName());
    // The same holds for a saga that cannot have made them.
    if (Book.hasEnded(state)
        || !state.getOutline().getSweeps()
        || (part != null && !part.getTouched())
        || state.getPhase() == Phase.COMPENSATING
        || part == null
        || !Book.takesPart(part)
        || part.getProgress() == Progress.COMMITTED) {
      boolean reindexed = state.getOutline().getReindexes() && Book.isCommitted(state);
      owe(List.of(node.getName()), saga, reindexed ? state.getVersion() : 0);
    }
  }

  void read(NodeState node, Cleaned cleaned) {
    // A predecessor's report can arrive late and be taken for the answer. So only cleanup that was
    // asked for counts as done, and a failure brings back a debt that seemed paid.
    if (cleaned.getFailure() != null) {
      noteLeftovers(node, cleaned.getSaga());
    }
    Debt debt = of(node, cleaned.getSaga());
    if (debt == null || (cleaned.getFailure() == null && !debt.getSent())) {
      return;
    }
    if (cleaned.getFailure() == null) {
      decision.record(new DebtPaid(node.getName(), debt.getSaga()));
    } else {
      long dueAt = decision.now + Decision.pause(debt.getAttempts(), LONGEST_PAUSE);
      decision.record(
          new DebtRecorded(
              List.of(node.getName()),
              new Debt(
                  debt.getSaga(),
                  debt.getReindexed(),
                  false,
                  debt.getAttempts() + 1,
                  dueAt,
                  cleaned.getFailure())));
    }
  }

  /**
   * Asks for what is due, but never during a round, where it would keep other nodes' votes waiting,
   * nor under a stranded vote, which may need the objects.
   */
  void collect() {
    SagaState running = book.running();
    if (running != null && running.getRoundOpen()) {
      return;
    }
    // A saga waits for the cleanup that is out, so attempts that keep failing stay between sagas.
    boolean undecided = running != null && Book.isUndecided(running);
    Map<Debt, List<String>> due = new LinkedHashMap<>();
    for (NodeState node : book.fleet().getNodes()) {
      for (Debt debt : node.getDebts()) {
        if (node.getUp()
            && requireNonNull(node.getAnnounced()).getStranded().isEmpty()
            && !debt.getSent()
            && !(undecided && debt.getAttempts() > 0)
            && decision.isDue(debt.getDueAt())) {
          due.computeIfAbsent(debt, same -> new ArrayList<>()).add(node.getName());
        }
      }
    }
    due.forEach(
        (debt, nodes) -> {
          decision.record(
              new DebtRecorded(
                  nodes,
                  new Debt(
                      debt.getSaga(),
                      debt.getReindexed(),
                      true,
                      debt.getAttempts(),
                      debt.getDueAt(),
                      debt.getFailure())));
          decision.send(nodes, new Cleanup(debt.getSaga(), debt.getReindexed()));
        });
  }
}
