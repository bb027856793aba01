package dev.lockstep.migrate;

import dev.lockstep.tools.Choices;
import dev.lockstep.tools.Folder;
import dev.lockstep.tools.Placeholders;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * How migration folders are read.
 *
 * @param format names the tool; without it the files tell
 * @param skip globs of names that are no migrations
 */
public record Reading(
    @Nullable String format,
    List<String> skip,
    List<String> schemas,
    Placeholders placeholders,
    List<String> contexts,
    String labels) {
  public Directory read(List<Path> roots, UnaryOperator<String> session) {
    return new Directory(new Folder(roots, skip), choices(session), format);
  }

  public Choices choices(UnaryOperator<String> session) {
    return new Choices(placeholders, contexts, labels, session);
  }

  public Optional<SchemaSetting> schema() {
    return schemas.isEmpty() ? Optional.empty() : Optional.of(new SchemaSetting(schemas));
  }

  /** For what only the nodes know. */
  public static String standIn(String what) {
    return what.equals("schema")
        ? "public"
        : what.equals("table") ? "flyway_schema_history" : "the_" + what;
  }
}
