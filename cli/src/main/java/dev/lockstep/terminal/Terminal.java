package dev.lockstep.terminal;

import dev.lockstep.document.Commands;
import dev.lockstep.document.Json;
import dev.lockstep.output.Output;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;

/**
 * Standard output for results, standard error for progress. Users' text cannot steer the terminal.
 */
public final class Terminal implements Output {
  /** Users' SQL is shown in a block of its own, or after the number of its line. */
  private static final Pattern QUOTED_SQL = Pattern.compile(" {4}| +\\d+ \\| | *Detail: ");

  private final Commands commands;
  private final CommandLine command;
  private final boolean json;

  public Terminal(CommandSpec spec, boolean json) {
    this(spec, json, Commands.AS_WRITTEN);
  }

  public Terminal(CommandSpec spec, boolean json, Commands commands) {
    this.command = spec.commandLine();
    this.json = json;
    this.commands = commands;
  }

  @Override
  public void line(String text) {
    command.getOut().println(Output.plain(text));
  }

  @Override
  public void progress(String text) {
    command.getErr().println(Output.plain(complete(text)));
  }

  @Override
  public <T> void result(T report, Function<T, String> asText) {
    if (json) {
      line(Json.text(report, commands, true));
      return;
    }
    String text = asText.apply(report).stripTrailing();
    String completed = complete(text);
    line(completed.equals(text) || quotesACommand(report) ? text : completed);
  }

  /** Whether users' text in it names a command. That must be shown as it is. */
  private boolean quotesACommand(Object report) {
    String document = Json.text(report, commands, false).replaceAll("\\\\[nrt]", " ");
    return !commands.complete(document).equals(document);
  }

  @Override
  public boolean isLive() {
    return Boolean.getBoolean("lockstep.terminal");
  }

  @Override
  public void draw(String raw) {
    command.getErr().append(raw).flush();
  }

  /** Whether the reader of standard output has gone, as {@code head} does. */
  public boolean isClosed() {
    return command.getOut().checkError();
  }

  private String complete(String text) {
    return Stream.of(text.split("\n", -1))
        .map(line -> QUOTED_SQL.matcher(line).lookingAt() ? line : commands.complete(line))
        .collect(Collectors.joining("\n"));
  }
}
