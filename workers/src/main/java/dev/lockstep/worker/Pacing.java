package dev.lockstep.worker;

import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.IntSupplier;

/**
 * Keeps a process with a thousand nodes from starving itself. If they all connect at once, or are
 * all looked at fifty times a second, pings and Kafka's answers come too late, and every node that
 * then starts over makes that worse. Safe for use by many threads.
 */
final class Pacing {
  private static final int AT_ONCE = 32;
  private static final Duration STUCK = Duration.ofSeconds(2);
  private static final long SHORTEST_TICK = 20;
  private static final long LONGEST_TICK = 500;
  private static final int TICKS_A_MILLISECOND = 2;
  private static final int PINGS_AT_ONCE = 100;

  interface Work<T> {
    T run() throws SQLException, InterruptedException;
  }

  private final Turnstile turns = new Turnstile(AT_ONCE, STUCK, System::nanoTime);
  private final Turnstile cleanupTurns = new Turnstile(AT_ONCE, STUCK, System::nanoTime);
  private final IntSupplier nodes;
  private final Set<String> unready = ConcurrentHashMap.newKeySet();
  private volatile CountDownLatch allReady = new CountDownLatch(1);

  Pacing(IntSupplier nodes) {
    this.nodes = nodes;
  }

  /**
   * For what every node does at about the same time. It must keep no lock that the application
   * needs.
   */
  <T> T inTurn(Work<T> work) throws SQLException, InterruptedException {
    return turns.pass(work);
  }

  /** Cleanup can wait for locks, so it must not use up the turns of nodes that want to connect. */
  <T> T cleanInTurn(Work<T> work) throws SQLException, InterruptedException {
    return cleanupTurns.pass(work);
  }

  /**
   * Lets a node get ready for its vote, and returns once all that vote here are ready. Otherwise
   * the first would keep their locks while the last are still connecting. A few nodes need none of
   * this.
   */
  void getReady(String node, Work<?> connecting) throws SQLException, InterruptedException {
    CountDownLatch all = allReady;
    if (unready.contains(node)) {
      try {
        turns.pass(() -> all.getCount() == 0 ? Optional.empty() : Optional.of(connecting.run()));
      } finally {
        excuse(node);
      }
      // A node that hangs, or is busy with something else, never comes.
      for (int waiting = Integer.MAX_VALUE; unready.size() < waiting && all.getCount() > 0; ) {
        waiting = unready.size();
        all.await(STUCK.toMillis(), TimeUnit.MILLISECONDS);
      }
    }
  }

  /**
   * These nodes are about to be asked for their votes. Any that wait for an earlier round go on.
   */
  synchronized void expect(List<String> voters) {
    allReady.countDown();
    allReady = new CountDownLatch(1);
    unready.clear();
    unready.addAll(voters.size() > AT_ONCE ? voters : List.of());
  }

  private synchronized void excuse(String node) {
    if (unready.remove(node) && unready.isEmpty()) {
      allReady.countDown();
    }
  }

  /** In how many groups the idle nodes ping. */
  int pingGroups() {
    return 1 + Math.max(0, nodes.getAsInt() - 1) / PINGS_AT_ONCE;
  }

  /** The milliseconds between two looks at a node that is at work. */
  long tick() {
    return Math.min(LONGEST_TICK, Math.max(SHORTEST_TICK, nodes.getAsInt() / TICKS_A_MILLISECOND));
  }

  /**
   * How long an idle working connection is kept. It should outlast the other nodes' part of a saga.
   */
  Duration keepsConnection() {
    return Duration.ofMillis(Math.max(5000, 25L * nodes.getAsInt()));
  }
}
