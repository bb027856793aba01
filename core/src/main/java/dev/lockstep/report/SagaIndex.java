package dev.lockstep.report;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.saga.Setbacks;
import dev.lockstep.schemas.Phase;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.SagaView;
import dev.lockstep.state.SortedStore;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Lists of a fleet's sagas in the order of their arrival, with their counts: one for each {@link
 * SagaFilter}.
 */
public final class SagaIndex {
  private static final long NONE = Long.MIN_VALUE;

  private final SortedStore store;
  private final String fleet;

  public SagaIndex(SortedStore store, String fleet) {
    this.store = store;
    this.fleet = fleet;
  }

  /** Call it for earlier sagas first. */
  public void update(FleetView fleetView, SagaView saga) {
    long number = saga.number();
    Phase before = listedPhase(number);
    if (before == saga.phase() || store.get(own("dropped", number)) != null) {
      return;
    }
    Set<String> old = before == null ? Set.of() : listsOf(number, before);
    if (before == null) {
      place(number);
    }
    leader(fleetView, saga).ifPresent(leader -> store.putNumber(own("leader", number), leader));
    Set<String> now = listsOf(number, saga.phase());
    old.stream().filter(list -> !now.contains(list)).forEach(list -> takeOut(list, number));
    for (String list : now) {
      if (!old.contains(list)) {
        store.put(list + position(number), new byte[] {1});
        add(list, 1);
      }
    }
    store.put(own("phase", number), saga.phase().name().getBytes(UTF_8));
    if (saga.isCommitted()) {
      store.putNumber(versionKey(saga.version()), number);
    }
  }

  /**
   * For a saga whose id now belongs to one that was recovered. Its own end would say that nothing
   * was applied.
   */
  public void drop(long saga) {
    Phase listed = listedPhase(saga);
    if (listed != null) {
      listsOf(saga, listed).forEach(list -> takeOut(list, saga));
      store.remove(own("phase", saga));
    }
    store.putNumber(own("dropped", saga), saga);
  }

  /** Newest first. */
  public List<Long> page(SagaFilter filter, long offset, int limit) {
    return store.keysDescending(list(filter), offset, limit).stream()
        .map(key -> Long.parseLong(key.substring(Math.max(0, key.indexOf('-'))), 16))
        .toList();
  }

  public long count(SagaFilter filter) {
    return store.number("count/" + list(filter), 0);
  }

  public long count(@Nullable Phase phase) {
    return count(new SagaFilter(phase, false, null));
  }

  long sagaOfVersion(long version) {
    return store.number(versionKey(version), -1);
  }

  /** For a follower: the saga whose own failure has stopped it. */
  Optional<Long> leaderOf(long saga) {
    return Optional.of(store.number(own("leader", saga), NONE)).filter(leader -> leader != NONE);
  }

  private Optional<Long> leader(FleetView fleetView, SagaView saga) {
    if (saga.phase() != Phase.ABORTED || !saga.parts().isEmpty() || Setbacks.wasCancelled(saga)) {
      return Optional.empty();
    }
    return Stream.concat(
            Stream.ofNullable(saga.outline().getAfter()), saga.outline().getAlsoAfter().stream())
        .map(fleetView::saga)
        .filter(Objects::nonNull)
        .filter(before -> before.number() < saga.number() && before.error() != null)
        .findFirst()
        .map(before -> leaderOf(before.number()).orElse(before.number()));
  }

  private @Nullable Phase listedPhase(long saga) {
    byte[] listed = store.get(own("phase", saga));
    return listed == null ? null : Phase.valueOf(new String(listed, UTF_8));
  }

  private Set<String> listsOf(long saga, Phase phase) {
    Long leader = leaderOf(saga).orElse(null);
    return Stream.of(null, phase)
        .flatMap(
            each ->
                Stream.of(
                    new SagaFilter(each, false, null),
                    new SagaFilter(each, leader == null, leader)))
        .map(this::list)
        .collect(Collectors.toSet());
  }

  /** Only an aborted saga can be a follower, so the other phases need no folded list. */
  private String list(SagaFilter filter) {
    Phase phase = filter.phase();
    String name = phase == null ? "all" : phase.name();
    if (phase == null || phase == Phase.ABORTED) {
      name =
          filter.behind() != null
              ? "behind " + filter.behind()
              : filter.fold() ? "folded " + name : name;
    } else if (filter.behind() != null) {
      name = "none";
    }
    return "list/" + fleet + "/" + name + "/";
  }

  private void takeOut(String list, long saga) {
    store.remove(list + position(saga));
    add(list, -1);
  }

  private void add(String list, int change) {
    store.putNumber("count/" + list, store.number("count/" + list, 0) + change);
  }

  private String own(String kind, long saga) {
    return kind + "/" + fleet + "/" + key(saga);
  }

  /** After a restore, what the ledgers bring back is newer than all that the log has. */
  private void place(long saga) {
    long newest = store.number("newest/" + fleet, NONE);
    if (saga < 0) {
      store.putNumber(own("after", saga), newest);
    } else {
      store.putNumber("newest/" + fleet, Math.max(newest, saga));
    }
  }

  private String position(long saga) {
    long after = saga < 0 ? store.number(own("after", saga), NONE) : NONE;
    return (after == NONE ? "" : key(after)) + key(saga);
  }

  /** Recovered sagas have negative numbers, and sort in the order of their versions. */
  private static String key(long number) {
    return (number < 0 ? "-" : "") + HexFormat.of().toHexDigits(Math.abs(number));
  }

  private String versionKey(long version) {
    return "version/" + fleet + "/" + version;
  }
}
