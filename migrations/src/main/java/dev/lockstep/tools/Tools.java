package dev.lockstep.tools;

import dev.lockstep.input.Problem;
import dev.lockstep.tools.Folder.Entry;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.BiFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The tools whose folders Lockstep reads, and how it tells them apart. */
public final class Tools {
  public static final String NAMES =
      "flyway, liquibase, golang-migrate, sqlx, goose, dbmate, sql-migrate, atlas, prisma, drizzle, node-pg-migrate, supabase or diesel";

  private Tools() {}

  public static List<Tool> all(Folder folder, Choices choices) {
    return Stream.<BiFunction<Folder, Choices, Tool>>of(
            Flyway::new,
            Liquibase::new,
            GolangMigrate::new,
            Sqlx::new,
            Goose::new,
            Dbmate::new,
            SqlMigrate::new,
            Atlas::new,
            Prisma::new,
            Drizzle::new,
            NodePgMigrate::new,
            Supabase::new,
            Diesel::new)
        .map(tool -> tool.apply(folder, choices))
        .toList();
  }

  /** The one that the user has named, or else the one that the files show most surely. */
  public static Tool choose(Folder folder, Choices choices, @Nullable String format) {
    List<Tool> tools = all(folder, choices);
    if (format != null) {
      String name = format.equalsIgnoreCase("numbered") ? "sqlx" : format;
      return tools.stream()
          .filter(tool -> tool.name().equalsIgnoreCase(name))
          .findFirst()
          .orElseThrow(() -> new Problem("--format is one of " + NAMES));
    }
    TreeMap<Tool.Sign, Map<Tool, Path>> signs = new TreeMap<>();
    for (Tool tool : tools) {
      for (Entry entry : folder.entries) {
        tool.sign(entry)
            .ifPresent(
                sign ->
                    signs
                        .computeIfAbsent(sign, none -> new LinkedHashMap<>())
                        .putIfAbsent(tool, entry.path()));
      }
    }
    if (signs.isEmpty()) {
      throw new Problem(
          "no migration of "
              + NAMES
              + " is in "
              + folder.roots.stream().map(Path::toString).collect(Collectors.joining(", "))
              + "; if that is as it should be, name the tool with --format");
    }
    Map<Tool, Path> surest = signs.lastEntry().getValue();
    if (surest.size() > 1) {
      throw Refusals.of(
          "the files follow more than one convention; choose one with --format",
          surest.entrySet().stream()
              .map(sign -> sign.getKey().name() + ": " + sign.getValue())
              .toList());
    }
    return surest.keySet().iterator().next();
  }

  /** What runs of a single file, by its own markers. */
  public static String upPart(Path path, String script, Choices choices) {
    String text = Folder.withoutMark(script);
    if (ChangeLog.HEADER.matcher(text).lookingAt()) {
      return new ChangeLog(path, text, choices, new HashMap<>()).asOneScript();
    }
    return ofMarkers(text, choices)
        .map(own -> own.read(path, text).sql())
        .orElseGet(() -> choices.placeholders().fillIfAsked(path, script));
  }

  /** The down part of a single file that holds both parts. */
  public static Optional<String> downPart(Path path, String script, Choices choices) {
    String text = Folder.withoutMark(script);
    if (ChangeLog.HEADER.matcher(text).lookingAt()) {
      List<ChangeSet> sets = new ChangeLog(path, text, choices, new HashMap<>()).sets;
      return sets.size() == 1
          ? sets.get(0).rollback().map(body -> "\n".repeat(body.firstLine() - 1) + body.sql())
          : Optional.empty();
    }
    return ofMarkers(text, choices)
        .flatMap(tool -> tool.readDown(path, text))
        .filter(body -> !body.isBlank())
        .map(Body::sql);
  }

  /**
   * A file that is given as an undo script. Of one that holds both parts, only the down part may
   * run.
   */
  public static String asUndo(Path path, String script, Choices choices) {
    String text = Folder.withoutMark(script);
    if (!ChangeLog.HEADER.matcher(text).lookingAt() && ofMarkers(text, choices).isEmpty()) {
      return choices.placeholders().fillIfAsked(path, script);
    }
    return downPart(path, script, choices)
        .orElseThrow(
            () ->
                new FilesRefused(
                    path,
                    null,
                    "it has a migration tool's markers, and not one down part; give a file with only the statements that undo the change"));
  }

  private static Optional<Tool> ofMarkers(String text, Choices choices) {
    Folder none = new Folder(List.of(), List.of());
    return Goose.MARKERS.areIn(text)
        ? Optional.of(new Goose(none, choices))
        : Dbmate.MARKERS.areIn(text)
            ? Optional.of(new Dbmate(none, choices))
            : SqlMigrate.MARKERS.areIn(text)
                ? Optional.of(new SqlMigrate(none, choices))
                : NodePgMigrate.hasBothParts(text)
                    ? Optional.of(new NodePgMigrate(none, choices))
                    : Optional.empty();
  }
}
