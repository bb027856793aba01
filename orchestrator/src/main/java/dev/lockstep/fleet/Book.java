package dev.lockstep.fleet;

import static java.util.Objects.requireNonNull;

import dev.lockstep.events.Codec;
import dev.lockstep.events.Digests;
import dev.lockstep.events.Epochs;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.FleetState;
import dev.lockstep.schemas.MigrationState;
import dev.lockstep.schemas.NodeState;
import dev.lockstep.schemas.Part;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.Progress;
import dev.lockstep.schemas.SagaState;
import dev.lockstep.schemas.Standing;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One fleet's state. Sagas are read from the shelf one by one, so work per input does not grow with
 * history. Only {@link Evolution} changes it. Not safe for use by several threads.
 */
public final class Book {
  public static final String FLEET_KEYS = "fleet/";
  public static final String SAGA_KEYS = "saga/";
  public static final String MIGRATION_KEYS = "migration/";

  /** The number that stands for no saga. */
  public static final long NONE = -1;

  private final String name;
  private final Shelf shelf;
  private final Map<Long, SagaState> sagas = new HashMap<>();
  private final Map<String, Long> newIds = new HashMap<>();
  private final Map<String, MigrationState> newMigrations = new HashMap<>();
  private final Set<Long> changed = new HashSet<>();
  private @Nullable FleetState fleet;

  public Book(String name, Shelf shelf) {
    this.name = name;
    this.shelf = shelf;
    byte[] stored = shelf.get(FLEET_KEYS + name);
    fleet = stored == null ? null : Codec.FLEET.decode(stored);
  }

  public String name() {
    return name;
  }

  public boolean exists() {
    return fleet != null;
  }

  public FleetState fleet() {
    return requireNonNull(fleet);
  }

  public @Nullable NodeState node(String node) {
    return find(fleet().getNodes(), NodeState::getName, node);
  }

  public static @Nullable Part part(SagaState saga, String node) {
    return find(saga.getParts(), Part::getNode, node);
  }

  /** False once its node has stopped being a member. */
  public static boolean takesPart(Part part) {
    return part.getProgress() != Progress.LEFT;
  }

  /** The roles that the workers log in as. */
  public List<String> roles() {
    return fleet().getNodes().stream()
        .filter(node -> node.getStanding() != Standing.REMOVED)
        .map(NodeState::getAnnounced)
        .filter(Objects::nonNull)
        .map(Announced::getRole)
        .distinct()
        .toList();
  }

  /** The version that every member has confirmed. */
  public long confirmed() {
    SagaState running = exists() ? running() : null;
    boolean pending =
        running != null
            && running.getPhase() == Phase.COMMITTING
            && running.getParts().stream()
                .anyMatch(
                    part ->
                        part.getProgress() == Progress.COMMITTING
                            || part.getProgress() == Progress.STUCK);
    return exists() ? fleet().getVersion() - (pending ? 1 : 0) : 0;
  }

  /** Whether it is past its point of no return. */
  public static boolean isCommitted(SagaState saga) {
    return saga.getPhase() == Phase.COMMITTING || saga.getPhase() == Phase.COMMITTED;
  }

  /** Whether it can still end either way. */
  public static boolean isUndecided(SagaState saga) {
    return saga.getPhase() == Phase.QUEUED
        || saga.getPhase() == Phase.STAGING
        || saga.getPhase() == Phase.HELD
        || saga.getPhase() == Phase.PREPARING;
  }

  public SagaState saga(long number) {
    return sagas.computeIfAbsent(
        number, n -> Codec.SAGA.decode(requireNonNull(shelf.get(sagaKey(n)))));
  }

  public @Nullable SagaState saga(String id) {
    Long number = newIds.get(id);
    if (number != null) {
      return saga(number);
    }
    byte[] stored = shelf.get(idKey(id));
    return stored == null ? null : saga(ByteBuffer.wrap(stored).getLong());
  }

  public @Nullable MigrationState migration(String key) {
    byte[] stored = newMigrations.containsKey(key) ? null : shelf.get(migrationKey(key));
    return stored == null ? newMigrations.get(key) : Codec.MIGRATION.decode(stored);
  }

  /** Reads them all, so it is not for every input. */
  public List<MigrationState> migrations() {
    Map<String, MigrationState> all = new TreeMap<>();
    shelf.scan(migrationKeys()).stream()
        .map(Codec.MIGRATION::decode)
        .forEach(state -> all.put(state.getMigration().getKey(), state));
    all.putAll(newMigrations);
    return List.copyOf(all.values());
  }

  /** Those that have been saved. */
  public List<SagaState> recoveredSagas() {
    return shelf.scan(SAGA_KEYS + name + "/-").stream().map(Codec.SAGA::decode).toList();
  }

  /** It was read from a ledger, and has no intent in this log; so its number is negative. */
  public static boolean isRecovered(SagaState saga) {
    return saga.getOutline().getNumber() < 0;
  }

  /** In the order of the names; {@link Epochs#NONE} for a node that has never announced itself. */
  public List<Long> epochs(List<String> nodes) {
    return nodes.stream().map(node -> requireNonNull(node(node)).getAnnouncedAt()).toList();
  }

  private String migrationKeys() {
    return MIGRATION_KEYS + name + "/";
  }

  public boolean knows(long number) {
    return sagas.containsKey(number) || shelf.get(sagaKey(number)) != null;
  }

  public @Nullable SagaState running() {
    return fleet().getRunning() == NONE ? null : saga(fleet().getRunning());
  }

  /** Whether a round is open or promised, so that workers may be voting. */
  boolean awaitsVotes() {
    return hasOpenRound() || !fleet().getPromised().isEmpty();
  }

  public boolean hasOpenRound() {
    SagaState running = running();
    return running != null && running.getRoundOpen();
  }

  public static boolean hasEnded(SagaState saga) {
    return saga.getPhase() == Phase.COMMITTED
        || saga.getPhase() == Phase.ABORTED
        || saga.getPhase() == Phase.REHEARSED;
  }

  /**
   * Writes what has changed, and forgets every saga but the running and promised ones. Returns the
   * sagas written.
   */
  public List<SagaState> save() {
    List<SagaState> written = changed.stream().sorted().map(n -> saga(n.longValue())).toList();
    shelf.put(FLEET_KEYS + name, Codec.FLEET.encode(fleet()));
    written.forEach(
        saga -> shelf.put(sagaKey(saga.getOutline().getNumber()), Codec.SAGA.encode(saga)));
    newIds.forEach(
        (id, number) ->
            shelf.put(idKey(id), ByteBuffer.allocate(Long.BYTES).putLong(number).array()));
    newMigrations.forEach(
        (key, state) -> shelf.put(migrationKey(key), Codec.MIGRATION.encode(state)));
    newMigrations.clear();
    changed.clear();
    newIds.clear();
    sagas
        .keySet()
        .removeIf(
            number -> number != fleet().getRunning() && !fleet().getPromised().contains(number));
    return written;
  }

  /** Puts a state that was taken elsewhere on a shelf. */
  public static void restore(
      String name,
      Shelf shelf,
      @Nullable FleetState fleet,
      List<SagaState> sagas,
      List<MigrationState> migrations) {
    if (fleet != null) {
      Book book = new Book(name, shelf);
      book.create(fleet);
      sagas.forEach(book::add);
      migrations.forEach(book::note);
      book.save();
    }
  }

  void create(FleetState state) {
    fleet = state;
  }

  void add(SagaState saga) {
    long number = saga.getOutline().getNumber();
    sagas.put(number, saga);
    newIds.put(saga.getOutline().getId(), number);
    changed.add(number);
  }

  SagaState change(long number) {
    SagaState saga = saga(number);
    saga.setRevision(saga.getRevision() + 1);
    changed.add(number);
    return saga;
  }

  /** The saga with the earlier steps of its chain, in order. */
  public static List<Long> chain(SagaState saga) {
    return Stream.concat(
            saga.getOutline().getEarlier().stream(), Stream.of(saga.getOutline().getNumber()))
        .toList();
  }

  private String sagaKey(long number) {
    return SAGA_KEYS + name + "/" + number;
  }

  void note(MigrationState state) {
    newMigrations.put(state.getMigration().getKey(), state);
  }

  private String migrationKey(String key) {
    return migrationKeys() + Digests.of(key, 32);
  }

  private String idKey(String id) {
    return "id/" + name + "/" + id;
  }

  private static <T> @Nullable T find(List<T> sorted, Function<T, String> nameOf, String name) {
    int low = 0;
    int high = sorted.size() - 1;
    while (low <= high) {
      int middle = (low + high) >>> 1;
      int order = nameOf.apply(sorted.get(middle)).compareTo(name);
      if (order == 0) {
        return sorted.get(middle);
      }
      if (order < 0) {
        low = middle + 1;
      } else {
        high = middle - 1;
      }
    }
    return null;
  }
}
