package dev.lockstep.postgres;

import dev.lockstep.events.Digests;
import dev.lockstep.schemas.Round;
import java.util.Optional;

/** A node of one fleet, and the names that are its own: no worker touches another's. */
public record Identity(String fleetId, String node) {
  static final String TEMPORARY = "lockstep_tmp_";
  static final String TOMBSTONE = "lockstep_old_";
  static final String GID = "lockstep:";

  String temporary(long saga, int position) {
    return prefix(TEMPORARY, saga) + position;
  }

  /**
   * A database has this name until all its contents are in, so one with its temporary name is
   * whole.
   */
  String unfinished(long saga, int position) {
    return temporary(saga, position) + "_part";
  }

  String tombstone(long saga, int position) {
    return prefix(TOMBSTONE, saga) + position;
  }

  String prefix(String kind) {
    return kind + Digests.of(fleetId + "/" + node, 16) + "_";
  }

  String prefix(String kind, long saga) {
    return prefix(kind) + saga + "_";
  }

  /** The saga in one of this node's temporary names or tombstones. */
  long sagaOf(String name) {
    int start = prefix(TEMPORARY).length();
    return Long.parseLong(name.substring(start, name.indexOf('_', start)));
  }

  /** It spells out all that a successor needs to find the verdict in the log. */
  String gid(Round round) {
    return gidPrefix() + round.getSaga() + ":" + round.getNumber() + ":" + round.getFrom();
  }

  Optional<Round> roundOf(String gid) {
    if (!gid.startsWith(gidPrefix())) {
      return Optional.empty();
    }
    String[] parts = gid.substring(gidPrefix().length()).split(":", -1);
    return Optional.of(
        new Round(Long.parseLong(parts[0]), Integer.parseInt(parts[1]), Long.parseLong(parts[2])));
  }

  private String gidPrefix() {
    return GID + fleetId + ":" + node + ":";
  }
}
