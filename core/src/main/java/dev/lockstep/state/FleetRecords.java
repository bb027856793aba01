package dev.lockstep.state;

import static java.util.Objects.requireNonNull;

import dev.lockstep.input.Digests;
import dev.lockstep.log.Codec;
import dev.lockstep.schemas.FleetState;
import dev.lockstep.schemas.Migration;
import dev.lockstep.schemas.MigrationState;
import dev.lockstep.schemas.NodeState;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.SagaState;
import dev.lockstep.schemas.Tenancy;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.apache.avro.specific.SpecificRecord;
import org.jspecify.annotations.Nullable;

/**
 * One fleet's records. Sagas are read from the store one by one, so the work for an input does not
 * grow with the history.
 */
public final class FleetRecords {
  public static final String FLEET_KEYS = "fleet/";
  public static final String SAGA_KEYS = "saga/";
  public static final String MIGRATION_KEYS = "migration/";

  /** What a stored link to a saga has where there is none. */
  static final long NO_SAGA = -1;

  enum Keeping {
    STORED,
    /**
     * Of a saga that has ended only what a decider can still ask is stored, which does not grow
     * with the fleet or the script.
     */
    STORED_FOR_DECIDING,
    /** Nothing is encoded, and nothing forgotten. */
    IN_MEMORY
  }

  final String name;
  final TallyCache tallies = new TallyCache();
  private final StateStore store;
  private final Keeping keeping;
  private final Map<Long, SagaState> sagas = new HashMap<>();
  private final Map<String, Long> newIds = new HashMap<>();
  private final Map<String, MigrationState> newMigrations = new HashMap<>();
  private final Set<Long> changed = new HashSet<>();
  private @Nullable FleetState fleet;

  FleetRecords(String name, StateStore store, Keeping keeping) {
    this.keeping = keeping;
    this.name = name;
    this.store = store;
    byte[] stored = store.get(FLEET_KEYS + name);
    fleet = stored == null ? null : Codec.FLEET.decode(stored);
  }

  private FleetRecords(FleetRecords saved) {
    keeping = saved.keeping;
    name = saved.name;
    store = saved.store;
    fleet = saved.fleet;
  }

  /** It shares the fleet's decoded state, and keeps the sagas that it reads to itself. */
  FleetRecords reader() {
    return new FleetRecords(this);
  }

  /** Puts a state that was taken elsewhere into a store. */
  public static void restore(
      String name,
      StateStore store,
      @Nullable FleetState fleet,
      List<SagaState> sagas,
      List<MigrationState> migrations) {
    if (fleet != null) {
      FleetRecords records = new FleetRecords(name, store, Keeping.STORED);
      records.create(fleet);
      sagas.forEach(records::add);
      migrations.forEach(records::note);
      records.save();
    }
  }

  boolean exists() {
    return fleet != null;
  }

  FleetState fleet() {
    return requireNonNull(fleet);
  }

  void create(FleetState state) {
    fleet = state;
  }

  @Nullable NodeState node(String node) {
    return Lists.find(fleet().getNodes(), NodeState::getName, node);
  }

  /** The numbers of the sagas that have started and not ended. */
  List<Long> active() {
    List<Long> active = new ArrayList<>(fleet().getUrgentRunning());
    if (fleet().getRunning() != NO_SAGA) {
      active.add(fleet().getRunning());
    }
    return active;
  }

  /** The stored field has the name of an older mechanism. */
  List<Long> queuedRounds() {
    return fleet().getPromised();
  }

  List<SagaState> recoveredSagas() {
    return keeping == Keeping.IN_MEMORY
        ? sagas.values().stream().filter(saga -> saga.getOutline().getNumber() < 0).toList()
        : store.scan(SAGA_KEYS + name + "/-").stream().map(Codec.SAGA::decode).toList();
  }

  /**
   * Writes what has changed, and forgets every saga but those that the next input will need.
   * Returns the sagas written, in the order of their numbers.
   */
  List<SagaState> save() {
    List<SagaState> written = changed.stream().sorted().map(n -> saga(n.longValue())).toList();
    changed.clear();
    if (keeping == Keeping.IN_MEMORY) {
      return written;
    }
    store.put(FLEET_KEYS + name, Codec.FLEET.encode(fleet()));
    written.forEach(
        saga ->
            store.put(
                sagaKey(saga.getOutline().getNumber()),
                Codec.SAGA.encode(
                    keeping == Keeping.STORED || !new SagaView(saga).hasEnded()
                        ? saga
                        : withoutDetail(saga))));
    newIds.forEach(
        (id, number) ->
            store.put(idKey(id), ByteBuffer.allocate(Long.BYTES).putLong(number).array()));
    newMigrations.forEach(
        (key, state) -> store.put(migrationKey(key), Codec.MIGRATION.encode(state)));
    newMigrations.clear();
    newIds.clear();
    sagas
        .keySet()
        .removeIf(
            number ->
                !active().contains(number)
                    && !queuedRounds().contains(number)
                    && !fleet().getUrgentQueue().contains(number));
    return written;
  }

  @Nullable MigrationState migration(String key) {
    byte[] stored =
        keeping == Keeping.IN_MEMORY || newMigrations.containsKey(key)
            ? null
            : store.get(migrationKey(key));
    return stored == null ? newMigrations.get(key) : Codec.MIGRATION.decode(stored);
  }

  /** Reads them all, so it is not for every input. */
  List<MigrationState> migrations() {
    Map<String, MigrationState> all = new TreeMap<>();
    store.scan(migrationKeys()).stream()
        .map(Codec.MIGRATION::decode)
        .forEach(state -> all.put(state.getMigration().getKey(), state));
    all.putAll(newMigrations);
    return List.copyOf(all.values());
  }

  boolean knows(long number) {
    return sagas.containsKey(number) || store.get(sagaKey(number)) != null;
  }

  private String sagaKey(long number) {
    return SAGA_KEYS + name + "/" + number;
  }

  private String migrationKeys() {
    return MIGRATION_KEYS + name + "/";
  }

  private String idKey(String id) {
    return "id/" + name + "/" + id;
  }

  void note(MigrationState state) {
    newMigrations.put(state.getMigration().getKey(), state);
  }

  SagaState change(long number) {
    SagaState saga = saga(number);
    saga.setRevision(saga.getRevision() + 1);
    changed.add(number);
    return saga;
  }

  void add(SagaState saga) {
    long number = saga.getOutline().getNumber();
    sagas.put(number, saga);
    newIds.put(saga.getOutline().getId(), number);
    changed.add(number);
  }

  SagaState saga(long number) {
    return sagas.computeIfAbsent(
        number, n -> Codec.SAGA.decode(requireNonNull(store.get(sagaKey(n)))));
  }

  @Nullable SagaState saga(String id) {
    Long number = newIds.get(id);
    if (number != null) {
      return saga(number);
    }
    byte[] stored = store.get(idKey(id));
    return stored == null ? null : saga(ByteBuffer.wrap(stored).getLong());
  }

  private String migrationKey(String key) {
    return migrationKeys() + Digests.of(key, 32);
  }

  private static SagaState withoutDetail(SagaState ended) {
    return SagaState.newBuilder(ended)
        .setParts(List.of())
        .setWarnings(List.of())
        .setReshaped(List.of())
        .setSetback(null)
        .setFaults(List.of())
        .setWave(null)
        .build();
  }

  /**
   * A history that is recovered can show that there are tenants before anyone has given their
   * pattern.
   */
  @Nullable Migration migratedBeside(Migration migration) {
    return !HistoryKeys.nameOf(migration).isEmpty()
        ? fleet().getMigratedIn().get(HistoryKeys.prefixOf(migration))
        : HistoryKeys.isOfTenants(migration) ? fleet().getTenantsMigrated() : fleet().getMigrated();
  }

  Tenancy.Builder tenancy() {
    return fleet().getTenancy() == null
        ? Tenancy.newBuilder().setPattern("")
        : Tenancy.newBuilder(fleet().getTenancy());
  }

  void requirePhase(long saga, SpecificRecord fact, Phase... allowed) {
    Facts.require(List.of(allowed).contains(saga(saga).getPhase()), fact);
  }

  NodeState knownNode(String node) {
    return requireNonNull(node(node));
  }
}
