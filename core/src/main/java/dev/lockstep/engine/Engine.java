package dev.lockstep.engine;

import dev.lockstep.log.Log;
import dev.lockstep.probe.Inquirer;
import dev.lockstep.report.FleetIndex;
import dev.lockstep.schemas.Entry;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.NodeView;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Predicate;

/**
 * One fleet's deciders, as a request meets them: in Kafka Streams behind a server, or in memory.
 * Safe for use by many threads.
 */
public interface Engine extends Inquirer {
  /** Who has sent a request. {@code user} is empty unless a server has checked a token. */
  record Sender(String name, String user) {}

  Log log();

  Liveness liveness();

  /** Whether it goes on once the present command has ended. */
  boolean hasServer();

  /**
   * Decides requests in order, and returns their entries. A submit comes as {@link Planned}. Throws
   * {@link Log.Unavailable} if they may still take effect.
   */
  List<Entry> decide(List<?> requests, Sender sender);

  /** Returns once a query shows everything that was decided before the call. */
  void catchUp();

  /** The index must not outlive the call. */
  <T> T read(Function<FleetIndex, T> reading);

  /** Returns whether the condition holds, as soon as it does or the time is up. */
  boolean await(Duration limit, Predicate<FleetView> condition);

  /** Whether the fleet has such a node, and it passes the test. */
  default boolean has(String node, Predicate<NodeView> test) {
    return query(
        view ->
            Optional.ofNullable(view.exists() ? view.node(node) : null).filter(test).isPresent());
  }
}
