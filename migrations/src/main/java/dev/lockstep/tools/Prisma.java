package dev.lockstep.tools;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.output.Scripts;
import dev.lockstep.schemas.HistoryTool;
import dev.lockstep.tools.Folder.Entry;
import java.nio.file.Files;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Prisma: {@code STAMP_x/migration.sql}. Stamps repeat, so a folder's whole name is its identity.
 */
final class Prisma extends FolderTool {
  private static final Pattern PROVIDER = Pattern.compile("(?m)^\\s*provider\\s*=\\s*\"(\\w+)\"");

  Prisma(Folder folder, Choices choices) {
    super("prisma", "migration.sql", folder, choices);
  }

  @Override
  Optional<Sign> sign(Entry entry) {
    return when(
        isScript(entry) && !Files.exists(entry.path().resolveSibling(Drizzle.SNAPSHOT)), Sign.OWN);
  }

  @Override
  boolean take(Entry entry) {
    if (entry.isNamed("migration_lock\\.toml")) {
      Matcher provider = PROVIDER.matcher(Folder.text(entry.path()));
      if (provider.find() && !provider.group(1).matches("(?i)postgres(ql)?")) {
        throw new FilesRefused(
            entry.path(),
            null,
            "its provider is "
                + provider.group(1)
                + "; give the folder that was made for PostgreSQL");
      }
    }
    return super.take(entry);
  }

  @Override
  public boolean owns(HistoryTable table) {
    return table.has("migration_name");
  }

  @Override
  public boolean runsBesideItsHistory() {
    return true;
  }

  @Override
  public Applied applied(HistoryTable table) {
    Applied applied = new Applied();
    for (HistoryTable.Row row : table.rows()) {
      String name = row.text("migration_name");
      if (row.has("finished_at") && !row.has("rolled_back_at")) {
        applied.add(name);
      } else if (!row.has("rolled_back_at")) {
        applied.addUnfinished(name);
      }
    }
    return applied;
  }

  @Override
  public Optional<Keeping> keeping() {
    return Optional.of(
        new Keeping(
            HistoryTool.PRISMA,
            "_prisma_migrations",
            file ->
                Optional.of(
                    new Keeping.Entry(
                        file.name(),
                        "",
                        file.name(),
                        Hashes.hex("SHA-256", Scripts.read(file.path(), UTF_8))))));
  }
}
