package dev.lockstep.tools;

import dev.lockstep.sql.Lexer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * The comment lines with which a tool divides a file. {@code line} has the marker's words as its
 * group; {@code known} matches those words in lower case; {@code opening} is the up marker.
 */
record Markers(Pattern line, String known, String opening) {
  /**
   * The text from one marker to the next. It is blank unless it belongs to a part that is wanted.
   */
  record Section(String marker, String sql, int line) {}

  static Markers of(String prefix, String words, String known, String opening) {
    return new Markers(
        Pattern.compile("(?im)^[ \\t]*--[ \\t]*" + prefix + "(" + words + ")[ \\t]*$"),
        known,
        opening);
  }

  /** Of a single script, in which such a line may also be part of a string. */
  boolean areIn(String text) {
    return !Lexer.comments(text, Pattern.compile(line.pattern().replace("^[ \\t]*", ""))).isEmpty();
  }

  /** {@code way} is up or down. */
  List<Section> cut(Path path, String text, String way) {
    List<Section> sections = new ArrayList<>();
    Matcher marker = line.matcher(text);
    String word = "";
    boolean begun = false;
    boolean wanted = false;
    boolean ended = false;
    for (int from = 0, at = 1; ; from = marker.end()) {
      boolean more = marker.find();
      String part = text.substring(from, more ? marker.start() : text.length());
      if (!begun && !Lexer.isBlank(part)) {
        throw new FilesRefused(
            path,
            null,
            more ? "it has statements before the line " + opening : "it lacks the line " + opening);
      }
      sections.add(new Section(word, (ended ? ";" : "") + (wanted ? part : Body.blank(part)), at));
      at += Body.lineAt(part, part.length()) - 1;
      if (!more) {
        return sections;
      }
      word = marker.group(1).strip().toLowerCase(Locale.ROOT).replaceAll("\\s+", " ");
      if (!word.matches(known)) {
        throw new FilesRefused(
            path,
            at,
            "it has the unknown annotation "
                + marker.group().strip()
                + "; correct it, or remove it");
      }
      // Where the tool ends a statement, the file need not have a semicolon.
      ended = wanted && word.matches("(up|down)\\b.*|statementend");
      begun |= word.matches("(up|down)\\b.*");
      wanted = word.matches("(up|down)\\b.*") ? word.startsWith(way) : wanted;
    }
  }

  /** {@code noTransaction} matches the marker that says so. */
  static Body join(Path path, List<Section> sections, String noTransaction) {
    return new Body(
        path,
        sections.stream().map(Section::sql).collect(Collectors.joining()),
        sections.stream().anyMatch(section -> section.marker().matches(noTransaction)));
  }
}
