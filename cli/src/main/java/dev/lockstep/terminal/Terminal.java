package dev.lockstep.terminal;

import dev.lockstep.document.Json;
import dev.lockstep.output.Output;
import java.util.function.Function;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;

/**
 * Standard output for results, standard error for progress. Users' text cannot steer the terminal.
 */
public final class Terminal implements Output {
  private final CommandLine command;
  private final boolean json;

  public Terminal(CommandSpec spec, boolean json) {
    this.command = spec.commandLine();
    this.json = json;
  }

  @Override
  public void line(String text) {
    command.getOut().println(Output.plain(text));
  }

  @Override
  public void progress(String text) {
    command.getErr().println(Output.plain(text));
  }

  @Override
  public <T> void result(T report, Function<T, String> asText) {
    line(json ? Json.tree(report).toPrettyString() : asText.apply(report).stripTrailing());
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
}
