package dev.lockstep.query;

import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_NULL;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.annotation.JsonUnwrapped;
import dev.lockstep.document.Json;
import dev.lockstep.document.NodeReport;
import dev.lockstep.document.SagaReport;
import dev.lockstep.input.Digests;
import dev.lockstep.report.FleetIndex;
import dev.lockstep.report.NodeReports;
import dev.lockstep.report.SagaReports;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.NodeArrived;
import dev.lockstep.schemas.NodeDeclared;
import dev.lockstep.schemas.NodeLost;
import dev.lockstep.schemas.NodeReturned;
import dev.lockstep.schemas.SagaEnded;
import dev.lockstep.schemas.SagaRecovered;
import dev.lockstep.schemas.StandingChanged;
import dev.lockstep.state.Facts;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.NodeView;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.avro.specific.SpecificRecordBase;
import org.jspecify.annotations.Nullable;

/**
 * What a webhook is told, noted as the journal is read. Those of a partition are numbered from 0,
 * in the order of its entries.
 */
public final class Notices {
  /** What the entry at {@code offset} has brought about. */
  public record Notice(long offset, long time, List<Event> events) {}

  /**
   * What is posted. Its id is the same on every server, and after a restore no other event has it.
   */
  public record Event(
      String id,
      String type,
      Instant time,
      String fleet,
      @JsonUnwrapped @Nullable NodeChange change,
      @JsonInclude(NON_NULL) @Nullable SagaReport saga) {}

  public record NodeChange(NodeReport.@Nullable State previous, NodeReport node) {}

  /** An ended saga no longer changes, so only its number is stored. */
  private record Noted(
      String id,
      String fleet,
      NodeReport.@Nullable State previous,
      @Nullable NodeReport node,
      long saga) {}

  private record Stored(long offset, long time, List<Noted> events) {}

  private final DiskStore store;

  Notices(DiskStore store) {
    this.store = store;
  }

  /** The states of the nodes that an entry is about, and the sagas whose end it corrects. */
  record Before(Map<String, Optional<NodeReport.State>> states, List<SagaRecovered> corrections) {}

  /** Call it before the entry is applied. */
  static Before before(FleetView fleet, Entry entry) {
    Map<String, Optional<NodeReport.State>> states = new LinkedHashMap<>();
    for (Object fact : entry.getFacts()) {
      if (fact instanceof NodeDeclared
          || fact instanceof NodeArrived
          || fact instanceof NodeLost
          || fact instanceof NodeReturned
          || fact instanceof StandingChanged) {
        String name = (String) ((SpecificRecordBase) fact).get("node");
        NodeView node = fleet.exists() ? fleet.node(name) : null;
        states.put(name, Optional.ofNullable(node).map(NodeReports::state));
      }
    }
    return new Before(states, ReplayIndex.superseded(fleet, entry));
  }

  /** Call it once the entry is applied. */
  void note(FleetView fleet, Entry entry, long offset, Before before) {
    List<Noted> events = new ArrayList<>();
    Supplier<String> id =
        () ->
            Digests.of(
                List.of(
                        fleet.id(),
                        entry.getSource(),
                        entry.getOffset(),
                        entry.getTime(),
                        events.size())
                    .toString(),
                24);
    before
        .states()
        .forEach(
            (name, previous) -> {
              NodeView node = requireNonNull(fleet.node(name));
              if (!previous.equals(Optional.of(NodeReports.state(node)))) {
                events.add(
                    new Noted(
                        id.get(),
                        fleet.name(),
                        previous.orElse(null),
                        NodeReports.node(fleet, node, true),
                        0));
              }
            });
    Stream.concat(
            Facts.of(entry, SagaEnded.class).stream().map(SagaEnded::getSaga),
            before.corrections().stream().map(recovered -> recovered.getOutline().getNumber()))
        .forEach(saga -> events.add(new Noted(id.get(), fleet.name(), null, null, saga)));
    if (!events.isEmpty()) {
      long count = count(entry.getPartition());
      store.put(
          key(entry.getPartition(), count),
          Json.bytes(new Stored(offset, entry.getTime(), events)));
      store.putNumber(key(entry.getPartition(), -1), count + 1);
    }
  }

  /** The first one from an offset of the journal on. */
  Optional<Notice> next(int partition, long from) {
    long low = 0;
    for (long high = count(partition); low < high; ) {
      long middle = (low + high) / 2;
      if (read(partition, middle).offset() < from) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    if (low == count(partition)) {
      return Optional.empty();
    }
    Stored notice = read(partition, low);
    return Optional.of(
        new Notice(
            notice.offset(),
            notice.time(),
            notice.events().stream()
                .map(noted -> event(noted, Instant.ofEpochMilli(notice.time())))
                .toList()));
  }

  private Event event(Noted noted, Instant time) {
    if (noted.node() != null) {
      return new Event(
          noted.id(),
          "node.changed",
          time,
          noted.fleet(),
          new NodeChange(noted.previous(), noted.node()),
          null);
    }
    FleetView fleet = new FleetView(noted.fleet(), store);
    return new Event(
        noted.id(),
        "saga.ended",
        time,
        noted.fleet(),
        null,
        SagaReports.of(new FleetIndex(fleet, store, true), fleet.saga(noted.saga())));
  }

  private long count(int partition) {
    return store.number(key(partition, -1), 0);
  }

  private Stored read(int partition, long number) {
    return Json.read(requireNonNull(store.get(key(partition, number))), Stored.class);
  }

  /** With -1, that of their count. */
  private static String key(int partition, long number) {
    return "notice/" + partition + "/" + number;
  }
}
