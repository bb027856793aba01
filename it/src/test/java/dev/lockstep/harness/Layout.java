package dev.lockstep.harness;

import java.util.List;
import java.util.stream.IntStream;

/** Where a fleet's deciders run. */
public enum Layout {
  /** In Kafka Streams, behind HTTP. */
  SERVER,
  /** In each command's own process, on a log in memory. */
  NO_SERVER;

  /** A node on each of these servers. */
  public Fleet fleet(int... servers) {
    return this == SERVER ? Fleet.on(servers) : Fleet.withoutAServer(servers);
  }

  /** How the nodes on these servers hold an ordinary vote. */
  public List<String> commitModes(int... servers) {
    return IntStream.of(servers)
        .mapToObj(server -> this == SERVER && server < 2 ? "two-phase" : "leased")
        .toList();
  }
}
