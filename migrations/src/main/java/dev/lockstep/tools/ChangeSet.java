package dev.lockstep.tools;

import java.nio.file.Path;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** One change set of a formatted SQL file. */
final class ChangeSet implements Content {
  private final Path path;
  private final int firstLine;
  private final String logicalPath;
  private final String id;
  private final Attributes attributes;
  private final Choices choices;
  private final Function<String, Optional<String>> properties;
  private final Preconditions preconditions;
  private final StringBuilder text = new StringBuilder();
  private final StringBuilder rollback = new StringBuilder();
  private boolean anyChecksum;
  private boolean online;

  ChangeSet(
      Path path,
      int firstLine,
      String logicalPath,
      String id,
      Attributes attributes,
      Choices choices,
      Function<String, Optional<String>> properties) {
    this.path = path;
    this.firstLine = firstLine;
    this.logicalPath = logicalPath;
    this.id = id;
    this.attributes = attributes;
    this.choices = choices;
    this.properties = properties;
    preconditions = new Preconditions(path);
  }

  void goOnline() {
    online = true;
  }

  /**
   * A line is part of the change, of its rollback, or of neither. Both get it, so that their lines
   * keep their numbers.
   */
  void addLine(String ofChange, String ofRollback) {
    text.append(ofChange).append('\n');
    rollback.append(ofRollback).append('\n');
  }

  /** Empty if it has none. */
  Optional<Body> rollback() {
    String written = rollback.toString().strip().toLowerCase(Locale.ROOT);
    if (written.contains("changesetid:")) {
      throw attributes.refused(
          "its rollback names another change set, which Lockstep does not follow; write the statements out");
    }
    String sql =
        written.matches("(?s)(not required|empty).*")
            ? "SELECT 'no rollback is required'"
            : Delimiters.replace(
                fill(firstLine, rollback.toString()), delimiter("rollbackEndDelimiter"));
    return written.isEmpty()
        ? Optional.empty()
        : Optional.of(
            new Body(path, firstLine, sql, sql, !attributes.flag("runInTransaction", true))
                .onlineIf(online));
  }

  /** Takes note of a comment line by its first word. */
  void follow(String word, int line, String rest) {
    if (word.equals("preconditions")) {
      preconditions.handleBy(new Attributes(path, line, rest));
    } else if (word.equals("precondition")) {
      preconditions.add(line, rest);
    }
    anyChecksum |= word.equals("validchecksum") && rest.matches("(?i):?\\s*(1:)?(any|all|\\*)\\s*");
  }

  String name(String relativePath) {
    return (logicalPath.isEmpty() ? relativePath : logicalPath) + id;
  }

  boolean repeats() {
    return runsAlways() || attributes.flag("runOnChange", false);
  }

  @Override
  public boolean runsAlways() {
    return attributes.flag("runAlways", false);
  }

  @Override
  public @Nullable String skipped() {
    return attributes.excluded(choices);
  }

  @Override
  public Body body() {
    attributes.requireOnlyOfChangeSets();
    attributes.requireContextChosen(choices);
    if (!attributes.flag("failOnError", true)) {
      throw attributes.refused(
          "with failOnError:false it could succeed on some nodes only; guard it with IF EXISTS or a precondition instead, or pass over it with --mark-applied");
    }
    if (!attributes.text("runWith").matches("(?i)jdbc|psql|")) {
      throw attributes.refused(
          "Lockstep cannot follow runWith:"
              + attributes.text("runWith")
              + "; run it on every node yourself, and give --mark-applied");
    }
    String plain = Delimiters.replace(fill(firstLine, text.toString()), delimiter("endDelimiter"));
    return new Body(
            path,
            firstLine,
            preconditions.guard(plain, firstLine, this::fill),
            plain,
            !attributes.flag("runInTransaction", true))
        .onlineIf(online);
  }

  private String fill(int line, String sql) {
    return choices.placeholders().off
        ? Placeholders.fillKnown(sql, properties)
        : Placeholders.fill(path, line, sql, properties);
  }

  /**
   * A word or a slash ends a statement only alone on its line; other signs also at a line's end.
   */
  private Pattern delimiter(String attribute) {
    String written =
        attributes
            .text(attribute)
            .replaceAll("^(\\\\[rn]|\\^)+|\\\\n$|(?<=[^$])\\$$", "")
            .replace("\\", "");
    boolean usual = written.isEmpty() || written.equals(";");
    boolean alone =
        usual || written.matches("\\w+") || attributes.text(attribute).matches("(\\\\[rn]|\\^).*");
    return Pattern.compile(
        usual
            ? "(?m)^/\\s*\\z"
            : "(?im)" + (alone ? "^[ \\t]*" : "") + Pattern.quote(written) + "[ \\t]*$");
  }

  /** Without blank lines and Liquibase's own comments, which may change. */
  @Override
  public String checksum() {
    String sql = repeats() ? Placeholders.fillKnown(text.toString(), properties) : text.toString();
    return anyChecksum && !repeats()
        ? ""
        : Content.checksum(
            sql.lines().filter(line -> !line.isBlank()).collect(Collectors.joining("\n")));
  }

  /**
   * In version 9 of Liquibase's checksums: that of a list of changes, whose SQL has lost its
   * blanks.
   */
  String liquibaseChecksum() {
    String sql = Placeholders.fillKnown(text.toString(), properties).replaceAll("[ \\t\\r\\n]", "");
    return "9:" + Hashes.hex("MD5", "9:" + Hashes.hex("MD5", sql) + ":");
  }
}
