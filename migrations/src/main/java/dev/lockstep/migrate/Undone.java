package dev.lockstep.migrate;

import dev.lockstep.document.HistoryReport;
import dev.lockstep.schemas.MigrationStatus;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;

/** What a fleet's history says about migrations that are undone, on trial, or only partly there. */
public final class Undone {
  private final Map<String, HistoryReport.Entry> entries = new LinkedHashMap<>();
  private final boolean any;

  public Undone(HistoryReport history) {
    Stream.concat(history.migrations().stream(), history.undone().stream())
        .forEach(entry -> entries.put(entry.key(), entry));
    any = !history.undone().isEmpty();
  }

  /** Whether any migration has been undone, and not applied since. */
  public boolean any() {
    return any;
  }

  public boolean has(String key) {
    return is(key, entry -> entry.state() == MigrationStatus.UNDONE);
  }

  /** The id of the last attempt to undo a migration, whatever has become of it. */
  public Optional<String> attempt(String key) {
    return Optional.ofNullable(entries.get(key))
        .map(HistoryReport.Entry::undo)
        .map(HistoryReport.UndoAttempt::saga);
  }

  /** The keys of those whose down part has failed after some of its steps had committed. */
  public List<String> partly() {
    return entries.keySet().stream()
        .filter(key -> is(key, entry -> entry.undo() != null && entry.undo().partly()))
        .toList();
  }

  public boolean isOnTrial(String key) {
    return is(key, HistoryReport.Entry::trial);
  }

  /** Whether it has failed after some of its own steps had committed. */
  boolean isPartlyApplied(String key) {
    return is(key, HistoryReport.Entry::partly);
  }

  private boolean is(String key, Predicate<HistoryReport.Entry> test) {
    return entries.containsKey(key) && test.test(entries.get(key));
  }
}
