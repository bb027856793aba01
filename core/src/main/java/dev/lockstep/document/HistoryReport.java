package dev.lockstep.document;

import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_DEFAULT;
import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_EMPTY;
import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_NULL;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.lockstep.schemas.MigrationStatus;
import dev.lockstep.schemas.Phase;
import io.soabase.recordbuilder.core.RecordBuilder;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One of a fleet's histories of migrations.
 *
 * @param undone those that are pending again
 * @param unlabelled the ids of recovered sagas of which the ledgers say nothing more
 * @param history its name, unless it is the default one
 * @param histories all of the fleet's
 * @param findings the failures in any of them
 * @param needsBase the fleet cannot make a new tenant until it is given a base
 */
public record HistoryReport(
    long version,
    boolean perTenant,
    List<Entry> migrations,
    List<Entry> undone,
    List<String> unlabelled,
    @JsonInclude(NON_NULL) @Nullable String history,
    @JsonInclude(NON_EMPTY) List<String> otherHistories,
    @JsonInclude(NON_DEFAULT) boolean needsBase,
    List<Named> histories,
    List<FindingReport> findings) {
  /** In a fleet without tenants no history is {@code shared}. */
  public record Named(@Nullable String name, boolean shared) {}

  /**
   * A migration.
   *
   * @param behind it has aborted only because the file before it did not commit
   * @param partly it has failed after some of its steps had committed
   * @param version the fleet's version that it made, or 0 if Lockstep has not run it
   */
  @RecordBuilder
  public record Entry(
      String key,
      String name,
      String rank,
      String checksum,
      MigrationStatus state,
      boolean behind,
      boolean urgent,
      boolean partly,
      @Nullable String saga,
      Instant time,
      @JsonInclude(NON_DEFAULT) long version,
      @JsonInclude(NON_DEFAULT) boolean trial,
      @JsonInclude(NON_NULL) @Nullable UndoAttempt undo) {}

  public record UndoAttempt(String saga, Phase state, boolean partly) {}
}
