package dev.lockstep.serverless;

import dev.lockstep.connection.NodeUrl;
import dev.lockstep.input.Problem;
import dev.lockstep.log.Threads;
import dev.lockstep.process.Services;
import dev.lockstep.terminal.Exit;
import dev.lockstep.terminal.Stop;
import dev.lockstep.visit.NodeVisit;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/** One run's connections to all its nodes. */
final class Visits {
  final List<NodeVisit> all;

  Visits(Services services, Map<String, NodeUrl> urls) {
    all =
        Threads.each(
            urls.entrySet(),
            node -> services.add(new NodeVisit(node.getKey(), node.getValue(), services::fail)));
  }

  List<String> names() {
    return all.stream().map(visit -> visit.name).toList();
  }

  NodeVisit of(String node) {
    return all.stream().filter(visit -> visit.name.equals(node)).findFirst().orElseThrow();
  }

  Ledgers survey() {
    return new Ledgers(Threads.each(all, NodeVisit::survey));
  }

  /**
   * Waits until this run has every node. It holds none while it waits, so two runs cannot wait for
   * each other.
   */
  void claim(Instant deadline, Consumer<String> news) {
    for (int attempt = 0; ; attempt++) {
      // Two runs with the same nodes meet at the first.
      List<Boolean> got =
          all.get(0).tryClaim()
              ? Threads.each(all, visit -> visit.equals(all.get(0)) || visit.tryClaim())
              : List.of(false);
      if (!got.contains(false)) {
        return;
      }
      IntStream.range(0, got.size())
          .filter(got::get)
          .mapToObj(all::get)
          .forEach(NodeVisit::giveWay);
      if (attempt == 0) {
        requireNoTwins();
        news.accept(
            "Another run has node "
                + all.get(got.indexOf(false)).name
                + "; waiting for it to end.");
      }
      if (Instant.now().isAfter(deadline)) {
        throw new Stop(
            Exit.FAILED,
            "the time of --timeout is up, and another run is still at work; nothing was changed",
            null);
      }
      Threads.sleep(Duration.ofMillis(ThreadLocalRandom.current().nextInt(100, 400)));
    }
  }

  /** The fence of a run that was killed can outlast its claim by a moment, and a server's lasts. */
  void requireNoServer() {
    long deadline = System.nanoTime() + NodeVisit.LINGERING.toNanos();
    for (NodeVisit visit :
        Threads.each(all, NodeVisit::isServed).contains(true) ? all : List.<NodeVisit>of()) {
      while (visit.isServed()) {
        if (System.nanoTime() > deadline || visit.survey().lastRun().isEmpty()) {
          throw new Problem(
              "a running server manages node "
                  + visit.name
                  + "; leave out --node and --config, and give --server");
        }
        Threads.sleep(Duration.ofMillis(100));
      }
    }
  }

  /** Whether a server or another run is at work, so that the nodes may differ for a moment. */
  boolean areInUse() {
    return Threads.each(all, visit -> visit.isServed() || visit.isClaimed()).contains(true);
  }

  void requireNoTwins() {
    Map<String, String> names = new HashMap<>();
    for (NodeVisit visit : all) {
      String twin = names.put(visit.instance(), visit.name);
      if (twin != null) {
        throw new Problem("nodes " + twin + " and " + visit.name + " are the same database");
      }
    }
  }

  /** For a node that is to be added. */
  void requireNoneAt(String node, NodeUrl url) {
    all.stream()
        .filter(visit -> visit.url.place().equals(url.place()))
        .findFirst()
        .ifPresent(
            twin -> {
              throw new Problem("nodes " + twin.name + " and " + node + " are the same database");
            });
  }
}
