package dev.lockstep.tools;

import dev.lockstep.tools.Folder.Entry;
import java.util.Optional;

/** Supabase: {@code supabase/migrations/STAMP_x.sql}, in the order of the files' names. */
final class Supabase extends Tool {
  static final String SCHEMA = "supabase_migrations";

  /** Projects from before this time began with a dump of Supabase's own schemas. */
  private static final String FIRST_REAL_INIT = "20211209000000";

  Supabase(Folder folder, Choices choices) {
    super("supabase", folder, choices);
  }

  @Override
  Optional<Sign> sign(Entry entry) {
    return when(
        entry.isNamed("\\d+_.*\\.sql")
            && entry.root().toAbsolutePath().normalize().endsWith("supabase/migrations"),
        Sign.PLACE);
  }

  /** Supabase would run a down file like any other. */
  @Override
  boolean take(Entry entry) {
    if (!entry.isNamed("\\d+_.*\\.sql") || NumberedTool.saysDown(entry)) {
      return false;
    }
    String version = entry.name().split("_", 2)[0];
    if (entry.name().matches("\\d{14}_init\\.sql")
        && version.compareTo(FIRST_REAL_INIT) < 0
        && entry.equals(folder.entries.get(0))) {
      return notes.add(
          entry.path()
              + " does not run, because Supabase skips a first file called init from before December 2021; rename it if it should");
    }
    return add(entry, version, entry.name());
  }

  @Override
  String key(String version) {
    return number(version).orElse(version);
  }

  @Override
  public String rank(String version) {
    return TEXT_RANK + version + "_";
  }

  @Override
  public boolean owns(HistoryTable table) {
    return table.schema().equals(SCHEMA) && table.has("version");
  }

  @Override
  public boolean keepsHistoryApart(HistoryTable table) {
    return true;
  }

  @Override
  public Applied applied(HistoryTable table) {
    return listed(table, "version");
  }
}
