package dev.lockstep.replay;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.events.Codec;
import dev.lockstep.events.EventLog;
import dev.lockstep.events.Problem;
import dev.lockstep.events.Secrets;
import dev.lockstep.fleet.Book;
import dev.lockstep.fleet.Evolution;
import dev.lockstep.fleet.Shelf;
import dev.lockstep.query.Journal;
import dev.lockstep.query.JournalView;
import dev.lockstep.query.Stretch;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.Planned;
import dev.lockstep.schemas.Submit;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Function;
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
    List<Long> chain = view.query(fleet, book -> Book.chain(requireNonNull(book.saga(id))));
    List<Recording.Segment> segments = new ArrayList<>();
    Set<String> digests = new HashSet<>();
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
            entries.add(withoutSecrets(entry, id, digests));
          });
      segments.add(segment(fleet, entries, key -> view.recordBefore(stretch, key)));
    }
    Recording recording = new Recording(fleet, id, segments);
    return digests.isEmpty() ? recording : Recording.read(blanked(recording.toJson(), digests));
  }

  /** Finds out which records the entries read, by running them. */
  private static Recording.Segment segment(
      String fleet, List<Entry> entries, Function<String, byte @Nullable []> past) {
    Map<String, byte[]> read = new TreeMap<>();
    Function<String, byte @Nullable []> noting =
        key -> {
          byte[] value = past.apply(key);
          if (value != null) {
            read.put(key, value);
          }
          return value;
        };
    Book decided = new Book(fleet, Shelf.over(noting));
    var unused = entries.stream().anyMatch(entry -> Difference.of(decided, entry).isPresent());
    Book evolved = new Book(fleet, Shelf.over(noting));
    entries.forEach(entry -> Evolution.apply(evolved, entry));
    // A chain's report shows its earlier steps.
    decode(read, Book.SAGA_KEYS, Codec.SAGA)
        .forEach(saga -> saga.getOutline().getEarlier().forEach(evolved::knows));
    return new Recording.Segment(
        decode(read, Book.FLEET_KEYS, Codec.FLEET).stream().findFirst().orElse(null),
        decode(read, Book.SAGA_KEYS, Codec.SAGA),
        decode(read, Book.MIGRATION_KEYS, Codec.MIGRATION),
        entries);
  }

  private static <T extends SpecificRecordBase> List<T> decode(
      Map<String, byte[]> records, String prefix, Codec<T> codec) {
    return records.entrySet().stream()
        .filter(record -> record.getKey().startsWith(prefix))
        .map(record -> codec.decode(record.getValue()))
        .toList();
  }

  /**
   * The hash of a script whose rest is shown would let its password be guessed, so such hashes are
   * collected.
   */
  private static Entry withoutSecrets(Entry entry, String id, Set<String> digests) {
    if (entry.getInput() instanceof Planned planned) {
      Submit submit = planned.getSubmit();
      String shown = Recording.accepts(entry, id) ? Secrets.mask(submit.getSql()) : "";
      if (!shown.isEmpty() && !shown.equals(submit.getSql())) {
        digests.add(planned.getScriptDigest());
        planned.getPlans().forEach(plan -> digests.add(plan.getDigest()));
        Optional.ofNullable(submit.getMigrating())
            .ifPresent(migrating -> digests.add(migrating.getMigration().getChecksum()));
      }
      submit.setSql(shown);
    }
    return entry;
  }

  private static JsonNode blanked(JsonNode json, Set<String> digests) {
    for (String field : List.of("scriptDigest", "planDigest", "digest", "checksum")) {
      json.findParents(field).stream()
          .filter(parent -> digests.contains(parent.path(field).asText()))
          .forEach(parent -> ((ObjectNode) parent).put(field, "masked"));
    }
    return json;
  }
}
