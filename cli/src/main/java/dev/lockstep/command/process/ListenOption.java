package dev.lockstep.command.process;

import java.net.InetSocketAddress;
import picocli.CommandLine.Option;

/** {@code --listen}, for the API. */
final class ListenOption {
  @Option(
      names = "--listen",
      paramLabel = "HOST:PORT",
      defaultValue = "127.0.0.1:7420",
      description = "Where the API listens (${DEFAULT-VALUE}).")
  InetSocketAddress address;
}
