package dev.lockstep.migrate;

import dev.lockstep.document.HistoryReport;
import dev.lockstep.request.SentFile;
import dev.lockstep.request.SentRow;
import dev.lockstep.schemas.ToolRow;
import dev.lockstep.tools.MigrationFile.Role;
import java.time.Instant;
import java.util.LinkedHashMap;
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
    @Nullable Instant time,
    boolean urgent) {
  /** By key. */
  public static Map<String, Recorded> all(HistoryReport history) {
    Map<String, Recorded> records = new LinkedHashMap<>();
    for (HistoryReport.Entry record : history.migrations()) {
      records.put(
          record.key(),
          new Recorded(
              record.key(),
              record.name(),
              record.rank(),
              record.checksum(),
              record.behind() ? State.BEHIND : State.valueOf(record.state().name()),
              record.saga(),
              record.time(),
              record.urgent()));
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

  public boolean isMigration() {
    return !Role.CALLBACK.hasKey(key) && !Role.SCHEMA.hasKey(key);
  }

  /** As a request names it. */
  public SentFile named() {
    return new SentFile(key, name, rank, checksum, null, false, null);
  }

  public SentFile sent(Script script, @Nullable ToolRow row) {
    return new SentFile(
        key,
        name,
        rank,
        checksum,
        script.source().sql(),
        script.steps(),
        row == null ? null : SentRow.of(row));
  }
}
