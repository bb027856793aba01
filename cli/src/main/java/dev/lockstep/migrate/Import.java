package dev.lockstep.migrate;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.events.Problem;
import dev.lockstep.migrate.MigrationFile.Role;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import java.util.zip.CRC32;

/** Reads one node's rows of another tool's history table as the files that it has applied. */
public final class Import {
  private final Directory directory;
  private final Convention convention;

  /**
   * The keys of the applied files, each with the checksum that the tool recorded, if Lockstep can
   * compute it too.
   */
  private final Map<String, String> applied = new TreeMap<>();

  private final List<String> unfinished = new ArrayList<>();

  private Import(Directory directory, JsonNode rows) {
    this.directory = directory;
    this.convention = directory.convention;
    rows.valueStream()
        .sorted(
            Comparator.comparingLong(
                row -> row.path("installed_rank").asLong(row.path("id").asLong())))
        .forEach(this::read);
  }

  /** Whether any node says that another tool has applied some of these files. */
  public static boolean isPossible(Directory directory, JsonNode nodes) {
    return nodes
        .valueStream()
        .anyMatch(
            node -> {
              Import history = new Import(directory, node.path("rows"));
              return !history.files().isEmpty() || !history.unfinished.isEmpty();
            });
  }

  /** The files that every member has applied. Throws, showing how, unless they agree. */
  public static List<MigrationFile> agreed(
      Directory directory, JsonNode nodes, Placeholders placeholders) {
    List<String> problems = new ArrayList<>();
    Map<String, Import> histories = new LinkedHashMap<>();
    for (JsonNode node : nodes) {
      String name = node.path("name").asText();
      Import history = new Import(directory, node.path("rows"));
      histories.put(name, history);
      if (node.has("problem")) {
        problems.add("node " + name + " cannot be read: " + node.path("problem").asText());
      }
      history.unfinished.forEach(
          version -> problems.add("node " + name + " has " + version + " as failed or unfinished"));
    }
    if (!problems.isEmpty()) {
      throw Refusals.of(
          "the old history cannot be imported; repair it with its own tool first", problems);
    }
    if (nodes.valueStream().allMatch(node -> node.path("table").asText().isEmpty())) {
      throw new Problem(
          "no member has the history table of "
              + directory.convention.word()
              + "; name it with --history-table, or use --baseline");
    }
    histories.values().stream()
        .flatMap(history -> history.applied.keySet().stream())
        .distinct()
        .forEach(key -> disagreement(directory, key, histories).ifPresent(problems::add));
    if (!problems.isEmpty()) {
      throw Refusals.of(
          "the nodes' histories disagree; bring them level with the old tool, or pause the nodes that are behind",
          problems);
    }
    return histories.values().iterator().next().unchangedFiles(placeholders);
  }

  private static Optional<String> disagreement(
      Directory directory, String key, Map<String, Import> histories) {
    Map<String, List<String>> nodes = new TreeMap<>();
    histories.forEach(
        (node, history) ->
            nodes
                .computeIfAbsent(
                    Optional.ofNullable(history.applied.get(key))
                        .map(sum -> sum.isEmpty() ? "applied" : "applied with checksum " + sum)
                        .orElse("not applied"),
                    same -> new ArrayList<>())
                .add(node));
    String name =
        directory.files.stream()
            .filter(file -> file.key().equals(key))
            .map(MigrationFile::name)
            .findFirst()
            .orElse("version " + key);
    return nodes.size() == 1
        ? Optional.empty()
        : Optional.of(
            name
                + ": "
                + nodes.entrySet().stream()
                    .map(state -> state.getKey() + " on " + String.join(", ", state.getValue()))
                    .collect(Collectors.joining("; ")));
  }

  private List<MigrationFile> files() {
    return directory.files.stream().filter(file -> applied.containsKey(file.key())).toList();
  }

  /** A repeatable one that has changed since is left to run again. */
  private List<MigrationFile> unchangedFiles(Placeholders placeholders) {
    Map<Boolean, List<MigrationFile>> byMatch =
        files().stream().collect(Collectors.partitioningBy(file -> matches(file, placeholders)));
    List<String> edited =
        requireNonNull(byMatch.get(false)).stream()
            .filter(file -> file.role() != Role.REPEATABLE)
            .map(file -> file.path().toString())
            .toList();
    if (!edited.isEmpty()) {
      throw Refusals.of(
          "a file has been edited since Flyway applied it; restore it, run flyway repair, or use --baseline",
          edited);
    }
    // Without a record, an applied file that turns up later would run again.
    Set<String> present =
        directory.files.stream().map(MigrationFile::key).collect(Collectors.toSet());
    return Stream.concat(
            requireNonNull(byMatch.get(true)).stream(),
            applied.keySet().stream()
                .filter(
                    key ->
                        !present.contains(key)
                            && convention.normal(key).isPresent()
                            && !key.matches("(repeatable|baseline) .*"))
                .map(key -> MigrationFile.absent(convention, key)))
        .toList();
  }

  private boolean matches(MigrationFile file, Placeholders placeholders) {
    String recorded = requireNonNull(applied.get(file.key()));
    if (recorded.isEmpty() || file.role() == Role.CODE) {
      return true;
    }
    String text = Script.text(file.path()).replaceFirst("^\uFEFF", "");
    CRC32 checksum = new CRC32();
    (file.role() == Role.REPEATABLE ? placeholders.fillKnown(text) : text)
        .lines()
        .forEach(line -> checksum.update(line.getBytes(UTF_8)));
    return recorded.equals(Integer.toString((int) checksum.getValue()));
  }

  private void read(JsonNode row) {
    String written =
        row.path("version")
            .asText(row.path("version_id").asText(row.path("migration_name").asText()));
    String version = convention.normal(written).orElse(written);
    String type = row.path("type").asText();
    boolean failed =
        row.path("success").asText().equals("false")
            || row.path("dirty").asText().equals("true")
            || (convention == Convention.PRISMA && !row.has("finished_at"));
    if (row.has("rolled_back_at")
        || type.equals("SCHEMA")
        || (convention == Convention.GOOSE && version.equals("0"))) {
      return;
    }
    String key =
        convention == Convention.FLYWAY && written.isEmpty()
            ? "repeatable " + row.path("description").asText()
            : version;
    if (failed) {
      unfinished.add(key);
    } else if (type.startsWith("UNDO") || row.path("is_applied").asText().equals("false")) {
      applied.remove(key);
    } else if (type.endsWith("BASELINE") || row.has("dirty")) {
      // Flyway's baseline, and golang-migrate's only row, stand for every version up to theirs.
      applied.put(version, "");
      directory.files.stream()
          .filter(
              file ->
                  (file.role() == Role.VERSIONED || file.role() == Role.CODE)
                      && convention.normal(written).isPresent()
                      && file.rank().compareTo(convention.rank(version)) <= 0)
          .forEach(file -> applied.put(file.key(), ""));
    } else if (!type.equals("DELETE")) {
      applied.put(key, convention == Convention.FLYWAY ? row.path("checksum").asText() : "");
    }
  }
}
