package dev.lockstep.benchmark;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import dev.lockstep.client.HttpApi;
import dev.lockstep.embedded.LocalPostgres;
import dev.lockstep.embedded.Ports;
import dev.lockstep.embedded.Postgres;
import dev.lockstep.embedded.Programs;
import dev.lockstep.follow.Client;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Launched;
import dev.lockstep.harness.Remote;
import dev.lockstep.harness.Unchecked;
import dev.lockstep.harness.Wait;
import dev.lockstep.schemas.Phase;
import dev.lockstep.setup.Services;
import dev.lockstep.submission.SubmitOptions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Durable servers, a Lockstep server as the launcher starts it, and the printing of figures. */
final class Bench implements AutoCloseable {
  static final String LAUNCHER = Path.of("../lockstep").toAbsolutePath().toString();

  final Services services = new Services();
  final List<Postgres> servers = new ArrayList<>();
  String javaOptions = "";
  Launched server;
  private final List<Launched> others = new ArrayList<>();
  private Path data;
  private final List<String> settings;

  Bench() {
    this("max_prepared_transactions=50", "max_connections=150");
  }

  Bench(String... settings) {
    Path archive = Path.of("../cli/target/lockstep.jsa");
    process(LAUNCHER, "--version");
    Wait.until("the launcher has made its archive of classes", () -> Files.size(archive) > 0);
    this.settings = List.of(Cli.join(settings, "track_commit_timestamp=on"));
  }

  /** New databases, spread over that many servers. */
  List<Database> nodes(int count, int onServers) {
    while (servers.size() < onServers) {
      servers.add(
          services.add(
              Unchecked.get(
                  () ->
                      new LocalPostgres(
                          Cluster.programs(), Cluster.folder(), Ports.free(), settings))));
    }
    return IntStream.range(0, count)
        .mapToObj(i -> Database.create(servers.get(i % onServers)))
        .toList();
  }

  /** Names them n0, n1 and so on. */
  static String[] flagsOf(List<Database> nodes) {
    return IntStream.range(0, nodes.size())
        .mapToObj(i -> "--node=n" + i + "=" + nodes.get(i).url())
        .toArray(String[]::new);
  }

  Remote serve(List<Database> nodes, String... flags) {
    data = Cluster.folder();
    Stream<String> named = Stream.of(flagsOf(nodes));
    server =
        launch(
            Stream.concat(
                Stream.of(
                    Cli.join(
                        new String[] {
                          "server",
                          "--listen",
                          "127.0.0.1:" + Ports.free(),
                          "--data",
                          data.toString()
                        },
                        flags)),
                named));
    return awaitActive(nodes);
  }

  /** Broker, server and two workers as processes of their own. */
  Remote serveApart(List<Database> nodes) {
    String kafka = "127.0.0.1:" + Ports.free();
    others.add(
        launch(Stream.of("broker", "--listen", kafka, "--data", Cluster.folder().toString())));
    server =
        launch(
            Stream.concat(
                Stream.of(
                    "server",
                    "--kafka",
                    kafka,
                    "--listen",
                    "127.0.0.1:" + Ports.free(),
                    "--data",
                    Cluster.folder().toString()),
                IntStream.range(0, nodes.size()).mapToObj(i -> "--node=n" + i)));
    for (int half : List.of(0, 1)) {
      others.add(
          0,
          launch(
              Stream.concat(
                  Stream.of("worker", "--kafka", kafka),
                  IntStream.range(0, nodes.size())
                      .filter(i -> i % 2 == half)
                      .mapToObj(i -> "--node=n" + i + "=" + nodes.get(i).url()))));
    }
    return awaitActive(nodes);
  }

  /** One of the two of {@link #serveApart}. */
  Launched worker() {
    return others.get(0);
  }

  void stopServer() {
    server.stop();
    others.forEach(Launched::stop);
    others.clear();
  }

  private Launched launch(Stream<String> arguments) {
    return services.add(
        new Launched(Map.of("LOCKSTEP_JAVA_OPTS", javaOptions), arguments.toArray(String[]::new)));
  }

  private Remote awaitActive(List<Database> nodes) {
    Remote fleet = new Remote(server.awaitOutput("ready at (\\S+),"), "default");
    fleet.awaitNodes(Collections.nCopies(nodes.size(), "active").toArray(String[]::new));
    return fleet;
  }

  /** Of Lockstep's topics in the embedded broker. */
  long logBytes() throws IOException {
    return logBytes("[^/]*");
  }

  /** Of those whose names match. */
  long logBytes(String topics) throws IOException {
    try (Stream<Path> files = Files.walk(data.resolve("kafka"))) {
      return files
          .filter(file -> file.toString().matches(".*/lockstep\\.(" + topics + ")-\\d+/\\d+\\.log"))
          .mapToLong(file -> file.toFile().length())
          .sum();
    }
  }

  double residentMebibytes() {
    return status("VmRSS") / 1024.0;
  }

  /** A figure of the server's process, as Linux names it. */
  long status(String name) {
    return status(server, name);
  }

  /** The sum of each process's highest resident memory. */
  long mostMebibytes() {
    return Stream.concat(Stream.of(server), others.stream())
            .mapToLong(each -> status(each, "VmHWM"))
            .sum()
        >> 10;
  }

  private static long status(Launched process, String name) {
    String status =
        Unchecked.get(
            () -> Files.readString(Path.of("/proc/" + process.handle().pid() + "/status")));
    return Long.parseLong(status.replaceAll("(?s).*" + name + ":\\s*(\\d+).*", "$1"));
  }

  /** The processor time of those of the server's threads whose names begin so. */
  double threadMillis(String name) throws IOException {
    try (Stream<Path> threads = Files.list(Path.of("/proc/" + server.handle().pid() + "/task"))) {
      return threads
          .mapToDouble(
              thread -> {
                try {
                  return Files.readString(thread.resolve("comm")).startsWith(name)
                      ? Long.parseLong(
                              Files.readString(thread.resolve("schedstat")).split(" ", -1)[0])
                          / 1e6
                      : 0;
                } catch (IOException ended) {
                  return 0;
                }
              })
          .sum();
    }
  }

  /** From the HTTP submit to committed. */
  static double saga(Remote fleet, String sql) {
    return saga(fleet, sql, new SubmitOptions());
  }

  static double saga(Remote fleet, String sql, SubmitOptions options) {
    Client client = new HttpApi(fleet.server, fleet.name, null).client();
    String id = Cluster.name("saga");
    return millis(
        () -> {
          client.submit(id, sql, options);
          assertThat(client.follow(id, Wait.LIMIT, progress -> {}).state())
              .isEqualTo(Phase.COMMITTED);
        });
  }

  /** A whole client process. */
  static double command(Remote fleet, String... arguments) {
    return process(
        Cli.join(Cli.join(new String[] {LAUNCHER}, arguments), "--server", fleet.server));
  }

  static double process(String... command) {
    return millis(
        () -> {
          Programs.Result result = Programs.run(List.of(command));
          assertThat(result.succeeded()).as(result.output()).isTrue();
        });
  }

  static double millis(Unchecked.Body body) {
    long start = System.nanoTime();
    Unchecked.run(body);
    return (System.nanoTime() - start) / 1e6;
  }

  static double median(int runs, java.util.function.DoubleSupplier run) {
    return median(java.util.stream.DoubleStream.generate(run).limit(runs).boxed().toList());
  }

  static double median(List<Double> values) {
    return values.stream().sorted().toList().get(values.size() / 2);
  }

  static void report(String what, double ours, String peer, double theirs) {
    System.out.printf(
        "Benchmark: %s: %.1f; %s: %.1f; ratio %.3f%n", what, ours, peer, theirs, ours / theirs);
  }

  @Override
  public void close() {
    services.close();
  }
}
