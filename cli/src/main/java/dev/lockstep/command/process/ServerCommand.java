package dev.lockstep.command.process;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.lockstep.config.ConfigFile;
import dev.lockstep.config.UsersFile;
import dev.lockstep.connection.NodeUrl;
import dev.lockstep.events.Tls;
import dev.lockstep.http.Api;
import dev.lockstep.http.User;
import dev.lockstep.input.Ignored;
import dev.lockstep.input.Problem;
import dev.lockstep.input.TenantPattern;
import dev.lockstep.process.DataFolder;
import dev.lockstep.process.FileWatch;
import dev.lockstep.process.KafkaOptions;
import dev.lockstep.process.Lifetime;
import dev.lockstep.process.Server;
import dev.lockstep.setup.FleetSetup;
import dev.lockstep.setup.Init;
import dev.lockstep.setup.NodeArguments;
import dev.lockstep.setup.Services;
import dev.lockstep.terminal.FleetOption;
import dev.lockstep.webhook.Receiver;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import picocli.CommandLine;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** {@code lockstep server}. */
@CommandLine.Command(
    name = "server",
    description = "Run a server, with a worker for each node that has a URL.",
    footer = "%nExample:%n  lockstep server --node eu=postgres://eu-db/app --node us=env:US_URL")
public final class ServerCommand implements Callable<Integer> {
  @Mixin ListenOption listen;

  @Option(
      names = "--data",
      paramLabel = "DIR",
      defaultValue = ".lockstep",
      description = "Holds the embedded broker's log, and caches (${DEFAULT-VALUE}).")
  Path data;

  @Mixin KafkaOptions kafka;

  @Mixin FleetOption fleet;

  @Option(
      names = "--node",
      paramLabel = "NAME[=URL]",
      description =
          "Declare a node. Without a URL, a separate worker serves it. With none, DATABASE_URL is the one node.")
  List<String> nodes = new ArrayList<>();

  @Option(
      names = "--config",
      paramLabel = "FILE",
      description =
          "Read fleets and their nodes from this YAML file, and again whenever it changes.")
  @Nullable Path config;

  @Option(
      names = "--init",
      paramLabel = "FILE",
      description = "Apply this script to the fleet once, however often the server starts.")
  @Nullable String init;

  @Option(
      names = "--ignore",
      paramLabel = "PATTERN",
      description = "Node-local objects, which are no drift and keep no node from joining.")
  @Nullable List<String> ignore;

  @Option(
      names = "--tenants",
      paramLabel = "PATTERN",
      description =
          "The schemas of each node that are tenants, with * and ?. Scripts then run in each. The fleet remembers it.")
  @Nullable String tenants;

  @Option(
      names = "--users",
      paramLabel = "FILE",
      description =
          "Read named tokens and their permissions from this YAML file, and again whenever it changes. See lockstep token.")
  @Nullable Path users;

  @Option(
      names = "--second-approver",
      arity = "0..1",
      paramLabel = "BOOL",
      description =
          "Run no script until a user other than its sender has approved it. The fleet remembers it, until it is given as false.")
  @Nullable Boolean secondApprover;

  @Mixin WebhookOption webhook;

  @Option(
      names = "--drift-every",
      paramLabel = "D",
      defaultValue = "1h",
      description =
          "How often to compare the nodes' schemas, for the metrics (${DEFAULT-VALUE}). 0 is never.")
  Duration driftEvery;

  @Option(
      names = "--tls-cert",
      paramLabel = "FILE",
      description = "Serve HTTPS with this PEM certificate chain.")
  @Nullable Path certificate;

  @Option(
      names = "--tls-key",
      paramLabel = "FILE",
      description = "Its private key, as unencrypted PKCS#8 PEM, unless the same file holds it.")
  @Nullable Path key;

  private List<FleetSetup> fleets() {
    List<FleetSetup> fleets = new ArrayList<>(config == null ? List.of() : ConfigFile.read(config));
    if (config == null
        || !nodes.isEmpty()
        || init != null
        || ignore != null
        || tenants != null
        || secondApprover != null) {
      List<String> patterns = Ignored.require(requireNonNullElse(ignore, List.of()));
      if (fleets.stream().anyMatch(configured -> configured.name().equals(fleet.name()))) {
        throw new Problem(
            "fleet "
                + fleet.name()
                + " is in "
                + config
                + ", so give its nodes, init, ignore, tenants and secondApprover there and not as flags");
      }
      fleets.add(
          new FleetSetup(
              fleet.name(),
              NodeArguments.read(nodes),
              init == null ? null : Init.read(init),
              patterns,
              tenants == null ? null : TenantPattern.require(tenants),
              secondApprover,
              null));
    }
    if (users == null
        && fleets.stream().anyMatch(each -> Boolean.TRUE.equals(each.secondApprover()))) {
      throw new Problem("a second approver needs named users; give --users FILE");
    }
    return fleets;
  }

  private static Supplier<Map<String, User>> watchUsers(Services services, Path file) {
    FileWatch watch = services.add(new FileWatch(file));
    AtomicReference<Map<String, User>> current = new AtomicReference<>(UsersFile.read(file));
    watch.start(() -> current.set(UsersFile.read(file)));
    return () -> requireNonNull(current.get());
  }

  private @Nullable NodeUrl onlyNode() {
    boolean isSet = !requireNonNullElse(System.getenv("DATABASE_URL"), "").isBlank();
    return isSet && config == null && nodes.isEmpty()
        ? NodeArguments.parse("DATABASE_URL", "env:DATABASE_URL")
        : null;
  }

  @Override
  public Integer call() throws Exception {
    if (key != null && certificate == null) {
      throw new Problem("--tls-key goes with --tls-cert");
    }
    FileWatch configWatch = config == null ? null : new FileWatch(config);
    List<FleetSetup> fleets = fleets();
    NodeUrl onlyNode = onlyNode();
    String webhookUrl = webhook.url();
    return Lifetime.run(
        services -> {
          Api api =
              Server.listen(
                  services,
                  listen.address,
                  certificate == null
                      ? null
                      : Tls.forServer(certificate, requireNonNullElse(key, certificate)),
                  users == null ? null : watchUsers(services, users));
          Path folder = DataFolder.claim(services, data);
          Receiver receiver =
              webhookUrl == null ? null : WebhookOption.receiver(webhookUrl, folder);
          Server server =
              Server.start(
                  services,
                  api,
                  kafka.settings(services, folder, api.needsToken()),
                  folder,
                  fleets,
                  onlyNode,
                  receiver);
          if (configWatch != null) {
            services.add(configWatch).start(() -> server.declarations().change(fleets()));
          }
          if (!driftEvery.isZero()) {
            server.orchestrator().drift().repeatEvery(driftEvery);
          }
          LoggerFactory.getLogger(ServerCommand.class)
              .info(
                  "ready at {}, with Kafka at {} and data in {}",
                  server.url(),
                  server.kafka(),
                  folder);
          return services.await();
        });
  }
}
