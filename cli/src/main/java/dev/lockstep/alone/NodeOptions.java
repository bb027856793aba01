package dev.lockstep.alone;

import dev.lockstep.client.ClientOptions;
import dev.lockstep.config.ConfigFile;
import dev.lockstep.follow.Client;
import dev.lockstep.input.Problem;
import dev.lockstep.input.TenantPattern;
import dev.lockstep.input.Texts;
import dev.lockstep.process.Lifetime;
import dev.lockstep.serverless.OneRun;
import dev.lockstep.serverless.RunRequest;
import dev.lockstep.serverless.Use;
import dev.lockstep.setup.FleetSetup;
import dev.lockstep.setup.NodeArguments;
import dev.lockstep.submission.SubmitOption;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options with which a client command works on the nodes itself, and needs no server. */
public final class NodeOptions {

  /** The command itself. */
  public interface Body {
    int run(Client client);
  }

  /** These need someone to be there later. */
  private static final List<String> NEED_A_SERVER =
      Stream.concat(
              Stream.of("--server", "--detach"),
              Stream.of(SubmitOption.values())
                  .filter(SubmitOption::needsAServer)
                  .map(SubmitOption::flag))
          .toList();

  @Option(
      names = "--node",
      paramLabel = "NAME=URL",
      description = "Use no server, and work on these nodes. Give every node of the fleet.")
  List<String> nodes = new ArrayList<>();

  @Option(
      names = "--config",
      paramLabel = "FILE",
      description = "Use no server, and work on the nodes of a fleet in this YAML file.")
  @Nullable Path config;

  @Option(
      names = "--tenants",
      paramLabel = "PATTERN",
      description =
          "With --node: the schemas of each node that are tenants. The nodes remember it.")
  @Nullable String tenants;

  @Option(
      names = "--without",
      paramLabel = "NODE",
      split = "\\s*,\\s*",
      splitSynopsisLabel = ",",
      description =
          "With --node or --config: go on without these nodes. The next run that reaches one catches it up.")
  List<String> without = new ArrayList<>();

  private @Nullable FleetSetup fleet;

  public boolean areGiven() {
    return config != null || !nodes.isEmpty();
  }

  /**
   * Runs the command against the server, or else against the nodes. Without a server, the timeout
   * cancels what is running.
   */
  public int run(ClientOptions options, Use use, @Nullable Duration timeout, Body body)
      throws Exception {
    if (areGiven()) {
      return alone(options, use, null, timeout, run -> body.run(run.client()));
    }
    requireNoneOfItsFlags();
    return body.run(options.client());
  }

  /** For a command that goes to a server. */
  public void requireNoneOfItsFlags() {
    if (tenants != null) {
      throw new Problem("--tenants goes with --node; a server is given it when it starts");
    }
    if (!without.isEmpty()) {
      throw new Problem(
          "--without goes with --node or --config; with a server, use lockstep node pause");
    }
  }

  /** {@code apart} is a node that is being added or removed, and is no member meanwhile. */
  public int alone(
      ClientOptions options,
      Use use,
      @Nullable String apart,
      @Nullable Duration timeout,
      OneRun.Body body)
      throws Exception {
    // The --at of tenant add is a version, and no option of a submit.
    NEED_A_SERVER.stream()
        .filter(flag -> use != Use.MANAGES || !flag.equals(SubmitOption.AT.flag()))
        .filter(options::has)
        .findFirst()
        .ifPresent(
            flag -> {
              throw new Problem(
                  flag + " needs a server, so it does not go with --node or --config");
            });
    if (!without.isEmpty() && options.has(SubmitOption.REQUIRE_ALL.flag())) {
      throw new Problem("give --require-all or --without, not both");
    }
    RunRequest request =
        new RunRequest(
            fleet(options),
            use,
            apart,
            without,
            options.value(SubmitOption.LEAVE_OUT_FAILED.flag(), 0),
            Client.deadline(timeout));
    return Lifetime.run(services -> OneRun.perform(services, request, options.output(), body));
  }

  /** A run cannot edit the file that lists its nodes. */
  public void remindOfTheFile(ClientOptions options, String node, boolean belongs) {
    FleetSetup setup = fleet(options);
    if (config != null
        && setup.discover() == null
        && setup.nodes().names().contains(node) != belongs) {
      options
          .output()
          .progress(
              (belongs ? "Add " + node + " to " : "Take " + node + " out of ")
                  + config
                  + ", or the next run is refused.");
    }
  }

  public List<String> without() {
    return without;
  }

  /**
   * For a command whose --node has also meant one node of a server. Takes a name without a URL out,
   * if there is just that.
   */
  public Optional<String> takeBareName() {
    Optional<String> bare =
        Optional.of(nodes)
            .filter(
                given ->
                    given.size() == 1
                        && !given.get(0).contains("=")
                        && !given.get(0).contains("://"))
            .map(given -> given.get(0));
    nodes = bare.isPresent() ? List.of() : nodes;
    return bare;
  }

  /** It is read once, and its query run once. */
  public FleetSetup fleet(ClientOptions options) {
    fleet = fleet == null ? read(options).discovered() : fleet;
    return fleet;
  }

  private FleetSetup read(ClientOptions options) {
    if (config == null) {
      return new FleetSetup(
          options.fleet.name(),
          NodeArguments.read(nodes),
          null,
          List.of(),
          tenants == null ? null : TenantPattern.require(tenants),
          null,
          null);
    }
    if (!nodes.isEmpty() || tenants != null) {
      throw new Problem("give the nodes and tenants in " + config + " or as flags, not both");
    }
    List<FleetSetup> fleets = ConfigFile.read(config);
    return fleets.stream()
        .filter(
            fleet ->
                fleet.name().equals(options.fleet.name())
                    || (fleets.size() == 1 && !options.has("--fleet")))
        .findFirst()
        .orElseThrow(
            () ->
                new Problem(
                    config
                        + " has no fleet "
                        + options.fleet.name()
                        + "; give --fleet with one of: "
                        + Texts.names(fleets.stream().map(FleetSetup::name).toList())));
  }
}
