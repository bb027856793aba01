package dev.lockstep.tools;

import dev.lockstep.input.Problem;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The values that the user has given for {@code ${name}}. */
public final class Placeholders {
  private static final Pattern USE = Pattern.compile("\\$\\{([\\w.:-]+)}");

  /** Whether the user has said that such text is no placeholder. */
  final boolean off;

  private final Map<String, String> values = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);

  /** Each argument is {@code NAME=VALUE}, or the name of an environment variable. */
  public Placeholders(List<String> arguments, boolean off) {
    this.off = off;
    for (String argument : arguments) {
      String[] pair = argument.split("=", 2);
      String value = pair.length == 2 ? pair[1] : System.getenv(argument);
      if (value == null || !USE.matcher("${" + pair[0] + "}").matches()) {
        throw new Problem("--placeholder takes NAME=VALUE, or the name of a variable that is set");
      }
      values.put(pair[0], value);
    }
  }

  Optional<String> given(String name) {
    return Optional.ofNullable(values.get(name));
  }

  /** For a tool that has no placeholders, whose function bodies may well hold such text. */
  String fillIfAsked(Path path, String text) {
    return values.isEmpty() || off ? text : fill(path, 1, text, this::given);
  }

  /** Refuses a name that has no value. The text begins at {@code firstLine} of its file. */
  static String fill(
      Path path, int firstLine, String text, Function<String, Optional<String>> lookup) {
    return USE.matcher(text)
        .replaceAll(
            use ->
                Matcher.quoteReplacement(
                    lookup
                        .apply(use.group(1))
                        .orElseThrow(
                            () ->
                                new FilesRefused(
                                    path,
                                    firstLine - 1 + Body.lineAt(text, use.start()),
                                    use.group()
                                        + " has no value; give it one with --placeholder, or keep such text as it is with --no-placeholders"))));
  }

  static String fillKnown(String text, Function<String, Optional<String>> lookup) {
    return USE.matcher(text)
        .replaceAll(
            use -> Matcher.quoteReplacement(lookup.apply(use.group(1)).orElse(use.group())));
  }
}
