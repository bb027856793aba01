package dev.lockstep.cli;

import dev.lockstep.terminal.Terminal;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

/** {@code lockstep completion}. */
@CommandLine.Command(
    name = "completion",
    description = "Print a completion script for bash and zsh.",
    footer = "%nExample:%n  source <(lockstep completion)")
final class CompletionCommand implements Runnable {
  @Spec CommandSpec spec;

  @Override
  public void run() {
    new Terminal(spec, false)
        .line(picocli.AutoComplete.bash("lockstep", spec.root().commandLine()));
  }
}
