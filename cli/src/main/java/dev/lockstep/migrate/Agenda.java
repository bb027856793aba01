package dev.lockstep.migrate;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.events.Problem;
import dev.lockstep.migrate.MigrationFile.Role;
import dev.lockstep.plan.Submissions;
import dev.lockstep.query.Reports;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A directory held against the fleet's history: what has been applied, what is next, and what must
 * not be.
 */
public final class Agenda {
  /** States in which a file is still to be submitted, or awaited. */
  private static final Set<String> OPEN = Set.of("pending", "queued", "failed", "changed", "late");

  /** A file, or only its name if the directory lacks what the fleet has applied. */
  public record Line(
      String name, String state, @Nullable MigrationFile file, @Nullable JsonNode record) {}

  public final List<Line> lines = new ArrayList<>();

  private final Map<String, JsonNode> history = new LinkedHashMap<>();
  private final Placeholders placeholders;
  private final @Nullable JsonNode highest;

  /** {@code target} is the rank of the last version wanted. */
  public Agenda(
      Directory directory, JsonNode recorded, Placeholders placeholders, @Nullable String target) {
    this.placeholders = placeholders;
    recorded.path("migrations").forEach(record -> history.put(record.path("key").asText(), record));
    highest =
        standing()
            .filter(record -> !Set.of("marked", "queued").contains(record.path("state").asText()))
            .max(Comparator.comparing(Agenda::rank))
            .orElse(null);
    Predicate<MigrationFile> wanted = file -> target == null || file.rank().compareTo(target) <= 0;
    // A baseline file stands in for the versions up to it, but only where nothing has been applied.
    MigrationFile baseline =
        directory.files.stream()
            .filter(file -> file.role() == Role.BASELINE && wanted.test(file) && isFresh())
            .reduce((first, second) -> second)
            .orElse(null);
    String covered =
        baseline != null
            ? baseline.rank()
            : standing()
                .filter(record -> record.path("key").asText().startsWith("baseline "))
                .map(Agenda::rank)
                .max(Comparator.naturalOrder())
                .orElse("");
    for (MigrationFile file : directory.files) {
      JsonNode record = history.get(file.key());
      boolean stands = record != null && !record.path("state").asText().equals("failed");
      boolean needless =
          file.role() == Role.BASELINE
              ? !file.equals(baseline)
              : file.role() != Role.REPEATABLE && file.rank().compareTo(covered) <= 0;
      lines.add(
          new Line(
              file.name(),
              stands
                  ? recordedState(file, requireNonNull(record))
                  : needless
                      ? "not needed"
                      : !wanted.test(file) ? "above target" : openState(file, record),
              file,
              record));
    }
    Set<String> present =
        directory.files.stream().map(MigrationFile::key).collect(Collectors.toSet());
    standing()
        .filter(
            record ->
                !present.contains(record.path("key").asText())
                    && !record.path("checksum").asText().isEmpty())
        .forEach(
            record -> lines.add(new Line(record.path("name").asText(), "missing", null, record)));
  }

  /** Whether the fleet has no history of migrations, but for files marked by hand. */
  public boolean isFresh() {
    return standing().allMatch(record -> record.path("state").asText().equals("marked"));
  }

  public void check(boolean outOfOrder) {
    List<String> clashes =
        lines.stream()
            .filter(
                line -> line.state().equals("edited") && !recordedName(line).equals(line.name()))
            .map(
                line ->
                    requireNonNull(line.file()).path()
                        + " has the version of "
                        + recordedName(line))
            .toList();
    if (!clashes.isEmpty()) {
      throw Refusals.of(
          "the fleet has applied another file under this version; check --fleet and the folder, or renumber it. If it is the same migration, use --mark-applied",
          clashes);
    }
    List<String> edited = paths("edited");
    if (!edited.isEmpty()) {
      throw Refusals.of(
          "an applied file has been edited; restore it and put the change in a new one, or accept the edit with --mark-applied",
          edited);
    }
    List<String> late = paths("late");
    if (!late.isEmpty() && !outOfOrder) {
      throw Refusals.of(
          "the fleet has applied "
              + requireNonNull(highest).path("name").asText()
              + ", but not these older ones; renumber them, or use --out-of-order",
          late);
    }
  }

  /**
   * Refuses files that the ledgers name without a checksum, as format 1 wrote them. {@code excused}
   * are about to be recorded as applied.
   */
  public void requireNoneHasRun(JsonNode recorded, List<MigrationFile> excused, boolean baselined) {
    Set<String> ids =
        recorded
            .path("unlabelled")
            .valueStream()
            .map(id -> id.asText().replaceFirst("(@\\d+)?(~\\d+)?$", ""))
            .collect(Collectors.toSet());
    if (isFresh()
        && !baselined
        && !due().isEmpty()
        && ids.stream().anyMatch(id -> id.matches("\\(version \\d+\\)"))) {
      throw new Problem(
          "the history was recovered from a ledger that begins with an adoption, and does not say which files ran before it; give the last of them with --baseline, or 0 for none");
    }
    List<MigrationFile> run =
        open()
            .filter(
                file ->
                    file.role() != Role.REPEATABLE
                        && ids.contains(Submissions.idOf(file.name()))
                        && !excused.contains(file))
            .toList();
    if (!run.isEmpty()) {
      throw Refusals.of(
          "the ledgers show that these files have run, wholly or in part, but an older release wrote them and kept no checksums; check them, and record them with "
              + (isFresh() ? "--baseline " + run.get(run.size() - 1).version() : "--mark-applied"),
          run.stream().map(MigrationFile::name).toList());
    }
  }

  /** In order, up to the first migration that is not SQL. */
  public List<MigrationFile> due() {
    return open().takeWhile(file -> file.role() != Role.CODE).toList();
  }

  /** The Go or Java migration at which it stops. */
  public Optional<MigrationFile> obstacle() {
    return open().filter(file -> file.role() == Role.CODE).findFirst();
  }

  public ObjectNode describe(MigrationFile file) {
    return Reports.object()
        .put("key", file.key())
        .put("name", file.name())
        .put("rank", file.rank())
        .put("checksum", Script.checksum(file, placeholders));
  }

  /**
   * The files that {@code --baseline} marks. Once the fleet has a history, it may only repeat what
   * that says.
   */
  public List<MigrationFile> upTo(Directory directory, String version) {
    String rank =
        directory
            .find(version)
            .map(MigrationFile::rank)
            .or(
                () ->
                    directory
                        .convention
                        .normal(version)
                        .filter(text -> text.matches("[\\d.]+"))
                        .map(directory.convention::rank))
            .orElseThrow(
                () -> new Problem("--baseline: no migration has the version or name " + version));
    List<MigrationFile> files =
        lines.stream()
            .filter(line -> line.record() == null || line.state().equals("failed"))
            .map(Line::file)
            .filter(Objects::nonNull)
            .filter(
                file ->
                    file.role() != Role.REPEATABLE
                        && file.role() != Role.BASELINE
                        && file.rank().compareTo(rank) <= 0)
            .toList();
    if (files.isEmpty() && isFresh()) {
      // The fleet must not look empty afterwards, or a baseline file would run on it.
      return List.of(
          MigrationFile.absent(
              directory.convention,
              directory
                  .find(version)
                  .map(MigrationFile::version)
                  .or(() -> directory.convention.normal(version))
                  .orElseThrow()));
    }
    if (!files.isEmpty() && !isFresh()) {
      throw Refusals.of(
          "the fleet has a history of migrations already, so --baseline would skip these; to mean that, use --mark-applied",
          files.stream().map(MigrationFile::name).toList());
    }
    return files;
  }

  private Stream<MigrationFile> open() {
    return lines.stream()
        .filter(line -> OPEN.contains(line.state()))
        .map(line -> requireNonNull(line.file()));
  }

  private String recordedState(MigrationFile file, JsonNode record) {
    String checksum = record.path("checksum").asText();
    boolean same =
        checksum.isEmpty()
            || file.role() == Role.CODE
            || checksum.equals(Script.checksum(file, placeholders));
    return same
        ? record.path("state").asText()
        : file.role() == Role.REPEATABLE ? "changed" : "edited";
  }

  private String openState(MigrationFile file, @Nullable JsonNode record) {
    boolean late =
        file.role() != Role.REPEATABLE
            && highest != null
            && file.rank().compareTo(rank(highest)) < 0;
    return late ? "late" : record == null ? "pending" : "failed";
  }

  private static String recordedName(Line line) {
    return requireNonNull(line.record()).path("name").asText();
  }

  private List<String> paths(String state) {
    return lines.stream()
        .filter(line -> line.state().equals(state))
        .map(line -> requireNonNull(line.file()).path().toString())
        .toList();
  }

  private Stream<JsonNode> standing() {
    return history.values().stream()
        .filter(record -> !record.path("state").asText().equals("failed"));
  }

  private static String rank(JsonNode record) {
    return record.path("rank").asText();
  }
}
