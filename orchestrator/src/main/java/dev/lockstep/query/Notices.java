package dev.lockstep.query;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.input.Digests;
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
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.avro.specific.SpecificRecordBase;

/**
 * What a webhook is told, noted as the journal is read. Those of a partition are numbered from 0,
 * in the order of its entries.
 */
public final class Notices {
  /** What the entry at {@code offset} has brought about. */
  public record Notice(long offset, long time, List<ObjectNode> events) {}

  private final DiskStore store;

  Notices(DiskStore store) {
    this.store = store;
  }

  /** The states of the nodes that an entry is about, and the sagas whose end it corrects. */
  record Before(Map<String, String> states, List<SagaRecovered> corrections) {}

  /** Call it before the entry is applied. */
  static Before before(FleetView fleet, Entry entry) {
    Map<String, String> states = new LinkedHashMap<>();
    for (Object fact : entry.getFacts()) {
      if (fact instanceof NodeDeclared
          || fact instanceof NodeArrived
          || fact instanceof NodeLost
          || fact instanceof NodeReturned
          || fact instanceof StandingChanged) {
        String name = (String) ((SpecificRecordBase) fact).get("node");
        NodeView node = fleet.exists() ? fleet.node(name) : null;
        states.put(name, node == null ? "" : NodeReports.state(node));
      }
    }
    return new Before(states, ReplayIndex.superseded(fleet, entry));
  }

  /**
   * Call it once the entry is applied. An ended saga no longer changes, so only its number is kept.
   */
  void note(FleetView fleet, Entry entry, long offset, Before before) {
    List<ObjectNode> events = new ArrayList<>();
    before
        .states()
        .forEach(
            (name, previous) -> {
              NodeView node = requireNonNull(fleet.node(name));
              if (!NodeReports.state(node).equals(previous)) {
                events.add(
                    event(fleet, entry, "node.changed", events.size())
                        .put("previous", previous.isEmpty() ? null : previous)
                        .set("node", NodeReports.node(fleet, node)));
              }
            });
    Facts.of(entry, SagaEnded.class)
        .forEach(
            ended ->
                events.add(
                    event(fleet, entry, "saga.ended", events.size()).put("saga", ended.getSaga())));
    before
        .corrections()
        .forEach(
            recovered ->
                events.add(
                    event(fleet, entry, "saga.ended", events.size())
                        .put("saga", recovered.getOutline().getNumber())));
    if (!events.isEmpty()) {
      long count = count(entry.getPartition());
      ObjectNode notice = Reports.object().put("offset", offset).put("time", entry.getTime());
      notice.putArray("events").addAll(events);
      store.put(key(entry.getPartition(), count), notice.toString().getBytes(UTF_8));
      store.putNumber(key(entry.getPartition(), -1), count + 1);
    }
  }

  /** The first one from an offset of the journal on. */
  Optional<Notice> next(int partition, long from) {
    long low = 0;
    for (long high = count(partition); low < high; ) {
      long middle = (low + high) / 2;
      if (read(partition, middle).path("offset").asLong() < from) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    if (low == count(partition)) {
      return Optional.empty();
    }
    JsonNode notice = read(partition, low);
    return Optional.of(
        new Notice(
            notice.path("offset").asLong(),
            notice.path("time").asLong(),
            notice
                .path("events")
                .valueStream()
                .map(event -> withSaga((ObjectNode) event))
                .toList()));
  }

  private ObjectNode withSaga(ObjectNode event) {
    if (!event.has("saga")) {
      return event;
    }
    FleetView fleet = new FleetView(event.path("fleet").asText(), store);
    return event.set("saga", Reports.saga(fleet, fleet.saga(event.path("saga").asLong())));
  }

  /** Its id is the same on every server, and after a restore no other event has it. */
  private static ObjectNode event(FleetView fleet, Entry entry, String type, int position) {
    return Reports.object()
        .put(
            "id",
            Digests.of(
                List.of(fleet.id(), entry.getSource(), entry.getOffset(), entry.getTime(), position)
                    .toString(),
                24))
        .put("type", type)
        .put("time", Reports.time(entry.getTime()))
        .put("fleet", fleet.name());
  }

  private long count(int partition) {
    return store.number(key(partition, -1), 0);
  }

  private JsonNode read(int partition, long number) {
    return Reports.parse(requireNonNull(store.get(key(partition, number))));
  }

  /** With -1, that of their count. */
  private static String key(int partition, long number) {
    return "notice/" + partition + "/" + number;
  }
}
