package dev.lockstep.worker;

import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.IntSupplier;

/**
 * Keeps a process with a thousand nodes from starving itself. If they all connect at once, or are
 * all looked at fifty times a second, pings and Kafka's answers come too late, and every node that
 * then starts over makes that worse. Safe for use by many threads.
 */
final class Pacing {
  private static final int AT_ONCE = 32;
  private static final long TURN = 1000;
  private static final long SHORTEST_TICK = 20;
  private static final long LONGEST_TICK = 500;
  private static final int TICKS_A_MILLISECOND = 2;
  private static final int PINGS_AT_ONCE = 100;

  interface Work<T> {
    T run() throws SQLException, InterruptedException;
  }

  private final Semaphore turns = new Semaphore(AT_ONCE, true);
  private final Semaphore cleanupTurns = new Semaphore(AT_ONCE, true);
  private final IntSupplier nodes;
  private final ScheduledExecutorService timers;
  private final Set<String> unready = ConcurrentHashMap.newKeySet();
  private volatile CountDownLatch allReady = new CountDownLatch(1);

  Pacing(IntSupplier nodes, ScheduledExecutorService timers) {
    this.timers = timers;
    this.nodes = nodes;
  }

  /**
   * For what every node does at about the same time. It must keep no lock that the application
   * needs.
   */
  <T> T inTurn(Work<T> work) throws SQLException, InterruptedException {
    return inTurn(turns, work, () -> {});
  }

  /** Cleanup can wait for locks, so it must not use up the turns of nodes that want to connect. */
  <T> T cleanInTurn(Work<T> work) throws SQLException, InterruptedException {
    return inTurn(cleanupTurns, work, () -> {});
  }

  /**
   * Lets a node get ready for its vote, and returns once all that vote here are ready. Otherwise
   * the first would keep their locks while the last are still connecting. A few nodes need none of
   * this.
   */
  void getReady(String node, Work<?> connecting) throws SQLException, InterruptedException {
    CountDownLatch all = allReady;
    if (unready.contains(node)) {
      inTurn(
          turns,
          () -> all.getCount() == 0 ? Optional.empty() : Optional.of(connecting.run()),
          () -> excuse(node));
      // A node that is busy with something else never comes.
      for (int waiting = Integer.MAX_VALUE; unready.size() < waiting && all.getCount() > 0; ) {
        waiting = unready.size();
        all.await(2 * TURN, TimeUnit.MILLISECONDS);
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

  /** A turn ends by itself, so that a node that hangs does not keep the others waiting. */
  private <T> T inTurn(Semaphore turns, Work<T> work, Runnable afterwards)
      throws SQLException, InterruptedException {
    turns.acquire();
    AtomicBoolean over = new AtomicBoolean();
    Runnable end =
        () -> {
          if (!over.getAndSet(true)) {
            turns.release();
            afterwards.run();
          }
        };
    var unused = timers.schedule(end, TURN, TimeUnit.MILLISECONDS);
    try {
      return work.run();
    } finally {
      end.run();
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
