package dev.lockstep.history;

import dev.lockstep.schemas.MigrationState;
import dev.lockstep.schemas.RecordedMigration;
import dev.lockstep.schemas.RevisionRaised;
import dev.lockstep.schemas.Transcribe;
import dev.lockstep.schemas.TranscriptSent;
import dev.lockstep.state.Decision;
import dev.lockstep.state.Facts;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.NodeView;
import dev.lockstep.state.SagaView;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * Keeps the members' ledgers told of migrations that were applied without a saga, such as imported
 * ones. Otherwise they would be pending again once the log is lost.
 */
public final class MarkDelivery {
  /** So that a command stays below the largest record. */
  private static final int PAGE = 2000;

  private MarkDelivery() {}

  /** Returns the new revision, which is also above {@code seen}. */
  public static long raiseRevision(Decision decision, long seen) {
    long revision = Math.max(decision.now, Math.max(seen, decision.fleet.revision()) + 1);
    decision.record(new RevisionRaised(revision));
    return revision;
  }

  public static void send(Decision decision) {
    Map<Long, List<String>> behind = new TreeMap<>();
    for (NodeView node : decision.fleet.nodes()) {
      if (node.revision() < decision.fleet.revision() && node.up() && node.isMember()) {
        behind.computeIfAbsent(node.revision(), since -> new ArrayList<>()).add(node.name());
      }
    }
    behind.forEach(
        (since, nodes) -> {
          decision.record(new TranscriptSent(nodes));
          decision.send(nodes, new Transcribe(since, List.of()));
        });
  }

  /**
   * The order with its migrations, in pages. Only the last page has the new revision, so a worker
   * that is cut off before it is sent them all again.
   */
  public static List<Transcribe> fill(FleetView fleet, long since) {
    List<MigrationState> due =
        fleet.migrations().stream()
            .filter(state -> Facts.isApplied(state) && (since == 0 || state.getRevision() > since))
            // Its status changes only when that saga ends, but the version below is that saga's
            // already.
            .filter(
                state ->
                    Optional.ofNullable(Undoing.lastAttempt(fleet, state))
                        .filter(SagaView::isCommitted)
                        .isEmpty())
            .toList();
    List<Transcribe> pages = new ArrayList<>();
    for (int from = 0; from < due.size(); from += PAGE) {
      long revision = from + PAGE >= due.size() ? fleet.revision() : since;
      pages.add(
          new Transcribe(
              since,
              due.subList(from, Math.min(due.size(), from + PAGE)).stream()
                  .map(
                      state ->
                          new RecordedMigration(
                              state.getMigration(), state.getStatus(), fleet.version(), revision))
                  .toList()));
    }
    return pages;
  }
}
