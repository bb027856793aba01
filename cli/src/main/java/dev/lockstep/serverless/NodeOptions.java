package dev.lockstep.serverless;

import dev.lockstep.client.Client;
import dev.lockstep.client.ClientOptions;
import dev.lockstep.config.ConfigFile;
import dev.lockstep.config.FleetSetup;
import dev.lockstep.config.NodeArguments;
import dev.lockstep.connection.NodeUrl;
import dev.lockstep.engine.MemoryEngine;
import dev.lockstep.input.Limits;
import dev.lockstep.input.Problem;
import dev.lockstep.input.TenantPattern;
import dev.lockstep.input.Texts;
import dev.lockstep.node.Settlement;
import dev.lockstep.process.Services;
import dev.lockstep.submission.SubmitOption;
import dev.lockstep.terminal.Exit;
import dev.lockstep.terminal.Stop;
import dev.lockstep.visit.NodeVisit;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options with which a client command works on the nodes itself, and needs no server. */
public final class NodeOptions {
  /** What a command does to the nodes. */
  public enum Use {
    /** It looks at any databases, which need not be one fleet. */
    COMPARES,
    /** It reads the history. It waits for nobody, and a server may be running. */
    READS,
    CHANGES
  }

  /** The command itself. */
  public interface Body {
    int run(Client client);
  }

  /** These need someone to be there later. */
  private static final List<String> NEED_A_SERVER =
      Stream.concat(
              Stream.of("--server", "--detach", "--forget"),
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

  public boolean areGiven() {
    return config != null || !nodes.isEmpty();
  }

  /**
   * Runs the command against the server, or else against the nodes. Without a server, the timeout
   * cancels what is running.
   */
  public int run(ClientOptions options, Use use, @Nullable Duration timeout, Body body)
      throws Exception {
    if (!areGiven() && tenants != null) {
      throw new Problem("--tenants goes with --node; a server is given it when it starts");
    }
    return !areGiven()
        ? body.run(options.client())
        : alone(options, use, null, timeout, run -> body.run(run.client()));
  }

  /** What a command does with a run. */
  public interface RunBody {
    int run(OneRun run);
  }

  /** {@code apart} is a node that is being added or removed, and is no member meanwhile. */
  public int alone(
      ClientOptions options,
      Use use,
      @Nullable String apart,
      @Nullable Duration timeout,
      RunBody body)
      throws Exception {
    Instant deadline = Client.deadline(timeout);
    NEED_A_SERVER.stream()
        .filter(options::has)
        .findFirst()
        .ifPresent(
            flag -> {
              throw new Problem(
                  flag + " needs a server, so it does not go with --node or --config");
            });

    FleetSetup fleet = fleet(options);
    Map<String, NodeUrl> urls = new TreeMap<>(NodeArguments.requireUrls(fleet.nodes()));
    urls.keySet().removeIf(name -> name.equals(apart));
    urls.replaceAll((name, url) -> url.forOneRun());
    if (urls.isEmpty() || urls.size() > Limits.NODES) {
      throw new Problem(
          "give 1 to " + Limits.NODES + " nodes" + (apart == null ? "" : " besides " + apart));
    }
    if (Boolean.TRUE.equals(fleet.secondApprover()) && use == Use.CHANGES) {
      throw new Problem("fleet " + fleet.name() + " needs a second approver, and so a server");
    }
    return Services.run(
        services -> {
          try {
            OneRun run = new OneRun(services, fleet, urls, use, apart, deadline, options.output());
            if (use == Use.CHANGES) {
              run.applyInit(!options.has("--dry-run"));
            }
            int exit = body.run(run);
            if (use == Use.CHANGES && exit == Exit.DONE) {
              run.rememberTenants();
            }
            return exit;
          } catch (NodeVisit.Unreachable e) {
            throw new Stop(Exit.NO_ANSWER, String.valueOf(e.getMessage()), null);
          } catch (Settlement.Stuck | MemoryEngine.MemberLost e) {
            throw new Stop(Exit.FAILED, String.valueOf(e.getMessage()), null);
          }
        });
  }

  private FleetSetup fleet(ClientOptions options) {
    if (config == null) {
      return new FleetSetup(
          options.fleet.name(),
          NodeArguments.read(nodes),
          null,
          List.of(),
          tenants == null ? null : TenantPattern.require(tenants),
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
