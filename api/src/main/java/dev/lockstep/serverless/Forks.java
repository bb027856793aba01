package dev.lockstep.serverless;

import dev.lockstep.connection.NodeUrl;
import dev.lockstep.input.Problem;
import dev.lockstep.log.Threads;
import dev.lockstep.output.Output;
import dev.lockstep.schemas.Label;
import dev.lockstep.schemas.LedgerRow;
import dev.lockstep.visit.NodeVisit;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * Two runs that have no node in common each make a next version. No node can tell that it was left
 * out, so that cannot be ruled out unless a run has more than half of the members.
 */
final class Forks {
  private Forks() {}

  /** For a run that leaves nodes out. It looks at those that answer after all. */
  static void guard(RunRequest request, Ledgers found, Output output) {

    long version = found.leader().version();
    Threads.forEach(
        request.without(),
        name -> {
          long theirs = request.url(name).map(url -> versionOf(name, url, found)).orElse(0L);
          if (theirs > version) {
            throw new Problem(
                "node "
                    + name
                    + " is at version "
                    + theirs
                    + ", ahead of the nodes that this run has, so they must catch up from it first; take it out of --without");
          }
        });
    if (request.without().size() >= found.nodes().size()) {
      output.warning(
          "this run has no more than half of the nodes. If another has gone on without these, the fleet now has two histories, which join again only if they ran the same scripts.");
    }
  }

  /** A node may be left out because its URL leads to another fleet. */
  private static long versionOf(String name, NodeUrl url, Ledgers found) {
    try (NodeVisit visit = new NodeVisit(name, url, lost -> {})) {
      NodeVisit.Found node = visit.survey();
      return found.fleetId().orElse(node.fleetId()).equals(node.fleetId()) ? node.version() : 0;
    } catch (Problem down) {
      return 0;
    }
  }

  /**
   * Gives a node the fleet's rows for the versions in which both have run the same. Returns false,
   * and changes nothing, if any differs.
   */
  static boolean join(NodeVisit node, NodeVisit fullest) {
    Map<Long, LedgerRow> theirs =
        fullest.versions().stream().collect(Collectors.toMap(LedgerRow::getVersion, row -> row));
    List<LedgerRow> forked = new ArrayList<>();
    for (LedgerRow own : node.versions()) {
      LedgerRow other = theirs.get(own.getVersion());
      if (other != null
          && other.getLabel() != null
          && own.getLabel() != null
          && !own.getLabel().getUid().equals(other.getLabel().getUid())) {
        if (!Label.newBuilder(own.getLabel())
            .setUid(other.getLabel().getUid())
            .build()
            .equals(other.getLabel())) {
          return false;
        }
        forked.add(other);
      }
    }
    forked.forEach(row -> node.relabel(row, fullest.work(row.getVersion()).orElse(null)));
    return !forked.isEmpty();
  }
}
