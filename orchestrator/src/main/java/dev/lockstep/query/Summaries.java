package dev.lockstep.query;

import dev.lockstep.events.Texts;
import dev.lockstep.fleet.Book;
import dev.lockstep.schemas.Part;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.Progress;
import dev.lockstep.schemas.SagaState;
import dev.lockstep.schemas.Standing;
import java.util.List;
import java.util.function.Predicate;

/** Says in a sentence what state a saga has left the fleet in. */
final class Summaries {
  private Summaries() {}

  /** {@code reached} is the chain's first step that has not committed, or its last. */
  static String of(Book book, List<SagaState> chain, SagaState reached) {
    SagaState last = chain.get(chain.size() - 1);
    int done = chain.indexOf(reached);
    if (done == 0 || last.getPhase() == Phase.COMMITTED) {
      return ofOne(book, reached, "Nothing");
    }
    String steps = done + " of " + chain.size() + " steps committed. ";
    String rest = ofOne(book, reached, "Nothing of step " + (done + 1));
    if (last.getResumedBy() != null) {
      return steps + rest + " It was resumed as " + last.getResumedBy() + ".";
    }
    return steps
        + rest
        + (last.getPhase() == Phase.ABORTED && last.getOutline().getMigrating() == null
            ? " To go on, submit the script with --steps --resume "
                + last.getOutline().getId()
                + "."
            : "");
  }

  private static String ofOne(Book book, SagaState saga, String nothing) {
    if (Book.isRecovered(saga) && Book.isCommitted(saga)) {
      return "Version "
          + saga.getVersion()
          + " was recovered from a ledger; its script is not in the log.";
    }
    return switch (saga.getPhase()) {
      case QUEUED ->
          book.fleet().getSchedule().stream()
                  .anyMatch(appointment -> appointment.getSaga() == saga.getOutline().getNumber())
              ? "It enters the queue at " + Reports.time(saga.getOutline().getAt()) + "."
              : nothing + " has been applied yet.";
      case STAGING, PREPARING -> nothing + " has been applied yet.";
      case HELD ->
          "It is staged and holds no lock. The queue waits until it is approved or cancelled.";
      case REHEARSED ->
          "The rehearsal passed on every member and was rolled back; nothing was applied.";
      case COMPENSATING -> nothing + " was applied; the nodes are cleaning up.";
      case ABORTED -> {
        String owing = names(saga, part -> Reports.debt(book, saga, part) != null);
        String unchanged =
            nothing
                + " was applied on any node"
                + (saga.getVersion() > 0
                    ? "; the fleet stayed at version " + (saga.getVersion() - 1) + "."
                    : ".");
        yield owing.isEmpty() ? unchanged : unchanged + " Cleanup is still owed by " + owing + ".";
      }
      case COMMITTING -> {
        String behind =
            names(
                saga,
                part ->
                    part.getProgress() == Progress.COMMITTING
                        || part.getProgress() == Progress.STUCK);
        yield "Version "
            + saga.getVersion()
            + " is decided and cannot be undone; "
            + (behind.isEmpty()
                ? "the nodes are sweeping."
                : "not yet confirmed by " + behind + ".");
      }
      case COMMITTED -> {
        long count =
            saga.getParts().stream()
                .filter(part -> part.getProgress() == Progress.COMMITTED)
                .count();
        long nodes =
            Math.max(
                count,
                book.fleet().getNodes().stream()
                    .filter(node -> node.getStanding() != Standing.REMOVED)
                    .count());
        boolean all = count == nodes;
        yield "Version "
            + saga.getVersion()
            + " is committed on "
            + (count == 1 ? "1 node" : (all ? "all " : "") + count + " nodes")
            + (all ? "." : " of the fleet's " + nodes + ".");
      }
    };
  }

  private static String names(SagaState saga, Predicate<Part> which) {
    return Texts.names(saga.getParts().stream().filter(which).map(Part::getNode).toList());
  }
}
