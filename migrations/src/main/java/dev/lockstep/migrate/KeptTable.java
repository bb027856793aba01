package dev.lockstep.migrate;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.lockstep.input.Problem;
import dev.lockstep.input.Texts;
import dev.lockstep.plan.ToolRows;
import dev.lockstep.schemas.HistoryTool;
import dev.lockstep.schemas.ToolRow;
import dev.lockstep.tools.Body;
import dev.lockstep.tools.Content;
import dev.lockstep.tools.HistoryTable;
import dev.lockstep.tools.Keeping;
import dev.lockstep.tools.MigrationFile;
import dev.lockstep.tools.MigrationFile.Role;
import dev.lockstep.tools.Refusals;
import dev.lockstep.tools.Tool;
import java.math.BigInteger;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Another tool's history table, in which each saga also writes that tool's rows. It enters the
 * history as a setting, so that the fleet remembers it. That setting's script makes the table, and
 * gives it the files that no saga has written there.
 */
public final class KeptTable {
  private static final String WORD = "history table";
  private static final String KEY = Role.SCHEMA.key(WORD);
  private static final String NONE = "none";

  /** The schema is empty for the first in the search path. */
  public record Place(HistoryTool tool, String schema, String name) {
    /** Empty if the history keeps none. */
    public static Optional<Place> remembered(Map<String, Recorded> history) {
      return Optional.ofNullable(history.get(KEY))
          .map(record -> record.checksum().split("\t", -1))
          .filter(parts -> parts.length > 2)
          .map(parts -> new Place(HistoryTool.valueOf(parts[0]), parts[1], parts[2]));
    }

    public boolean is(HistoryTable table) {
      return table.name().equals(name)
          && (schema.isEmpty() ? table.current() : table.schema().equals(schema));
    }

    @Override
    public String toString() {
      return (schema.isEmpty() ? "" : schema + ".") + name;
    }
  }

  public final Place place;
  private final Keeping keeping;

  public KeptTable(Tool tool, Place place) {
    this.place = place;
    keeping = keepingOf(tool);
    if (keeping.tool() != place.tool()) {
      throw new Problem(
          "the history keeps the table "
              + place
              + " of "
              + Texts.word(place.tool())
              + ", and the folder is read as "
              + tool.word()
              + "'s; give --format, or --no-keep-history-table");
    }
  }

  /**
   * The tool's table that the members have for this folder, or else the one that it would make.
   * {@code named} is as --history-table gives it.
   */
  public static Place find(
      Directory directory, ToolHistories found, @Nullable String schema, @Nullable String named) {
    Keeping keeping = keepingOf(directory.tool);
    List<Place> existing =
        found.members().stream()
            .flatMap(member -> member.tables().stream())
            .filter(
                table ->
                    table.named()
                        || (named == null
                            && Evidence.of(directory.tool, table)
                                .filter(each -> each.concerns(directory))
                                .isPresent()))
            .map(
                table ->
                    new Place(
                        keeping.tool(),
                        found.areOfTenants() || (table.current() && schema == null)
                            ? ""
                            : table.schema(),
                        table.name()))
            .distinct()
            .toList();
    if (existing.size() > 1) {
      throw Refusals.of(
          "the members have several history tables for these files; choose one with --history-table",
          existing.stream().map(Place::toString).toList());
    }
    String[] parts = requireNonNullElse(named, keeping.table()).split("\\.", 2);
    return existing.stream()
        .findFirst()
        .orElse(
            new Place(
                keeping.tool(),
                parts.length > 1 ? parts[0] : requireNonNullElse(schema, ""),
                parts[parts.length - 1]));
  }

  private static Keeping keepingOf(Tool tool) {
    return tool.keeping()
        .orElseThrow(
            () ->
                new Problem(
                    "Lockstep cannot keep the history table of "
                        + tool.word()
                        + ", but only Flyway's, Prisma's, goose's and golang-migrate's. If the folder is one of theirs, give --format"));
  }

  /** What makes the history forget its table, which stays as it is. */
  public static Recorded forgetting() {
    return new Recorded(KEY, "no " + WORD, "", NONE, State.MARKED, null, null, false);
  }

  /**
   * Empty if the setting has run as it is. {@code edited} is whether the run may have accepted an
   * edit.
   */
  public Optional<MigrationFile> due(Agenda agenda, Map<String, Recorded> history, boolean edited) {
    List<Agenda.Line> had = had(agenda);
    String unwritten =
        String.join(
                "\t",
                place.tool().name(),
                place.schema(),
                place.name(),
                digest(
                    had.stream()
                        .filter(line -> requireNonNull(line.record()).state() != State.APPLIED)))
            + "\t";
    String checksum = unwritten + digest(had.stream());
    Recorded last = history.get(KEY);
    if (last != null
        && last.stands()
        && last.state() != State.MARKED
        && last.checksum().startsWith(edited ? checksum : unwritten)) {
      return Optional.empty();
    }
    // A file that is undone and marked again gives the same rows, and they have been removed since.
    String fresh = checksum + "\t" + (last == null ? "" : Content.checksum(last.checksum()));
    return Optional.of(
        new MigrationFile(
            Role.SCHEMA,
            WORD,
            KEY,
            WORD + " " + place,
            "",
            Path.of("--keep-history-table"),
            Content.of(() -> body(agenda), () -> fresh)));
  }

  /** Makes the table, with a row for every file that has been applied. */
  public Body body(Agenda agenda) {
    List<ToolRow> rows =
        had(agenda).stream()
            .flatMap(line -> row(requireNonNull(line.file()), "").stream())
            .toList();
    List<String> statements =
        new ArrayList<>(List.of(ToolRows.creating(place.tool(), place.schema(), place.name())));
    if (!rows.isEmpty()) {
      ToolRows.requireValid(rows);
      statements.addAll(new ToolRows(rows).adding());
      statements.addAll(new ToolRows(rows).correcting());
    }
    return new Body(Path.of("--keep-history-table"), String.join(";\n", statements), false);
  }

  /** By key, the rows of files that are applied in this order, or else undone in it. */
  public Map<String, ToolRow> rows(
      List<MigrationFile> files, Map<String, Recorded> history, boolean undoes) {
    TreeSet<BigInteger> applied =
        history.values().stream()
            .filter(record -> record.stands() && record.key().matches("\\d+"))
            .map(record -> new BigInteger(record.key()))
            .collect(Collectors.toCollection(TreeSet::new));
    Map<String, ToolRow> rows = new HashMap<>();
    for (MigrationFile file : files) {
      Optional<BigInteger> own =
          Optional.of(file.key()).filter(key -> key.matches("\\d+")).map(BigInteger::new);
      own.ifPresent(applied::remove);
      String previous =
          applied.isEmpty() || place.tool() != HistoryTool.GOLANG_MIGRATE
              ? ""
              : applied.last().toString();
      row(file, previous).ifPresent(row -> rows.put(file.key(), row));
      own.filter(any -> !undoes).ifPresent(applied::add);
    }
    return rows;
  }

  private Optional<ToolRow> row(MigrationFile file, String previous) {
    return Optional.of(file)
        .filter(each -> each.role().isMigration())
        .flatMap(keeping.entries())
        .map(
            entry ->
                new ToolRow(
                    place.tool(),
                    place.schema(),
                    place.name(),
                    entry.version(),
                    entry.description(),
                    entry.script(),
                    entry.checksum(),
                    previous));
  }

  /** The files that have been applied as they are now. */
  private static List<Agenda.Line> had(Agenda agenda) {
    return agenda.lines.stream()
        .filter(
            line ->
                line.file() != null
                    && line.record() != null
                    && line.record().isMigration()
                    && EnumSet.of(State.APPLIED, State.IMPORTED, State.BASELINE, State.MARKED)
                        .contains(line.state()))
        .toList();
  }

  private static String digest(Stream<Agenda.Line> lines) {
    return Content.checksum(
        lines
            .map(line -> requireNonNull(line.record()))
            .map(record -> record.key() + " " + record.checksum())
            .collect(Collectors.joining("\n")));
  }
}
