package dev.lockstep.tools;

import dev.lockstep.tools.Folder.Entry;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;

/** Diesel: {@code VERSION_x/up.sql}, in the order of the versions as text, without their dashes. */
final class Diesel extends FolderTool {
  static final String TABLE = "__diesel_schema_migrations";
  private static final Pattern NO_TRANSACTION =
      Pattern.compile("(?im)^\\s*run_in_transaction\\s*=\\s*false\\b");

  Diesel(Folder folder, Choices choices) {
    super("diesel", "up.sql", folder, choices);
  }

  @Override
  Optional<Sign> sign(Entry entry) {
    return when(isScript(entry), Sign.OWN);
  }

  @Override
  public Optional<String> normal(String version) {
    return Optional.of(version.split("_", 2)[0].replace("-", ""));
  }

  @Override
  public boolean isCalled(MigrationFile file, String text) {
    return normal(text).filter(file.version()::equals).isPresent();
  }

  @Override
  Body read(Path path, String text) {
    Path metadata = path.resolveSibling("metadata.toml");
    return new Body(
        path, text, Files.exists(metadata) && NO_TRANSACTION.matcher(Folder.text(metadata)).find());
  }

  @Override
  public boolean owns(HistoryTable table) {
    return table.name().equals(TABLE) || table.columns().equals(Set.of("version", "run_on"));
  }

  @Override
  public Applied applied(HistoryTable table) {
    return listed(table, "version", "run_on");
  }
}
