package dev.lockstep.tools;

import dev.lockstep.schemas.HistoryTool;
import dev.lockstep.tools.Folder.Entry;
import java.util.Optional;

/** golang-migrate: {@code N_x.up.sql}. Its history is one row, with the highest version. */
final class GolangMigrate extends Sqlx {
  private static final String PAIRED = "\\d.*\\.(up|down)\\.sql";

  private final boolean hasUpFiles;

  GolangMigrate(Folder folder, Choices choices) {
    super("golang-migrate", folder, choices);
    hasUpFiles = folder.entries.stream().anyMatch(entry -> entry.isNamed("\\d.*\\.up\\.sql"));
  }

  @Override
  Optional<Sign> sign(Entry entry) {
    return when(entry.isNamed(PAIRED), Sign.SUFFIX);
  }

  /** golang-migrate passes over a file with no direction, where sqlx runs it. */
  @Override
  boolean take(Entry entry) {
    return !(hasUpFiles && entry.isSql() && !entry.isNamed(PAIRED)) && super.take(entry);
  }

  @Override
  public boolean owns(HistoryTable table) {
    return table.has("version", "dirty");
  }

  @Override
  public Applied applied(HistoryTable table) {
    Applied applied = listed(table, "version");
    for (HistoryTable.Row row : table.rows()) {
      applied.through = normal(row.text("version")).orElse(null);
      if (row.is("dirty", true)) {
        applied.addUnfinished(row.text("version"));
      }
    }
    return applied;
  }

  @Override
  public Optional<Keeping> keeping() {
    return Optional.of(Keeping.ofNumbers(HistoryTool.GOLANG_MIGRATE, "schema_migrations"));
  }
}
