package dev.lockstep.tools;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Expands one line as goose's ENVSUB does. A value comes from {@code --placeholder}, or else from
 * the environment.
 */
final class ShellVariables {
  private static final Pattern NAME = Pattern.compile("\\p{L}[\\p{L}\\p{N}_]*");
  private static final Pattern RANGE =
      Pattern.compile(": *(-?\\d{1,9}) *(?:: *(-?\\d{1,9}) *)?(?=})");
  private static final int DEEPEST = 20;

  private final Path path;
  private final int number;
  private final String line;
  private final Placeholders placeholders;
  private int at;

  private ShellVariables(Path path, int number, String line, Placeholders placeholders) {
    this.path = path;
    this.number = number;
    this.line = line;
    this.placeholders = placeholders;
  }

  static String expand(Path path, int firstLine, String text, Placeholders placeholders) {
    List<String> lines = new ArrayList<>();
    for (String line : text.split("\\r?\\n", -1)) {
      boolean comment = line.stripLeading().startsWith("--");
      lines.add(
          comment
              ? line
              : new ShellVariables(path, firstLine + lines.size(), line, placeholders)
                  .text(0, true));
    }
    return String.join("\n", lines);
  }

  /**
   * Up to the end, or within braces to the closing one. A default that is not {@code needed} may
   * lack values.
   */
  private String text(int depth, boolean needed) {
    StringBuilder text = new StringBuilder();
    while (at < line.length() && !(depth > 0 && line.charAt(at) == '}')) {
      if (take("\\\\")) {
        text.append("\\\\");
      } else if (take("\\$") || take("$$")) {
        text.append('$');
      } else if (at + 1 < line.length() && !line.startsWith("$(", at) && take("$")) {
        text.append(variable(depth, needed));
      } else {
        text.append(line.charAt(at++));
      }
    }
    return text.toString();
  }

  private String variable(int depth, boolean needed) {
    boolean braced = take("{");
    Matcher named = NAME.matcher(line).region(at, line.length());
    if (!named.lookingAt() || depth > DEEPEST) {
      throw unreadable();
    }
    at = named.end();
    Optional<String> value =
        placeholders
            .given(named.group())
            .or(() -> Optional.ofNullable(System.getenv(named.group())));
    Matcher range = RANGE.matcher(line).region(at, line.length());
    if (braced && (line.startsWith(":-", at) || line.startsWith("-", at))) {
      value = take(":") ? value.filter(text -> !text.isEmpty()) : value;
      at++;
      String fallback = text(depth + 1, needed && value.isEmpty());
      value = Optional.of(value.orElse(fallback));
    } else if (braced && take("?")) {
      text(depth + 1, false);
    } else if (braced && range.lookingAt()) {
      at = range.end();
      value = value.map(text -> part(text, range));
    }
    if (braced && !take("}")) {
      throw unreadable();
    }
    if (value.isEmpty() && needed) {
      throw new FilesRefused(
          path,
          number,
          "ENVSUB finds no value for $"
              + named.group()
              + "; set that variable, or give --placeholder "
              + named.group()
              + "=VALUE");
    }
    return value.orElse("");
  }

  /** A negative offset or length counts from the end. */
  private static String part(String text, Matcher range) {
    int offset = Integer.parseInt(range.group(1));
    int from = Math.min(text.length(), Math.max(0, offset < 0 ? offset + text.length() : offset));
    int length = range.group(2) == null ? text.length() : Integer.parseInt(range.group(2));
    return text.substring(
        from,
        Math.min(text.length(), Math.max(from, length + (length < 0 ? text.length() : from))));
  }

  private boolean take(String text) {
    boolean found = line.startsWith(text, at);
    at += found ? text.length() : 0;
    return found;
  }

  private FilesRefused unreadable() {
    return new FilesRefused(
        path,
        number,
        "under ENVSUB a $ must begin a variable; write \\$ for the sign itself, or put -- +goose ENVSUB OFF above this line");
  }
}
