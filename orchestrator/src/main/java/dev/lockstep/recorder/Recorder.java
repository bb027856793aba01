package dev.lockstep.recorder;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.events.EventLog;
import dev.lockstep.input.Problem;
import dev.lockstep.input.Secrets;
import dev.lockstep.log.Codec;
import dev.lockstep.query.Journal;
import dev.lockstep.query.JournalView;
import dev.lockstep.query.Stretch;
import dev.lockstep.replay.Difference;
import dev.lockstep.replay.Recording;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.Planned;
import dev.lockstep.schemas.Submit;
import dev.lockstep.state.Facts;
import dev.lockstep.state.FleetRecords;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.StateStore;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.apache.avro.specific.SpecificRecordBase;
import org.jspecify.annotations.Nullable;

/**
 * Takes a saga's recording from the journal, reading only the stretches that the view has noted for
 * it.
 */
public final class Recorder {
  private static final int MOST_ENTRIES = 200_000;

  private Recorder() {}

  /**
   * The saga must be known to the view. Passwords are masked, and other sagas' scripts left out: no
   * decider reads a script.
   */
  public static Recording of(EventLog log, JournalView view, String fleet, String id) {
    List<Long> chain = view.query(fleet, fleetView -> requireNonNull(fleetView.saga(id)).chain());
    List<Recording.Segment> segments = new ArrayList<>();

    for (Stretch stretch : view.stretches(fleet, chain)) {
      List<Entry> entries = new ArrayList<>();
      Journal.read(
          log,
          fleet,
          stretch.first(),
          stretch.last() + 1,
          entry -> {
            if (entries.size() == MOST_ENTRIES) {
              throw new Problem(
                  "the saga has more than the "
                      + MOST_ENTRIES
                      + " inputs that can be replayed at once; use replay --all");
            }
            entries.add(withoutSecrets(entry, id));
          });
      segments.add(segment(fleet, entries, key -> view.recordBefore(stretch, key), view::keys));
    }
    return Recording.read(withoutHashes(new Recording(fleet, id, segments).toJson()));
  }

  /** Finds out which records the entries read, by running them. */
  private static Recording.Segment segment(
      String fleet,
      List<Entry> entries,
      Function<String, byte @Nullable []> past,
      Function<String, List<String>> keys) {
    Map<String, byte[]> read = new TreeMap<>();
    Function<String, byte @Nullable []> noting =
        key -> {
          byte[] value = past.apply(key);
          if (value != null) {
            read.put(key, value);
          }
          return value;
        };
    FleetView decided = new FleetView(fleet, StateStore.over(noting, keys));
    var unused = entries.stream().anyMatch(entry -> Difference.of(decided, entry, 0).isPresent());
    FleetView evolved = new FleetView(fleet, StateStore.over(noting, keys));
    entries.forEach(entry -> Facts.apply(evolved, entry));
    // A chain's report shows its earlier steps.
    decode(read, FleetRecords.SAGA_KEYS, Codec.SAGA)
        .forEach(saga -> saga.getOutline().getEarlier().forEach(evolved::knows));
    return new Recording.Segment(
        decode(read, FleetRecords.FLEET_KEYS, Codec.FLEET).stream().findFirst().orElse(null),
        decode(read, FleetRecords.SAGA_KEYS, Codec.SAGA),
        decode(read, FleetRecords.MIGRATION_KEYS, Codec.MIGRATION),
        entries);
  }

  private static <T extends SpecificRecordBase> List<T> decode(
      Map<String, byte[]> records, String prefix, Codec<T> codec) {
    return records.entrySet().stream()
        .filter(record -> record.getKey().startsWith(prefix))
        .map(record -> codec.decode(record.getValue()))
        .toList();
  }

  private static Entry withoutSecrets(Entry entry, String id) {
    if (entry.getInput() instanceof Planned planned) {
      Submit submit = planned.getSubmit();
      UnaryOperator<String> mask = sql -> Recording.accepts(entry, id) ? Secrets.mask(sql) : "";
      submit.setSql(mask.apply(submit.getSql()));
      submit.setUndo(Optional.ofNullable(submit.getUndo()).map(mask).orElse(null));
    }
    return entry;
  }

  /**
   * A script's hash would let its masked password be guessed. The deciders only compare hashes, so
   * numbers can stand for them.
   */
  private static JsonNode withoutHashes(JsonNode json) {
    Map<String, String> numbers = new HashMap<>();
    for (String field : List.of("scriptDigest", "planDigest", "undoDigest", "digest", "checksum")) {
      json.findParents(field).stream()
          .filter(parent -> !parent.path(field).asText().isEmpty())
          .forEach(
              parent ->
                  ((ObjectNode) parent)
                      .put(
                          field,
                          numbers.computeIfAbsent(
                              parent.path(field).asText(), hash -> "hash " + numbers.size())));
    }
    return json;
  }
}
