package dev.lockstep.output;

import dev.lockstep.document.SagaReport;
import dev.lockstep.input.Texts;
import java.time.Instant;
import java.util.List;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Whoever hears what a run has to say: a terminal, or a program's listener. */
public interface Output {
  Pattern CONTROL = Pattern.compile("[\\p{Cc}\\u202A-\\u202E\\u2066-\\u2069&&[^\\n\\t]]");

  /** A part of the result. */
  void line(String text);

  void progress(String text);

  /** The one report of a run, with the way to put it into words. */
  <T> void result(T report, Function<T, String> asText);

  default void warning(String text) {
    progress("Warning: " + text);
  }

  /** A file has committed. */
  default void applied(String file) {}

  /** The saga that is at work, now and then. */
  default void working(SagaReport saga) {}

  /** Whether progress can be redrawn in place. */
  default boolean isLive() {
    return false;
  }

  /** For one that is: text that may steer the terminal. */
  default void draw(String raw) {}

  /** So that users' text cannot steer a terminal. */
  static String plain(String text) {
    return CONTROL
        .matcher(text)
        .replaceAll(found -> String.format("\\\\u%04x", (int) found.group().charAt(0)));
  }

  /** Lines up the cells of rows in columns. */
  static String table(List<List<String>> rows) {
    StringBuilder table = new StringBuilder();
    int[] widths = new int[rows.stream().mapToInt(List::size).max().orElse(0)];
    rows.forEach(
        row ->
            IntStream.range(0, row.size())
                .forEach(i -> widths[i] = Math.max(widths[i], row.get(i).length())));
    for (List<String> row : rows) {
      StringBuilder line = new StringBuilder();
      for (int i = 0; i < row.size(); i++) {
        line.append(row.get(i).replace('\n', ' '))
            .append(" ".repeat(widths[i] - row.get(i).length() + 2));
      }
      table.append(line.toString().stripTrailing()).append('\n');
    }
    return table.toString();
  }

  /** A cell of a table. An enum is its word, and a time has whole seconds. */
  static String cell(@Nullable Object value) {
    return value == null
        ? ""
        : value instanceof Enum<?> constant
            ? Texts.word(constant)
            : (value instanceof Instant time
                    ? time.truncatedTo(java.time.temporal.ChronoUnit.SECONDS)
                    : value)
                .toString();
  }

  static List<String> row(@Nullable Object... values) {
    return Stream.of(values).map(Output::cell).toList();
  }
}
