package dev.lockstep.report;

import static java.util.Objects.requireNonNull;

import dev.lockstep.document.Commands;
import dev.lockstep.document.SagaReport;
import dev.lockstep.history.Restores;
import dev.lockstep.input.StepIds;
import dev.lockstep.input.Texts;
import dev.lockstep.reason.Code;
import dev.lockstep.reason.Why;
import dev.lockstep.saga.Turns;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.Progress;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.TenantCensus;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.Participant;
import dev.lockstep.state.SagaView;
import java.util.List;
import java.util.Objects;
import java.util.function.Predicate;

/** Says in a sentence what state a saga has left the fleet in. */
final class Summaries {
  private Summaries() {}

  /** {@code reached} is the chain's first step that has not committed, or its last. */
  static String of(FleetIndex index, List<SagaView> chain, SagaView reached) {
    FleetView fleet = index.fleet();
    SagaView last = chain.get(chain.size() - 1);
    int done = (int) chain.stream().takeWhile(step -> step.number() != reached.number()).count();
    if (done == 0 || last.phase() == Phase.COMMITTED) {
      return BackfillReports.summary(reached, last.id())
              .orElseGet(() -> ofOne(fleet, reached, "Nothing"))
          + (reached.hasBegunBackfill() ? wayOn(index, chain, reached, done) : "");
    }
    // A ledger has only the steps that have committed.
    boolean known = !reached.isRecovered();
    String steps =
        (known ? done + " of " + chain.size() + " steps" : Texts.count(done, "step"))
            + " committed. ";
    String rest =
        !known
            ? "Step "
                + (done + 1)
                + " has not. If it is a backfill or an autocommit step, what it has done stays."
            : BackfillReports.summary(reached, last.id())
                .orElseGet(() -> ofOne(fleet, reached, "Nothing of step " + (done + 1)));
    return steps + rest + wayOn(index, chain, reached, done);
  }

  /** After {@code done} steps. Empty unless it has aborted. */
  private static String wayOn(FleetIndex index, List<SagaView> chain, SagaView reached, int done) {
    SagaView last = chain.get(chain.size() - 1);
    if (last.resumedBy() != null) {
      return " It was resumed as " + last.resumedBy() + ".";
    }
    if (last.phase() != Phase.ABORTED || last.outline().getMigrating() != null) {
      return "";
    }
    if (index.hasServer() && BackfillReports.state(chain) == SagaReport.Backfill.STOPPED) {
      return " To go on: lockstep backfill resume " + Commands.quote(last.id());
    }
    if (done == 0) {
      return "";
    }
    // Without a server, only an attempt that has committed a step is remembered.
    String id = index.hasServer() ? last.id() : StepIds.chainOf(chain.get(done - 1).id());
    return " To go on, submit the script with "
        + (!reached.isRecovered() && chain.stream().noneMatch(SagaView::isBackfill)
            ? "--steps"
            : "its flags, a new id, and")
        + " --resume "
        + id
        + ".";
  }

  private static String ofOne(FleetView fleet, SagaView saga, String nothing) {
    if (saga.outline().getAutocommit()
        && !saga.isCommitted()
        && saga.parts().stream().anyMatch(Participant::touched)) {
      return saga.isUndecided()
          ? "An autocommit step is running, which is not atomic: each node keeps what it has done so far."
          : "An autocommit step has stopped, which is not atomic: each node keeps what it had done, so their rows may differ until it has run to its end on all.";
    }
    if (saga.error() != null
        && (Why.of(requireNonNull(saga.error())).is(Code.LOG_BEHIND)
            || Restores.SENDER.equals(saga.cancelledBy()))) {
      return "This log has not applied it, but the log was behind the nodes. If it had committed there, the ledgers bring it back under this id.";
    }
    if (saga.awaitsConsent()) {
      return "Nothing runs until a user other than " + saga.outline().getUser() + " approves it.";
    }
    if (saga.isRecovered() && saga.isCommitted()) {
      return "Version "
          + saga.version()
          + " ran without this server, and was read from a node's ledger.";
    }
    if (saga.wasTried() && !saga.isCommitted()) {
      return TrialReports.summary(fleet, saga);
    }
    return switch (saga.phase()) {
      case QUEUED ->
          fleet.schedule().stream()
                  .anyMatch(appointment -> appointment.getSaga() == saga.outline().getNumber())
              ? "It enters the queue at " + SagaReports.time(saga.outline().getAt()) + "."
              : notYet(fleet, saga, nothing);
      case STAGING, PREPARING -> notYet(fleet, saga, nothing);
      case HELD, TRIAL ->
          "It is staged and holds no lock. "
              + (saga.isUrgent() ? "It" : "The queue")
              + " waits until it is approved or cancelled.";
      case REHEARSED ->
          (saga.faults().count() == 0
                  ? "The rehearsal passed on every member and was rolled back"
                  : "The rehearsal passed but for "
                      + Texts.count(
                          saga.faults().count(), saga.outline().getPerTenant() ? "tenant" : "node")
                      + ", which would be left out. It was rolled back")
              + "; nothing was applied.";
      case COMPENSATING -> nothing + " was applied; the nodes are cleaning up.";
      case ABORTED -> {
        String owing = names(saga, part -> SagaReports.debt(fleet, saga, part) != null);
        String unchanged =
            nothing
                + " was applied on any node"
                + (saga.version() > 0
                    ? "; the fleet stayed at version " + (saga.version() - 1) + "."
                    : ".");
        yield owing.isEmpty() ? unchanged : unchanged + " Cleanup is still owed by " + owing + ".";
      }
      case COMMITTING -> {
        String behind =
            names(
                saga,
                part ->
                    part.progress() == Progress.COMMITTING || part.progress() == Progress.STUCK);
        yield "Version "
            + saga.version()
            + " is decided and cannot be undone; "
            + (behind.isEmpty()
                ? saga.hasUpkeepLeft() && !saga.upkeepCancelled()
                    ? "the nodes are running its upkeep, which cancel would stop."
                    : "the nodes are sweeping."
                : (saga.isBatched()
                        ? "its batches are being committed on "
                        : "not yet confirmed by ")
                    + behind
                    + ".");
      }
      case COMMITTED -> {
        long count =
            saga.parts().stream().filter(part -> part.progress() == Progress.COMMITTED).count();
        long nodes =
            Math.max(
                count,
                fleet.nodes().stream().filter(node -> node.standing() != Standing.REMOVED).count());
        boolean all = count == nodes;
        yield "Version "
            + saga.version()
            + " is committed on "
            + (count == 1 ? "1 node" : (all ? "all " : "") + count + " nodes")
            + (all ? "" : " of the fleet's " + nodes)
            + tenants(saga)
            + (saga.parts().stream().anyMatch(Participant::hasFailed)
                ? "; left out: " + names(saga, Participant::hasFailed)
                : "")
            + ".";
      }
    };
  }

  private static String tenants(SagaView saga) {
    List<TenantCensus> counts =
        saga.parts().stream()
            .filter(Participant::takesPart)
            .map(Participant::tenants)
            .filter(Objects::nonNull)
            .toList();
    int leftOut = counts.stream().mapToInt(TenantCensus::getLeftOut).sum();
    return counts.isEmpty()
        ? ""
        : ", in "
            + Texts.count(counts.stream().mapToInt(TenantCensus::getActive).sum(), "tenant")
            + (leftOut == 0 ? "" : "; " + leftOut + " left out");
  }

  static String names(SagaView saga, Predicate<Participant> which) {
    return Texts.names(saga.parts().stream().filter(which).map(Participant::node).toList());
  }

  private static String notYet(FleetView fleet, SagaView saga, String nothing) {
    return nothing
        + " has been applied yet."
        + Turns.waitingFor(fleet, saga)
            .map(other -> " It waits for saga " + other.id() + ".")
            .orElse("");
  }
}
