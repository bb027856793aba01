package dev.lockstep.engine;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.fleet.DueRecords;
import dev.lockstep.fleet.FleetDecider;
import dev.lockstep.fleet.Outputs;
import dev.lockstep.input.Problem;
import dev.lockstep.log.Log;
import dev.lockstep.log.Threads;
import dev.lockstep.membership.LedgerReading;
import dev.lockstep.report.FleetIndex;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.Heartbeat;
import dev.lockstep.schemas.LagNoted;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.SagaRecovered;
import dev.lockstep.schemas.Source;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.StandingChanged;
import dev.lockstep.state.Facts;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.MemoryStore;
import dev.lockstep.state.NodeView;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.apache.avro.specific.SpecificRecordBase;
import org.jspecify.annotations.Nullable;

/**
 * The deciders on a log in memory. Its state is never stored, because the ledgers are the record of
 * a run without a server.
 */
public final class MemoryEngine implements Engine, AutoCloseable {
  private static final Duration TICK = Duration.ofMillis(100);
  private static final int TICKS_A_SECOND = 10;

  /**
   * A member no longer has what this run left there. No saga may go on without it, since nobody has
   * asked for that.
   */
  public static final class MemberLost extends Problem {
    MemberLost(String node) {
      super(
          "node "
              + node
              + " has changed while this run was cut off from it, as by another run or a restore. This run has stopped, and what it was applying may not be applied; run it again, which settles that first");
    }
  }

  /** The run that the engine serves. It is called without the engine's lock. */
  public interface Run {
    /** Has the requests decided, and sees to it that workers carry them out. */
    List<Entry> around(Supplier<List<Entry>> deciding);

    /** Called several times a second while a caller waits. It may throw. */
    void whileWaiting();

    Map<String, Object> ask(List<String> nodes, Inquiry inquiry);
  }

  private final Log log;
  private final Run run;
  private final FleetView fleet;
  private final List<SagaRecovered> recovered;
  private final FleetIndex index;
  private final Set<String> members;
  private final Liveness liveness = new Liveness();
  private final Outputs.Works works = Outputs.Works.in(new HashMap<>());
  private final List<Log.Following> threads = new ArrayList<>();

  /** Once it is set, nothing more is ordered or answered. */
  private @Nullable String lostMember;

  /** The log holds the announcements that were read with the ledgers. */
  public MemoryEngine(Log log, LedgerReading.Result read, Run run) {
    this.log = log;
    fleet = read.fleet();
    recovered = read.sagas();
    this.run = run;
    index = new FleetIndex(fleet, new MemoryStore(), false);
    members =
        fleet.nodes().stream()
            .filter(NodeView::isMember)
            .map(NodeView::name)
            .collect(Collectors.toCollection(HashSet::new));
  }

  /** Begins to read what workers report, and to keep time. */
  public void start(Consumer<Throwable> onFailure) {

    recovered.stream()
        .filter(saga -> saga.getVersion() > 0)
        .forEach(saga -> append(Outputs.withoutScript(fleet, saga)));
    threads.add(
        log.follow(
            Outcome.class,
            log.end(Outcome.class),
            stored -> decide(Source.OUTCOMES, stored.offset(), new Inputs.Input(stored.record())),
            onFailure));
    threads.add(
        log.follow(
            Heartbeat.class, 0, stored -> liveness.hear(log.fleet(), stored.record()), onFailure));
    Thread clock = Threads.daemon("deadlines", this::keepTime);
    clock.setUncaughtExceptionHandler((same, error) -> onFailure.accept(error));
    clock.start();
    threads.add(clock::interrupt);
  }

  @Override
  public Log log() {
    return log;
  }

  @Override
  public Liveness liveness() {
    return liveness;
  }

  @Override
  public List<Entry> decide(List<?> requests, Sender sender) {
    return run.around(() -> decideNow(requests, sender));
  }

  /**
   * For the run's own requests. They are decided together, so that no worker's report comes between
   * them.
   */
  public synchronized List<Entry> decideNow(List<?> requests, Sender sender) {
    return requests.stream()
        .map(
            request ->
                decide(
                    Source.INTENTS,
                    fleet.intentsRead(),
                    new Inputs.Input(request, "", sender.name(), sender.user())))
        .toList();
  }

  @Override
  public boolean hasServer() {
    return false;
  }

  @Override
  public void catchUp() {}

  @Override
  public synchronized <T> T query(Function<FleetView, T> query) {
    requireMembers();
    return query.apply(fleet);
  }

  @Override
  public synchronized <T> T read(Function<FleetIndex, T> reading) {
    requireMembers();
    fleet.save().forEach(saga -> index.sagas().update(fleet, saga));
    return reading.apply(index);
  }

  @Override
  public boolean await(Duration limit, Predicate<FleetView> condition) {
    long deadline = System.nanoTime() + limit.toNanos();
    do {
      run.whileWaiting();
      synchronized (this) {
        if (Threads.await(
            this,
            Duration.ofNanos(Math.min(TICK.toNanos(), deadline - System.nanoTime())),
            () -> query(condition::test))) {
          return true;
        }
      }
    } while (System.nanoTime() < deadline);
    return false;
  }

  /** Each answer has time limits of its own. */
  @Override
  public Map<String, Object> ask(List<String> nodes, Inquiry inquiry, Duration patience) {
    return run.ask(nodes, inquiry);
  }

  private synchronized Entry decide(Source source, long offset, Inputs.Input input) {
    Entry entry = input.entry(fleet, log.fleetId(), source, 0, offset, System.currentTimeMillis());
    index.noteInput(entry);
    entry.setFacts(FleetDecider.decide(fleet, entry));
    Facts.of(entry, StandingChanged.class).stream()
        .filter(change -> change.getStanding() == Standing.MEMBER)
        .forEach(change -> members.add(change.getNode()));
    Facts.of(entry, LagNoted.class).forEach(leftOut -> members.remove(leftOut.getNode()));
    Facts.of(entry, StandingChanged.class).stream()
        .filter(
            change -> change.getStanding() != Standing.MEMBER && members.contains(change.getNode()))
        .findFirst()
        .ifPresent(change -> lostMember = requireNonNullElse(lostMember, change.getNode()));
    if (lostMember == null) {
      Outputs.publish(fleet, entry, works, this::append, this::append);
    }
    index.noteFacts(entry);
    if (lostMember != null || Outputs.isNews(entry)) {
      notifyAll();
    }
    return entry;
  }

  public synchronized boolean hasLostAMember() {
    return lostMember != null;
  }

  private void requireMembers() {
    if (lostMember != null) {
      throw new MemberLost(lostMember);
    }
  }

  private void keepTime() {
    Deadlines deadlines = new Deadlines(any -> log, liveness, List.of(fleet));
    try {
      for (long tick = 1; ; tick++) {
        Thread.sleep(TICK.toMillis());
        synchronized (this) {
          deadlines.run();
          if (tick % TICKS_A_SECOND == 0) {
            DueRecords.stillOpen(fleet).ifPresent(this::append);
          }
        }
      }
    } catch (InterruptedException closing) {
      // Asked to stop.
    }
  }

  private void append(SpecificRecordBase record) {
    var unused = log.append(record);
  }

  @Override
  public void close() {
    threads.forEach(Log.Following::close);
  }
}
