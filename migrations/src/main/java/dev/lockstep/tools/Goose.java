package dev.lockstep.tools;

import dev.lockstep.schemas.HistoryTool;
import dev.lockstep.tools.Folder.Entry;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** goose: {@code N_x.sql} with {@code -- +goose} annotations, and Go files between them. */
final class Goose extends NumberedTool {
  static final Markers MARKERS =
      Markers.of(
          "\\+[ \\t]*goose[ \\t]+",
          ".*?",
          "(up|down)\\b.*|statement(begin|end)|no transaction|envsub o(n|ff)",
          "-- +goose Up");
  private static final Pattern ENVSUB = Pattern.compile("(?i)goose[ \\t]+envsub[ \\t]+on");

  private @Nullable Boolean usesVariables;

  Goose(Folder folder, Choices choices) {
    super("goose", folder, choices);
  }

  @Override
  Optional<Sign> sign(Entry entry) {
    return when(
        isNumbered(entry)
            && (entry.extension().equals("go") || folder.hasComment(entry, MARKERS.line())),
        Sign.OWN);
  }

  @Override
  Body read(Path path, String text) {
    return part(path, text, "up");
  }

  @Override
  Optional<Body> readDown(Path path, String text) {
    return Optional.of(part(path, text, "down"));
  }

  private Body part(Path path, String text, String way) {
    List<Markers.Section> sections = new ArrayList<>();
    boolean expands = false;
    for (Markers.Section section : MARKERS.cut(path, text, way)) {
      expands = section.marker().startsWith("envsub") ? section.marker().endsWith(" on") : expands;
      sections.add(
          expands
              ? new Markers.Section(
                  section.marker(),
                  ShellVariables.expand(
                      path, section.line(), section.sql(), choices.placeholders()),
                  section.line())
              : section);
    }
    return Markers.join(path, sections, "no transaction");
  }

  /** A folder that uses ENVSUB gets its values there, and nowhere else. */
  @Override
  String fill(Path path, String sql) {
    if (usesVariables == null) {
      usesVariables = folder.entries.stream().anyMatch(entry -> folder.hasComment(entry, ENVSUB));
    }
    return usesVariables ? sql : super.fill(path, sql);
  }

  @Override
  public boolean owns(HistoryTable table) {
    return table.has("version_id");
  }

  @Override
  public Applied applied(HistoryTable table) {
    Applied applied = new Applied();
    applied.inOrder = true;
    for (HistoryTable.Row row : table.by("id")) {
      if (!row.is("is_applied", false)) {
        applied.add(row.text("version_id"));
      } else {
        applied.versions.remove(row.text("version_id"));
      }
    }
    // The row that goose begins its table with.
    applied.versions.remove("0");
    return applied;
  }

  @Override
  public Optional<Keeping> keeping() {
    return Optional.of(Keeping.ofNumbers(HistoryTool.GOOSE, "goose_db_version"));
  }
}
