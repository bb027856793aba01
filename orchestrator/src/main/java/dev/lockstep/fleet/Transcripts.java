package dev.lockstep.fleet;

import dev.lockstep.schemas.MigrationState;
import dev.lockstep.schemas.NodeState;
import dev.lockstep.schemas.RecordedMigration;
import dev.lockstep.schemas.RevisionRaised;
import dev.lockstep.schemas.Transcribe;
import dev.lockstep.schemas.TranscriptSent;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * Keeps the members' ledgers told of migrations that were applied without a saga, such as imported
 * ones. Otherwise they would be pending again once the log is lost.
 */
final class Transcripts {
  /** So that a command stays below the largest record. */
  private static final int PAGE = 2000;

  private Transcripts() {}

  /** Returns the new revision, which is also above {@code seen}. */
  static long raiseRevision(Decision decision, long seen) {
    long revision = Math.max(decision.now, Math.max(seen, decision.fleet().getRevision()) + 1);
    decision.record(new RevisionRaised(revision));
    return revision;
  }

  static void send(Decision decision) {
    Map<Long, List<String>> behind = new TreeMap<>();
    for (NodeState node : decision.fleet().getNodes()) {
      if (node.getRevision() < decision.fleet().getRevision()
          && node.getUp()
          && Membership.isMember(node)) {
        behind.computeIfAbsent(node.getRevision(), since -> new ArrayList<>()).add(node.getName());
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
  static List<Transcribe> fill(Book book, long since) {
    List<MigrationState> due =
        book.migrations().stream()
            .filter(
                state -> Migrations.isApplied(state) && (since == 0 || state.getRevision() > since))
            .toList();
    List<Transcribe> pages = new ArrayList<>();
    for (int from = 0; from < due.size(); from += PAGE) {
      long revision = from + PAGE >= due.size() ? book.fleet().getRevision() : since;
      pages.add(
          new Transcribe(
              since,
              due.subList(from, Math.min(due.size(), from + PAGE)).stream()
                  .map(
                      state ->
                          new RecordedMigration(
                              state.getMigration(),
                              state.getStatus(),
                              book.fleet().getVersion(),
                              revision))
                  .toList()));
    }
    return pages;
  }
}
