package dev.lockstep.tools;

import dev.lockstep.input.Problem;
import dev.lockstep.sql.Lexer;
import dev.lockstep.tools.Folder.Entry;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * node-pg-migrate: {@code STAMP_x.sql} with {@code -- Up Migration}, and JavaScript between them. A
 * file's name is its identity.
 */
final class NodePgMigrate extends Tool {
  private static final String MARKER = "--[ \\t-]*+%s[ \\t]+migration";
  private static final Pattern UP = Pattern.compile("(?im)^[ \\t]*" + MARKER.formatted("up"));
  private static final Pattern DOWN = Pattern.compile("(?im)^[ \\t]*" + MARKER.formatted("down"));

  NodePgMigrate(Folder folder, Choices choices) {
    super("node-pg-migrate", folder, choices);
  }

  static boolean hasBothParts(String text) {
    return Stream.of("up", "down")
        .noneMatch(
            way -> Lexer.comments(text, Pattern.compile("(?i)" + MARKER.formatted(way))).isEmpty());
  }

  /** People write the same words as a mere heading, in other tools' files. */
  @Override
  Optional<Sign> sign(Entry entry) {
    boolean stamped = entry.isNamed("(\\d{13}|\\d{17})[_-].*");
    return when(
        entry.isNamed("\\d.*")
            && (entry.isSql()
                ? folder.hasComment(entry, UP) && (stamped || folder.hasComment(entry, DOWN))
                : stamped && entry.isNamed(".*\\.[cm]?[jt]s")),
        Sign.HINT);
  }

  @Override
  boolean take(Entry entry) {
    return entry.isNamed("\\d.*")
        && (entry.isSql() || entry.isCode())
        && (entry.isNamed(".*\\.down\\.sql")
            ? addDown(entry, entry.stem().replaceFirst("(?i)\\.down$", ""))
            : add(entry, entry.stem().replaceFirst("(?i)\\.up$", ""), entry.name()));
  }

  /** Seventeen digits are a time in UTC, which sorts among the milliseconds of the other files. */
  @Override
  public String rank(String name) {
    String stamp = number(name).orElse("0");
    try {
      stamp =
          stamp.length() != 17
              ? stamp
              : Long.toString(
                  java.time.LocalDateTime.parse(
                                  stamp.substring(0, 14),
                                  java.time.format.DateTimeFormatter.ofPattern("uuuuMMddHHmmss"))
                              .toEpochSecond(java.time.ZoneOffset.UTC)
                          * 1000
                      + Integer.parseInt(stamp.substring(14)));
    } catch (java.time.DateTimeException e) {
      throw new Problem(name + " begins with 17 digits that are no time; rename it", e);
    }
    return TEXT_RANK
        + numberRank(stamp)
        + Pattern.compile("\\d+")
            .matcher(name.toLowerCase(Locale.ROOT).replaceAll("[\\s_.-]", ""))
            .replaceAll(digits -> numberRank(digits.group()));
  }

  /** Without the up marker the tool runs the whole file, so a down part in it is refused later. */
  @Override
  Body read(Path path, String text) {
    Matcher up = UP.matcher(text);
    Matcher down = DOWN.matcher(text);
    if (!up.find()) {
      return new Body(path, text, false);
    }
    int end = down.find() && down.start() > up.start() ? down.start() : text.length();
    String before = text.substring(0, up.start());
    if (!Lexer.isBlank(
        down.reset().find() ? text.substring(0, Math.min(up.start(), down.start())) : before)) {
      throw new FilesRefused(
          path,
          null,
          "it has statements before the line -- Up Migration, which its tool leaves out; move or remove them");
    }
    return new Body(path, Body.blank(before) + text.substring(up.start(), end), false);
  }

  @Override
  Optional<Body> readDown(Path path, String text) {
    Matcher up = UP.matcher(text);
    Matcher down = DOWN.matcher(text);
    if (!down.find()) {
      return Optional.empty();
    }
    int end = up.find() && up.start() > down.start() ? up.start() : text.length();
    return Optional.of(
        new Body(
            path,
            Body.blank(text.substring(0, down.start())) + text.substring(down.start(), end),
            false));
  }

  @Override
  public boolean owns(HistoryTable table) {
    return table.has("name", "run_on");
  }

  @Override
  public Applied applied(HistoryTable table) {
    return listed(table, "name", "run_on");
  }
}
