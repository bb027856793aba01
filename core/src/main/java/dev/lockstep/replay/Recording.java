package dev.lockstep.replay;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.input.Problem;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.FleetState;
import dev.lockstep.schemas.MigrationState;
import dev.lockstep.schemas.Planned;
import dev.lockstep.schemas.SagaAccepted;
import dev.lockstep.schemas.SagaState;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.avro.specific.SpecificRecordBase;
import org.jspecify.annotations.Nullable;

/**
 * All that is needed to replay one saga, and the form of an exported file. The journal holds other
 * sagas' inputs between a saga's acceptance and its start, so there may be several segments.
 */
public record Recording(String fleet, String saga, List<Segment> segments) {
  private static final String FORMAT = "lockstep saga 1";

  /** Entries in a row, after the part of the fleet's state that they read. */
  public record Segment(
      @Nullable FleetState fleet,
      List<SagaState> sagas,
      List<MigrationState> migrations,
      List<Entry> entries) {}

  /** Throws a {@link Problem} that says what is wrong. */
  public static Recording read(JsonNode json) {
    if (!json.path("format").asText().equals(FORMAT)
        || !json.path("fleet").isTextual()
        || !json.path("saga").isTextual()
        || json.at("/segments/0/entries").isEmpty()) {
      throw new Problem(
          json.path("format").asText().matches("lockstep saga ([2-9]|\\d\\d+)")
              ? "a newer Lockstep has exported it"
              : "it is not a saga that Lockstep has exported");
    }
    List<Segment> segments = new ArrayList<>();
    for (int i = 0; i < json.path("segments").size(); i++) {
      String at = "/segments/" + i;
      segments.add(
          new Segment(
              json.at(at + "/before/fleet").isNull()
                  ? null
                  : AvroJson.read(
                      FleetState.class, json.at(at + "/before/fleet"), at + "/before/fleet"),
              list(json, at + "/before/sagas", SagaState.class),
              list(json, at + "/before/migrations", MigrationState.class),
              list(json, at + "/entries", Entry.class)));
    }
    return new Recording(json.path("fleet").asText(), json.path("saga").asText(), segments);
  }

  public ObjectNode toJson() {
    ObjectNode json =
        JsonNodeFactory.instance
            .objectNode()
            .put("format", FORMAT)
            .put("fleet", fleet)
            .put("saga", saga);
    for (Segment segment : segments) {
      ObjectNode written = json.withArray("segments").addObject();
      ObjectNode before =
          written
              .putObject("before")
              .set("fleet", segment.fleet() == null ? null : AvroJson.write(segment.fleet()));
      segment.sagas().stream().map(AvroJson::write).forEach(before.putArray("sagas")::add);
      segment.migrations().stream()
          .map(AvroJson::write)
          .forEach(before.putArray("migrations")::add);
      segment.entries().stream().map(AvroJson::write).forEach(written.putArray("entries")::add);
    }
    return json;
  }

  /** The saga's script, as far as it is shown. */
  String script() {
    return segments.stream()
        .flatMap(segment -> segment.entries().stream())
        .filter(entry -> accepts(entry, saga))
        .findFirst()
        .map(
            entry ->
                entry.getInput() instanceof Planned planned ? planned.getSubmit().getSql() : "")
        .orElse("");
  }

  public static boolean accepts(Entry entry, String saga) {
    return entry.getFacts().stream()
        .anyMatch(
            fact ->
                fact instanceof SagaAccepted accepted
                    && accepted.getOutline().getId().equals(saga));
  }

  private static <T extends SpecificRecordBase> List<T> list(
      JsonNode json, String at, Class<T> type) {
    if (!json.at(at).isArray()) {
      throw new Problem(at + " is missing");
    }
    return IntStream.range(0, json.at(at).size())
        .mapToObj(i -> AvroJson.read(type, json.at(at).path(i), at + "/" + i))
        .toList();
  }
}
