package dev.lockstep.client;

import dev.lockstep.document.Commands;
import dev.lockstep.follow.Client;
import dev.lockstep.terminal.FleetOption;
import dev.lockstep.terminal.Terminal;
import java.nio.file.Path;
import java.util.List;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** The options of every client command. */
public final class ClientOptions {
  @Spec(Spec.Target.MIXEE)
  CommandSpec spec;

  @Option(
      names = "--server",
      paramLabel = "URL",
      defaultValue = "${env:LOCKSTEP_SERVER:-http://127.0.0.1:7420}",
      description = "The server (LOCKSTEP_SERVER, or http://127.0.0.1:7420).")
  String server;

  @Mixin public FleetOption fleet;

  @Option(names = "--json", description = "Print one JSON document, also on failure.")
  public boolean json;

  public Client client() {
    return server().client();
  }

  public HttpApi server() {
    return new HttpApi(server, fleet.name(), System.getenv("LOCKSTEP_TOKEN"));
  }

  public HttpConnection connection() {
    return server().connection;
  }

  /** Whether the command line has this option, and not just its default. */
  public boolean has(String option) {
    return spec.commandLine().getParseResult().hasMatchedOption(option);
  }

  public Terminal output() {
    return new Terminal(spec, json, commands());
  }

  /** A command that is printed leads to the fleet in the way that this one did. */
  private Commands commands() {
    Commands commands = Commands.of(value("--fleet", "default"));
    if (has("--config")) {
      return commands.through("--config", value("--config", Path.of("")).toString());
    }
    if (value("--node", List.<String>of()).stream().anyMatch(node -> node.contains("="))) {
      return commands.throughNodes();
    }
    return has("--server") && !server.contains("@")
        ? commands.through("--server", server)
        : commands;
  }

  public <T> T value(String option, T absent) {
    return spec.commandLine().getParseResult().matchedOptionValue(option, absent);
  }
}
