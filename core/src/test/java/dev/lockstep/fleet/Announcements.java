package dev.lockstep.fleet;

import dev.lockstep.round.Epochs;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Site;

/** Announcements of healthy nodes, each on a server of its own. */
final class Announcements {

  private Announcements() {}

  static Outcome of(String node, long seen, long version) {
    Announced announced =
        Announced.newBuilder()
            .setSeen(seen)
            .setVersion(version)
            .setServer(node.hashCode())
            .setPostgres("18")
            .setTwoPhase(true)
            .setWorker(node)
            .setSite(new Site(node, "app", node, 1L, node))
            .build();
    return new Outcome(node, announced, Epochs.NONE, -1L);
  }
}
