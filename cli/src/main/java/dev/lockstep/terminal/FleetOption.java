package dev.lockstep.terminal;

import dev.lockstep.input.Names;
import picocli.CommandLine.Option;

/** {@code --fleet}. */
public final class FleetOption {
  @Option(
      names = "--fleet",
      paramLabel = "NAME",
      defaultValue = "default",
      description = "The fleet (${DEFAULT-VALUE}).")
  String name;

  public String name() {
    return Names.require("fleet", name);
  }
}
