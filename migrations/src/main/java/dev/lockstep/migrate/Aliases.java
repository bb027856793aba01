package dev.lockstep.migrate;

import dev.lockstep.tools.MigrationFile;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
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
    List<MigrationFile> unknown =
        new ArrayList<>(
            directory.files.stream().filter(file -> !history.containsKey(file.key())).toList());
    Map<String, String> aliases = new HashMap<>();
    for (Recorded record : unclaimed.values()) {
      // Both data.sql and v2/data.sql end as db/v2/data.sql does; the nearer one is meant.
      unknown.stream()
          .filter(
              file -> directory.tool.isRecordedAs(file, record.key(), record.name(), record.rank()))
          .min(
              Comparator.comparingInt(
                  file -> Math.abs(file.key().length() - record.key().length())))
          .ifPresent(
              file -> {
                unknown.remove(file);
                aliases.put(file.key(), record.key());
              });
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
