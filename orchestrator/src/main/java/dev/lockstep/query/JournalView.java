package dev.lockstep.query;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.lockstep.events.EventLog;
import dev.lockstep.events.Follower;
import dev.lockstep.events.Topic;
import dev.lockstep.input.Problem;
import dev.lockstep.log.Threads;
import dev.lockstep.report.FleetIndex;
import dev.lockstep.report.SagaIndex;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.Planned;
import dev.lockstep.schemas.TenantCensus;
import dev.lockstep.state.FleetRecords;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.NodeView;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BiFunction;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Function;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Follows the whole journal into a store on disk, by applying its facts. The store is only a cache:
 * deleted, it is built again. One lock guards it, and waiters are woken after every batch.
 */
public final class JournalView implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(JournalView.class);

  /**
   * Raise it when the store must hold something new about old entries. An older store is then built
   * again.
   */
  private static final long LAYOUT = 3;

  private final EventLog log;
  private final boolean narrates;
  private final Metrics metrics = new Metrics();
  private final DiskStore store;
  private final Map<String, ReplayIndex> indexes = new HashMap<>();

  /** Each fleet's state as queries share it. No fact is applied to one; it is dropped instead. */
  private final Map<String, FleetView> snapshots = new HashMap<>();

  private final Map<TopicPartition, Long> positions = new HashMap<>();
  private final Map<String, CompletableFuture<Entry>> expected = new ConcurrentHashMap<>();
  private final Follower follower;

  /** {@code narrates} makes it log what happens. */
  public JournalView(EventLog log, Path folder, boolean narrates, Consumer<Throwable> onFailure)
      throws IOException {
    this.narrates = narrates;
    this.log = log;
    store = new DiskStore(folder);
    store.putNumber("layout", LAYOUT);
    log.allPartitions(Topic.JOURNAL)
        .forEach(p -> positions.put(p, store.number(positionKey(p), 0)));
    try {
      store
          .keysDescending(FleetRecords.FLEET_KEYS, 0, Integer.MAX_VALUE)
          .forEach(fleet -> checkHome(new FleetView(fleet, store)));
    } catch (Problem e) {
      store.close();
      throw e;
    }
    follower =
        new Follower(
            "journal", log, Map.copyOf(positions), Follower.Gaps.FAIL, this::take, onFailure);
  }

  /**
   * Whether the view in a folder has read records that the journal does not hold, as after Kafka
   * was restored from a copy.
   */
  public static boolean isAheadOf(EventLog log, Path folder)
      throws IOException, InterruptedException {
    try (DiskStore store = new DiskStore(folder)) {
      for (TopicPartition partition : log.allPartitions(Topic.JOURNAL)) {
        if (store.number(positionKey(partition), 0) > 0
            && !EventLog.patiently(() -> holdsLastRead(log, store, partition))) {
          return true;
        }
      }
      return false;
    }
  }

  /** Whether the view in a folder was written by a release that kept other records there. */
  public static boolean isOutdated(Path folder) throws IOException {
    try (DiskStore store = new DiskStore(folder)) {
      return store.number("layout", 1) != LAYOUT;
    }
  }

  private static boolean holdsLastRead(EventLog log, DiskStore store, TopicPartition partition) {
    if (store.number(positionKey(partition), 0) > log.end(partition)) {
      return false;
    }
    long last = store.number("last/" + partition.partition(), -1);
    AtomicLong time = new AtomicLong(-1);
    if (last >= 0) {
      log.read(partition, last, last + 1, record -> time.set(record.timestamp()));
    }
    return time.get() == store.number("time/" + partition.partition(), -1);
  }

  /** The entry that will carry this token. Complete or cancel the future to stop expecting it. */
  public CompletableFuture<Entry> expect(String token) {
    CompletableFuture<Entry> entry = new CompletableFuture<>();
    expected.put(token, entry);
    var unused = entry.whenComplete((result, error) -> expected.remove(token));
    return entry;
  }

  /** Returns once everything that was journalled for the fleet before the call has been read. */
  public void catchUp(String fleet) {
    if (!catchUp(fleet, Duration.ofSeconds(20))) {
      throw new Problem("the server is still reading the journal; try again shortly");
    }
  }

  public boolean catchUp(String fleet, Duration limit) {
    TopicPartition partition = log.partition(Topic.JOURNAL, fleet);
    long end = log.end(partition);
    return await(limit, () -> positions.getOrDefault(partition, 0L) >= end);
  }

  /** Waits until the condition holds, testing it under the lock. Returns whether it does. */
  public synchronized boolean await(Duration limit, BooleanSupplier condition) {
    return Threads.await(this, limit, condition);
  }

  /** Runs a query on a view of its own, which must not outlive the call. */
  public synchronized <T> T query(String fleet, Function<FleetView, T> query) {
    return query.apply(reader(fleet));
  }

  private FleetView reader(String fleet) {
    FleetView snapshot = snapshots.get(fleet);
    if (snapshot == null) {
      snapshot = new FleetView(fleet, store);
      if (snapshot.exists()) {
        snapshots.put(fleet, snapshot);
      }
    }
    return snapshot.reader();
  }

  public synchronized <T> T read(String fleet, Function<FleetIndex, T> reading) {
    return reading.apply(new FleetIndex(reader(fleet), store, true));
  }

  /** The submit that a saga came from. A recovered saga has none. */
  public Optional<Planned> submitOf(String fleet, long saga) {
    long offset = read(fleet, any -> new ReplayIndex(store, fleet).firstEntry(saga));
    List<Planned> found = new ArrayList<>();
    Journal.read(
        log,
        fleet,
        offset,
        offset + 1,
        entry -> {
          if (entry.getInput() instanceof Planned planned) {
            found.add(planned);
          }
        });
    return found.stream().findFirst();
  }

  /** Where in the journal the sagas' inputs lie, in order and without overlap. */
  public synchronized List<Stretch> stretches(String fleet, List<Long> sagas) {
    return new ReplayIndex(store, fleet)
        .stretches(sagas, requireNonNull(positions.get(log.partition(Topic.JOURNAL, fleet))) - 1);
  }

  /** A record as it was when a stretch began. */
  public synchronized byte @Nullable [] recordBefore(Stretch stretch, String key) {
    return ReplayIndex.past(store, key, stretch.epoch());
  }

  /** The keys with a prefix that any record has had. */
  public synchronized List<String> keys(String prefix) {
    return store.keys(prefix);
  }

  /** The first that is from an offset of the journal on. */
  public synchronized Optional<Notices.Notice> notice(int partition, long from) {
    return new Notices(store).next(partition, from);
  }

  /** In Prometheus's text format. */
  public synchronized String metrics(
      BiFunction<FleetView, NodeView, Optional<TenantCensus>> tenants) {
    return metrics.scrape(
        fleets().stream().map(this::reader).toList(),
        (fleet, phase) -> new SagaIndex(store, fleet).count(phase),
        tenants);
  }

  public synchronized List<String> fleets() {
    return store.keysDescending(FleetRecords.FLEET_KEYS, 0, Integer.MAX_VALUE).stream()
        .sorted()
        .toList();
  }

  private synchronized void take(
      ConsumerRecords<byte[], byte[]> records, Map<TopicPartition, Long> reached) {
    if (reached.equals(positions)) {
      return;
    }
    Map<String, Entry> answers = new HashMap<>();
    Set<ReplayIndex> changed = new HashSet<>();
    for (ConsumerRecord<byte[], byte[]> record : records) {
      Entry entry = Journal.decode(record);
      store.putNumber("last/" + record.partition(), record.offset());
      store.putNumber("time/" + record.partition(), record.timestamp());
      if (!entry.getFleetId().isEmpty()) {
        ReplayIndex fleet =
            indexes.computeIfAbsent(
                new String(record.key(), UTF_8), name -> new ReplayIndex(store, name));
        Notices.Before before = Notices.before(fleet.fleetView, entry);
        FleetIndex index = new FleetIndex(fleet.fleetView, store, true);
        index.noteInput(entry);
        fleet.apply(entry, record.offset());
        index.noteFacts(entry);
        new Notices(store).note(fleet.fleetView, entry, record.offset(), before);
        changed.add(fleet);

        if (narrates) {
          ServerLog.log(LOG, fleet.fleetView, entry);
          metrics.note(fleet.fleetView, entry);
        }
        answers.put(entry.getToken(), entry);
      }
    }
    for (ReplayIndex fleet : changed) {
      checkHome(fleet.fleetView);
      fleet.save();
      snapshots.remove(fleet.fleetView.name());
    }
    positions.putAll(reached);
    reached.forEach((partition, position) -> store.putNumber(positionKey(partition), position));
    store.commit();
    answers.forEach(
        (token, entry) ->
            Optional.ofNullable(expected.get(token)).ifPresent(answer -> answer.complete(entry)));
    notifyAll();
  }

  /** A fleet's offsets mean something only in the partition and the topics where it began. */
  private void checkHome(FleetView fleetView) {
    if (fleetView.partition() != log.partitionOf(fleetView.name())) {
      throw new Problem(
          "the topics' partition count has changed, which has moved fleet "
              + fleetView.name()
              + " away from its history");
    }
    if (!fleetView.id().equals(log.fleetId(fleetView.name()))) {
      throw new Problem(
          "the outcomes topic is not the one that fleet " + fleetView.name() + " began with");
    }
  }

  private static String positionKey(TopicPartition partition) {
    return "position/" + partition.partition();
  }

  @Override
  public void close() {
    follower.close();
    synchronized (this) {
      store.close();
      notifyAll();
    }
  }
}
