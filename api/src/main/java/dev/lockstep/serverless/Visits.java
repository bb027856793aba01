package dev.lockstep.serverless;

import dev.lockstep.connection.NodeUrl;
import dev.lockstep.input.Problem;
import dev.lockstep.log.Threads;
import dev.lockstep.output.Exit;
import dev.lockstep.output.Stop;
import dev.lockstep.setup.Services;
import dev.lockstep.visit.NodeVisit;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Consumer;
import java.util.stream.IntStream;

/** One run's connections to all its nodes. */
final class Visits {
  final List<NodeVisit> all;

  /** Why each of those that a look can do without has not answered. */
  final Map<String, String> unreachable = new ConcurrentHashMap<>();

  Visits(Services services, RunRequest request) {
    all =
        Threads.each(
                request.urls().entrySet(), node -> visit(services, node.getKey(), node.getValue()))
            .stream()
            .flatMap(Optional::stream)
            .toList();
    if (!unreachable.isEmpty() && (request.use() != Use.LOOKS || all.isEmpty())) {
      Map<String, String> sorted = new TreeMap<>(unreachable);
      throw new Stop(
          Exit.NO_ANSWER,
          sorted.values().iterator().next()
              + (all.isEmpty()
                  ? ""
                  : (sorted.size() > 1 ? ". Others do not answer either" : "")
                      + ". To go on without "
                      + (sorted.size() > 1 ? "them" : "it")
                      + ", give --without "
                      + String.join(",", sorted.keySet())),
          null);
    }
  }

  private Optional<NodeVisit> visit(Services services, String name, NodeUrl url) {
    try {
      return Optional.of(services.add(new NodeVisit(name, url, services::fail)));
    } catch (NodeVisit.Unreachable e) {
      unreachable.put(name, String.valueOf(e.getMessage()).replaceFirst("\\.$", ""));
      return Optional.empty();
    }
  }

  /** A version's work, from the first of these nodes whose ledger has it. */
  Optional<byte[]> work(long version, List<NodeVisit.Found> found) {
    return found.stream()
        .filter(node -> node.since() <= version && version <= node.version())
        .flatMap(node -> of(node.node()).work(version).stream())
        .findFirst();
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
    return Threads.each(all, NodeVisit::isInUse).contains(true);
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
