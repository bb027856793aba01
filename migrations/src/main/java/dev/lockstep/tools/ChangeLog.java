package dev.lockstep.tools;

import dev.lockstep.sql.Lexer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * One SQL file of Liquibase's, cut into its change sets. A file without the header is one change
 * set.
 */
final class ChangeLog {
  static final Pattern HEADER = Pattern.compile("(?i)\\s*--[ \\t]*liquibase[ \\t]*formatted(.*)");
  private static final Pattern CHANGE_SET =
      Pattern.compile("(?i)\\s*--\\s*changeset\\s+(\"[^\"]+\"|[^:]+):(\"[^\"]+\"|\\S+)(.*)");
  private static final Pattern DIRECTIVE =
      Pattern.compile(
          "(?i)\\s*--\\s*(changeset|property(?=\\s.*:.*\\s.*:)|preconditions?|ignoreLines:|validCheckSum|rollback(?=\\s|$)|comment(?=:? )|include(?:All)?(?=\\s+(?:file|path):))(.*)");
  private static final Pattern ROLLBACK_BLOCK =
      Pattern.compile("(?i)\\s*/\\*\\s*liquibase\\s*rollback\\s*");

  final List<ChangeSet> sets = new ArrayList<>();
  final List<String> notes = new ArrayList<>();

  private final Path path;
  private final Choices choices;
  private final Map<String, String> properties;
  private final List<String> lines;
  private String logicalPath = "";

  /** {@code inherited} are the properties so far; the file adds its global ones. */
  ChangeLog(Path path, String text, Choices choices, Map<String, String> inherited) {
    this.path = path;
    this.choices = choices;
    this.lines = text.lines().toList();
    properties = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    properties.putAll(inherited);
    Matcher header = HEADER.matcher(text);
    if (header.lookingAt()) {
      logicalPath = new Attributes(path, 1, header.group(1)).text("logicalFilePath");
      read(inherited);
    } else {
      begin(0, "includeAll", "raw", "");
      lines.forEach(line -> sets.get(0).addLine(line, ""));
    }
  }

  /** The first definition of a property holds. */
  static void define(Attributes property, Choices choices, Map<String, String> properties) {
    property.requireOnly("name|value|context|contextFilter|labels|dbms|global");
    if (property.excluded(choices) == null) {
      property.requireContextChosen(choices);
      properties.putIfAbsent(
          property.text("name"),
          Placeholders.fillKnown(
              property.text("value"), name -> lookUp(name, choices, properties)));
    }
  }

  private static Optional<String> lookUp(
      String name, Choices choices, Map<String, String> properties) {
    return choices.placeholders().given(name).or(() -> Optional.ofNullable(properties.get(name)));
  }

  private void read(Map<String, String> inherited) {
    StringBuilder preamble = new StringBuilder();
    for (int i = 0; i < lines.size(); i++) {
      String line = lines.get(i);
      Matcher directive = DIRECTIVE.matcher(line);
      String word = directive.matches() ? directive.group(1).toLowerCase(Locale.ROOT) : "";
      int last =
          word.equals("ignorelines:")
              ? lastIgnored(i, directive.group(2).strip())
              : ROLLBACK_BLOCK.matcher(line).matches()
                  ? find(i, ".*\\*/\\s*", "this rollback block")
                  : i;
      if (word.equals("changeset")) {
        Matcher set = CHANGE_SET.matcher(filled(line));
        if (!set.matches()) {
          throw new FilesRefused(path, i + 1, "write this line as --changeset author:id");
        }
        begin(
            i + 1,
            Attributes.unquoted(set.group(1)),
            Attributes.unquoted(set.group(2)),
            set.group(3));
        continue;
      }
      if (word.startsWith("include")) {
        throw new FilesRefused(
            path,
            i + 1,
            "Lockstep cannot follow --"
                + directive.group(1)
                + " in an SQL file; include the files from a master changelog");
      }
      if (word.equals("property")) {
        Attributes property = new Attributes(path, i + 1, directive.group(2));
        define(property, choices, properties);
        if (property.flag("global", true)) {
          define(property, choices, inherited);
        }
      }
      boolean isSql = word.isEmpty() && last == i;
      if (sets.isEmpty()) {
        preamble.append(isSql ? line : "").append('\n');
      } else {
        ChangeSet set = sets.get(sets.size() - 1);
        set.follow(word, i + 1, word.isEmpty() ? "" : directive.group(2));
        set.addLine(isSql ? line : "", word.equals("rollback") ? directive.group(2) : "");
        for (String further : lines.subList(i + 1, last + 1)) {
          set.addLine("", word.isEmpty() ? further.replaceFirst("\\*/\\s*$", "") : "");
        }
      }
      i = last;
    }
    if (Body.asksForOnline(preamble.toString())) {
      sets.forEach(ChangeSet::goOnline);
    }
    if (!Lexer.isBlank(preamble.toString())) {
      throw new FilesRefused(
          path,
          null,
          "it has statements before its first --changeset, which Liquibase leaves out; move or remove them");
    }
  }

  private void begin(int line, String author, String id, String rest) {
    Attributes attributes = Attributes.ofChangeSet(path, line, rest);
    attributes
        .empty()
        .forEach(
            name ->
                notes.add(
                    "%s, line %d: no value follows %s: at once, so it has no effect, as in Liquibase; remove any blank after the colon"
                        .formatted(path, line, name)));
    String own = attributes.text("logicalFilePath");
    sets.add(
        new ChangeSet(
            path,
            line + 1,
            own.isEmpty() ? filled(logicalPath) : own,
            "::" + id + "::" + author,
            attributes,
            choices,
            name -> lookUp(name, choices, properties)));
  }

  private String filled(String text) {
    return Placeholders.fillKnown(text, name -> lookUp(name, choices, properties));
  }

  private int lastIgnored(int at, String extent) {
    if (extent.matches("\\d{1,9}")) {
      return Math.min(lines.size() - 1, at + Integer.parseInt(extent));
    }
    if (!extent.equalsIgnoreCase("start")) {
      throw new FilesRefused(path, at + 1, "--ignoreLines: takes a number, or start");
    }
    return find(at, "(?i)\\s*--\\s*ignoreLines:end\\s*", "this --ignoreLines:start");
  }

  private int find(int after, String pattern, String what) {
    return IntStream.range(after + 1, lines.size())
        .filter(i -> lines.get(i).matches(pattern))
        .findFirst()
        .orElseThrow(() -> new FilesRefused(path, after + 1, what + " is never closed"));
  }

  /** The change sets that Liquibase would run, each at its own lines. */
  String asOneScript() {
    StringBuilder script = new StringBuilder();
    int line = 1;
    for (ChangeSet set : sets) {
      if (set.skipped() == null) {
        Body body = set.body();
        int skipped = Math.max(0, body.firstLine() - 1 - line);
        script.append("\n".repeat(skipped)).append(";\n").append(body.sql());
        line += skipped + Body.lineAt(body.sql(), body.sql().length());
      }
    }
    return script.toString();
  }
}
