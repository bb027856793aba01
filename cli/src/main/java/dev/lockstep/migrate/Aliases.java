package dev.lockstep.migrate;

import static java.util.Objects.requireNonNull;

import dev.lockstep.tools.MigrationFile;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * Finds migrations that the history has under another key. That happens when a folder is read as
 * another tool's than before, or given from another level; it must not make them run again.
 */
final class Aliases {
  private Aliases() {}

  /** The recorded key, by the key that a file has today. */
  static Map<String, String> of(Directory directory, Map<String, Recorded> history) {
    Map<String, Recorded> unclaimed = new LinkedHashMap<>(history);
    directory.files.forEach(file -> unclaimed.remove(file.key()));
    Map<String, String> aliases = new HashMap<>();
    for (MigrationFile file : directory.files) {
      if (!history.containsKey(file.key())) {
        unclaimed.values().stream()
            .filter(
                record ->
                    directory.tool.isRecordedAs(file, record.key(), record.name(), record.rank()))
            .findFirst()
            .ifPresent(
                record ->
                    aliases.put(file.key(), requireNonNull(unclaimed.remove(record.key())).key()));
      }
    }
    return aliases;
  }

  /** Files of change sets that were once applied as a single migration, with that record. */
  static Map<Path, Recorded> appliedWhole(
      List<MigrationFile> files, Map<String, Recorded> history) {
    Map<String, Recorded> byName =
        history.values().stream()
            .filter(Recorded::stands)
            .collect(Collectors.toMap(Recorded::name, record -> record, (first, second) -> second));
    Map<Path, Recorded> whole = new LinkedHashMap<>();
    for (MigrationFile file : files) {
      Recorded record =
          file.name().contains("::") ? byName.get(String.valueOf(file.path().getFileName())) : null;
      if (record != null) {
        whole.put(file.path(), record);
      }
    }
    return whole;
  }
}
