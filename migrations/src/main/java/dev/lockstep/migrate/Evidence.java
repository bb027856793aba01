package dev.lockstep.migrate;

import dev.lockstep.input.Problem;
import dev.lockstep.tools.Applied;
import dev.lockstep.tools.HistoryTable;
import dev.lockstep.tools.MigrationFile;
import dev.lockstep.tools.MigrationFile.Role;
import dev.lockstep.tools.Tool;
import java.util.HashSet;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** One history table, as one tool reads it. */
record Evidence(Tool tool, HistoryTable table, Applied applied) {
  /** Empty if the tool cannot read the folder, or the table is not its own. */
  static Optional<Evidence> of(Tool tool, HistoryTable table) {
    try {
      return tool.owns(table)
          ? Optional.of(new Evidence(tool, table, tool.applied(table)))
          : Optional.empty();
    } catch (Problem notItsFolder) {
      return Optional.empty();
    }
  }

  boolean has(MigrationFile file) {
    return applied.versions.containsKey(file.role().key(file.version())) || covers(file);
  }

  boolean covers(MigrationFile file) {
    return applied.through != null
        && file.isVersioned()
        && file.rank().compareTo(tool.rank(applied.through)) <= 0;
  }

  String checksum(MigrationFile file) {
    return applied.versions.getOrDefault(file.role().key(file.version()), "");
  }

  /**
   * Whether it says that any of the directory's files has run. Another tool's table counts if it
   * has a file's name or number, because a team that changes tools often keeps those.
   */
  boolean concerns(Directory directory) {
    if (tool.name().equals(directory.tool.name())) {
      // Without a file below it, a baseline still says that the database is not empty.
      return !applied.doubts.isEmpty()
          || applied.through != null
          || directory.files.stream().anyMatch(this::has);
    }
    Set<String> known = new HashSet<>();
    Stream.concat(applied.versions.keySet().stream(), Stream.ofNullable(applied.through))
        .forEach(
            version -> {
              known.add(version.replaceFirst("::.*", "").replaceFirst(".*/", ""));
              known.add(version.matches("\\d+") ? Tool.number(version).orElseThrow() : version);
            });
    return directory.files.stream()
        .filter(file -> file.role() != Role.CALLBACK)
        .anyMatch(
            file ->
                Stream.of(
                        file.version(),
                        file.name(),
                        file.name().replaceFirst("(\\.up)?\\.\\w+$", ""),
                        Tool.number(file.name()).orElse(file.name()))
                    .anyMatch(known::contains));
  }
}
