package dev.lockstep.terminal;

import dev.lockstep.document.Json;
import dev.lockstep.input.Texts;
import java.io.PrintWriter;
import java.time.Instant;
import java.util.List;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;

/**
 * Standard output for results, standard error for progress. Users' text cannot steer the terminal.
 */
public final class Output {
  private static final Pattern CONTROL =
      Pattern.compile("[\\p{Cc}\\u202A-\\u202E\\u2066-\\u2069&&[^\\n\\t]]");

  private final CommandLine command;
  private final boolean json;

  public Output(CommandSpec spec, boolean json) {
    this.command = spec.commandLine();
    this.json = json;
  }

  public static String plain(String text) {
    return CONTROL
        .matcher(text)
        .replaceAll(found -> String.format("\\\\u%04x", (int) found.group().charAt(0)));
  }

  public void line(String text) {
    command.getOut().println(plain(text));
  }

  public void progress(String text) {
    command.getErr().println(plain(text));
  }

  /** Whether the reader of standard output has gone, as {@code head} does. */
  public boolean isClosed() {
    return command.getOut().checkError();
  }

  public PrintWriter rawProgress() {
    return command.getErr();
  }

  /** One report, as JSON or as text. */
  public <T> void result(T report, Function<T, String> asText) {
    line(json ? Json.tree(report).toPrettyString() : asText.apply(report).stripTrailing());
  }

  /** Lines up the cells of rows in columns. */
  public static String table(List<List<String>> rows) {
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
  public static String cell(@Nullable Object value) {
    return value == null
        ? ""
        : value instanceof Enum<?> constant
            ? Texts.word(constant)
            : (value instanceof Instant time
                    ? time.truncatedTo(java.time.temporal.ChronoUnit.SECONDS)
                    : value)
                .toString();
  }

  public static List<String> row(@Nullable Object... values) {
    return Stream.of(values).map(Output::cell).toList();
  }
}
