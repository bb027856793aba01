package dev.lockstep.query;

import static java.util.Objects.requireNonNull;

import dev.lockstep.report.SagaIndex;
import dev.lockstep.schemas.CancelRequested;
import dev.lockstep.schemas.ConsentGiven;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.SagaAccepted;
import dev.lockstep.schemas.SagaApproved;
import dev.lockstep.schemas.SagaEnded;
import dev.lockstep.schemas.SagaMadeUrgent;
import dev.lockstep.schemas.SagaQueued;
import dev.lockstep.schemas.SagaRecovered;
import dev.lockstep.schemas.SagaStarted;
import dev.lockstep.schemas.UrgencyRequested;
import dev.lockstep.state.Facts;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.StateStore;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import org.apache.avro.specific.SpecificRecordBase;
import org.jspecify.annotations.Nullable;

/**
 * A fleet's state in the view, with what a replay needs to begin at any saga. An epoch ends before
 * each entry that touches a saga that is not active, and the last value of every record in each
 * epoch is kept.
 */
final class ReplayIndex implements StateStore {
  final FleetView fleetView;

  private final DiskStore store;
  private final String fleet;
  private long epoch;

  ReplayIndex(DiskStore store, String fleet) {
    this.store = store;
    this.fleet = fleet;
    epoch = store.number("epoch/" + fleet, 0);
    fleetView = new FleetView(fleet, this);
  }

  void apply(Entry entry, long offset) {

    List<Long> touched =
        entry.getFacts().stream()
            .flatMap(fact -> sagaOf(fact).stream())
            .filter(saga -> !fleetView.exists() || fleetView.active(saga).isEmpty())
            .distinct()
            .toList();
    if (!touched.isEmpty()) {
      save();
      touched.forEach(saga -> store.putNumber(key(saga) + hex(offset), epoch));
      store.putNumber("epoch/" + fleet, ++epoch);
    }
    List<Long> superseded =
        superseded(fleetView, entry).stream()
            .map(
                recovered ->
                    requireNonNull(fleetView.saga(recovered.getOutline().getId())).number())
            .toList();
    Facts.apply(fleetView, entry);
    superseded.forEach(new SagaIndex(store, fleet)::drop);
    for (Object fact : entry.getFacts()) {
      if (fact instanceof SagaStarted started) {
        store.putNumber("started/" + key(started.getSaga()), offset);
      } else if (fact instanceof SagaEnded ended) {
        store.putNumber("ended/" + key(ended.getSaga()), offset);
      }
    }
  }

  /**
   * Call it before the entry is applied. Gives what the ledgers show to have committed, although
   * this log has not seen it do so.
   */
  static List<SagaRecovered> superseded(FleetView fleet, Entry entry) {
    return Facts.of(entry, SagaRecovered.class).stream()
        .filter(
            recovered ->
                recovered.getVersion() > 0
                    && Optional.ofNullable(fleet.saga(recovered.getOutline().getId()))
                        .filter(known -> !known.isRecovered() && !known.isCommitted())
                        .isPresent())
        .toList();
  }

  void save() {
    if (fleetView.exists()) {
      SagaIndex index = new SagaIndex(store, fleet);
      fleetView.save().forEach(saga -> index.update(fleetView, saga));
    }
  }

  /** A saga that still runs goes on to {@code newest}. */
  List<Stretch> stretches(List<Long> sagas, long newest) {
    List<Stretch> all = new ArrayList<>();
    for (long saga : sagas) {
      for (String offset : store.keysDescending(key(saga), 0, Integer.MAX_VALUE)) {
        long first = HexFormat.fromHexDigitsToLong(offset);
        all.add(
            new Stretch(
                store.number(key(saga) + offset, 0),
                first,
                first == store.number("started/" + key(saga), -1)
                    ? store.number("ended/" + key(saga), newest)
                    : first));
      }
    }
    all.sort(Comparator.comparingLong(Stretch::first));
    Deque<Stretch> merged = new ArrayDeque<>();
    for (Stretch next : all) {
      Stretch before =
          !merged.isEmpty() && merged.getLast().last() + 1 >= next.first()
              ? merged.removeLast()
              : next;
      merged.add(new Stretch(before.epoch(), before.first(), Math.max(before.last(), next.last())));
    }
    return List.copyOf(merged);
  }

  /** The offset of the entry that accepted or recovered the saga. */
  long firstEntry(long saga) {
    List<String> offsets = store.keysDescending(key(saga), 0, Integer.MAX_VALUE);
    return HexFormat.fromHexDigitsToLong(offsets.get(offsets.size() - 1));
  }

  static byte @Nullable [] past(DiskStore store, String key, long epoch) {
    return store.floor(pastKeys(key), hex(epoch));
  }

  @Override
  public byte @Nullable [] get(String key) {
    return store.get(key);
  }

  @Override
  public void put(String key, byte[] value) {
    store.put(key, value);
    store.put(pastKeys(key) + hex(epoch), value);
  }

  @Override
  public List<byte[]> scan(String prefix) {
    return store.scan(prefix);
  }

  @Override
  public void remove(String key) {
    throw new UnsupportedOperationException("a fleet's state forgets nothing");
  }

  private static Optional<Long> sagaOf(Object fact) {
    if (fact instanceof SagaAccepted accepted) {
      return Optional.of(accepted.getOutline().getNumber());
    }
    if (fact instanceof SagaRecovered recovered) {
      return Optional.of(recovered.getOutline().getNumber());
    }
    boolean aboutOneSaga =
        fact instanceof SagaQueued
            || fact instanceof SagaStarted
            || fact instanceof SagaApproved
            || fact instanceof ConsentGiven
            || fact instanceof SagaMadeUrgent
            || fact instanceof UrgencyRequested
            || fact instanceof CancelRequested
            || fact instanceof SagaEnded;
    return aboutOneSaga
        ? Optional.of((Long) ((SpecificRecordBase) fact).get("saga"))
        : Optional.empty();
  }

  /** No id holds a control character, so no key's past is a prefix of another's. */
  private static String pastKeys(String key) {
    return "past/" + key + "\n";
  }

  private String key(long saga) {
    return "trail/" + fleet + "/" + saga + "/";
  }

  private static String hex(long number) {
    return HexFormat.of().toHexDigits(number);
  }
}
