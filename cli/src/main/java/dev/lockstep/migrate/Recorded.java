package dev.lockstep.migrate;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.tools.MigrationFile.Role;
import java.util.LinkedHashMap;
import java.util.Locale;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What the fleet's history says of one migration. */
public record Recorded(
    String key,
    String name,
    String rank,
    String checksum,
    State state,
    @Nullable String saga,
    @Nullable String time,
    boolean urgent) {
  /** By key, from the document of {@code GET /migrations}. */
  public static Map<String, Recorded> all(JsonNode history) {
    Map<String, Recorded> records = new LinkedHashMap<>();
    for (JsonNode record : history.path("migrations")) {
      records.put(
          record.path("key").asText(),
          new Recorded(
              record.path("key").asText(),
              record.path("name").asText(),
              record.path("rank").asText(),
              record.path("checksum").asText(),
              record.path("behind").asBoolean()
                  ? State.BEHIND
                  : State.valueOf(record.path("state").asText().toUpperCase(Locale.ROOT)),
              record.path("saga").textValue(),
              record.path("time").textValue(),
              record.path("urgent").asBoolean()));
    }
    return records;
  }

  /** Whether it is applied, or on its way. */
  public boolean stands() {
    return state != State.FAILED && state != State.BEHIND;
  }

  /** Whether a new file that sorts before it is late. */
  boolean closesEarlierRanks() {
    return state != State.MARKED && state != State.QUEUED && !urgent;
  }

  boolean isMigration() {
    return !Role.CALLBACK.hasKey(key) && !Role.SCHEMA.hasKey(key);
  }
}
