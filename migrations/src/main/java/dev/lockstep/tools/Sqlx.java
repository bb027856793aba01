package dev.lockstep.tools;

import dev.lockstep.tools.Folder.Entry;
import java.nio.file.Path;
import java.util.Optional;
import java.util.regex.Pattern;

/**
 * sqlx: {@code N_x.sql} or {@code N_x.up.sql}. Any folder of numbered files that shows no other
 * tool is read so.
 */
class Sqlx extends NumberedTool {
  private static final Pattern NO_TRANSACTION =
      Pattern.compile("(?i)\\s*--[ \\t]*no-transaction\\b");

  Sqlx(Folder folder, Choices choices) {
    this("sqlx", folder, choices);
  }

  Sqlx(String name, Folder folder, Choices choices) {
    super(name, folder, choices);
  }

  /** The files alone cannot tell the two apart. */
  @Override
  public String word() {
    return "golang-migrate or sqlx";
  }

  @Override
  Optional<Sign> sign(Entry entry) {
    return when(entry.isSql() && isNumbered(entry), Sign.NUMBER);
  }

  @Override
  Body read(Path path, String text) {
    return new Body(path, text, NO_TRANSACTION.matcher(text).lookingAt());
  }

  @Override
  public boolean owns(HistoryTable table) {
    return table.has("version", "success") && !table.has("installed_rank");
  }

  @Override
  public Applied applied(HistoryTable table) {
    Applied applied = listed(table, "version", "installed_on");
    table.rows().stream()
        .filter(row -> row.is("success", false))
        .forEach(row -> applied.addUnfinished(row.text("version")));
    return applied;
  }
}
