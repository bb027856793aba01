package dev.lockstep.migrate;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.input.Problem;
import dev.lockstep.input.Quoting;
import dev.lockstep.tools.Body;
import dev.lockstep.tools.Content;
import dev.lockstep.tools.MigrationFile;
import dev.lockstep.tools.MigrationFile.Role;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * The schema of {@code --schema}. It enters the history as a migration of its own, whose checksum
 * is its name, so that the fleet remembers it, the ledgers keep it, and a later node creates it.
 */
public record SchemaSetting(List<String> names) {
  /** What {@code --mark-applied} calls it. */
  public static final String WORD = "schema";

  private static final String KEY = Role.SCHEMA.key(WORD);

  /** As with Flyway, all of them are created, and the first leads the search path. */
  public SchemaSetting {
    names = names.stream().map(String::strip).toList();
    if (names.stream()
        .anyMatch(
            name ->
                name.isEmpty() || name.getBytes(UTF_8).length > 63 || name.equals("lockstep"))) {
      throw new Problem("--schema takes a name of 1 to 63 bytes, other than lockstep");
    }
  }

  /** Also if creating it has failed, so that a forgotten flag does not send the files elsewhere. */
  public static Optional<SchemaSetting> remembered(Map<String, Recorded> history) {
    return Optional.ofNullable(history.get(KEY))
        .map(record -> new SchemaSetting(List.of(record.checksum())));
  }

  public String first() {
    return names.get(0);
  }

  /** CREATE SCHEMA IF NOT EXISTS would need the right to create one also where it exists. */
  public MigrationFile file() {
    String creating =
        names.stream()
            .map(
                name ->
                    "IF pg_catalog.to_regnamespace("
                        + Quoting.literal(Quoting.name(name))
                        + ") IS NULL THEN CREATE SCHEMA "
                        + Quoting.name(name)
                        + "; END IF; ")
            .collect(Collectors.joining("", "BEGIN ", "END"));
    Path flag = Path.of("--schema");
    return new MigrationFile(
        Role.SCHEMA,
        WORD,
        KEY,
        WORD + " " + first(),
        "",
        flag,
        Content.of(() -> new Body(flag, "DO " + Quoting.dollars(creating), false), this::first));
  }

  /** Without a line break, so that the file's lines keep their numbers. */
  String searchPath() {
    return "SELECT pg_catalog.set_config('search_path', "
        + Quoting.literal(Quoting.name(first()) + ", ")
        + " || pg_catalog.current_setting('search_path'), false); ";
  }
}
