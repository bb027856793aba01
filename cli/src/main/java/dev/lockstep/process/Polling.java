package dev.lockstep.process;

import dev.lockstep.input.Problem;
import dev.lockstep.log.Threads;
import dev.lockstep.setup.FleetSetup;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Has each fleet's query for its nodes run as often as the fleet says. A problem is logged when it
 * is new.
 */
public final class Polling implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Polling.class);

  private final Consumer<FleetSetup> poll;
  private final Consumer<Throwable> onFailure;
  private final Map<String, String> problems = new ConcurrentHashMap<>();
  private final List<ScheduledExecutorService> timers = new ArrayList<>();

  /** {@code poll} throws a {@link Problem} if it has changed nothing. */
  public Polling(Consumer<FleetSetup> poll, Consumer<Throwable> onFailure) {
    this.poll = poll;
    this.onFailure = onFailure;
  }

  /**
   * Polls these once, and from then on in the place of any others. Each has a thread, so one that
   * hangs holds up no other.
   */
  public synchronized void follow(List<FleetSetup> fleets) {
    close();
    for (FleetSetup fleet : fleets) {
      if (fleet.discover() != null) {
        poll(fleet);
        long every = fleet.discover().every().toMillis();
        ScheduledExecutorService timer = Threads.timers("discover");
        timers.add(timer);
        var unused =
            timer.scheduleWithFixedDelay(() -> poll(fleet), every, every, TimeUnit.MILLISECONDS);
      }
    }
  }

  private void poll(FleetSetup fleet) {
    try {
      poll.accept(fleet);
      if (problems.remove(fleet.name()) != null) {
        LOG.info("fleet {}: the result of discover is in effect again", fleet.name());
      }
    } catch (Problem e) {
      String problem = String.valueOf(e.getMessage());
      if (!problem.equals(problems.put(fleet.name(), problem))) {
        LOG.error("fleet {}: discover has changed nothing: {}", fleet.name(), problem);
      }
    } catch (RuntimeException e) {
      onFailure.accept(e);
    }
  }

  @Override
  public synchronized void close() {
    timers.forEach(ScheduledExecutorService::shutdown);
    timers.clear();
  }
}
