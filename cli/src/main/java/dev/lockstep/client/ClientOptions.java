package dev.lockstep.client;

import dev.lockstep.cli.FleetOption;
import dev.lockstep.cli.Output;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** The options of every client command. */
final class ClientOptions {
  @Spec(Spec.Target.MIXEE)
  CommandSpec spec;

  @Option(
      names = "--server",
      paramLabel = "URL",
      defaultValue = "${env:LOCKSTEP_SERVER:-http://127.0.0.1:7420}",
      description = "The server (LOCKSTEP_SERVER, or http://127.0.0.1:7420).")
  String server;

  @Mixin FleetOption fleet;

  @Option(names = "--json", description = "Print one JSON document, also on failure.")
  boolean json;

  Client client() {
    return new Client(server, fleet.name());
  }

  Output output() {
    return new Output(spec, json);
  }
}
