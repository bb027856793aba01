package dev.lockstep.harness;

import dev.lockstep.embedded.LocalPostgres;
import dev.lockstep.embedded.Ports;
import dev.lockstep.input.Problem;
import dev.lockstep.setup.Services;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/**
 * Broker, orchestrator and two workers as separate processes. Node b is behind a proxy, on a server
 * of its own.
 */
public final class Deployment implements AutoCloseable {
  /** What can be killed. */
  public enum Victim {
    ORCHESTRATOR,
    WORKER,
    BROKER,
    POSTGRES
  }

  public final Remote fleet;
  public final List<Database> nodes;
  public final Proxy proxy;
  public final Launched workerA;
  public final Launched orchestrator;

  private final Services services = new Services();
  private final String kafka = "127.0.0.1:" + Ports.free();
  private final Path postgresFolder = Cluster.folder();
  private final int postgresPort = Ports.free();
  private final Map<Victim, Launched> processes = new EnumMap<>(Victim.class);

  public Deployment() {
    processes.put(
        Victim.BROKER,
        services.add(
            new Launched("broker", "--listen", kafka, "--data", Cluster.folder().toString())));
    nodes = List.of(Database.create(Cluster.server(0)), Database.create(startPostgres()));
    proxy = services.add(new Proxy(nodes.get(1)));
    int port = Ports.free();
    orchestrator = orchestrator(port);
    workerA = worker("a=" + nodes.get(0).url());
    processes.put(Victim.ORCHESTRATOR, orchestrator);
    processes.put(Victim.WORKER, worker("b=" + proxy.url()));
    fleet = new Remote("http://127.0.0.1:" + port, "default");
  }

  public Launched orchestrator(int port) {
    return services.add(Launched.server(kafka, "127.0.0.1:" + port, Cluster.folder(), "a", "b"));
  }

  public Launched worker(String node) {
    return services.add(new Launched("worker", "--kafka", kafka, "--node", node));
  }

  public String kafka() {
    return kafka;
  }

  public void kill(Victim victim) {
    if (victim != Victim.POSTGRES) {
      processes.get(victim).kill();
      return;
    }
    Unchecked.run(
        () -> {
          Path pidFile = postgresFolder.resolve("postmaster.pid");
          ProcessHandle postmaster =
              ProcessHandle.of(Long.parseLong(Files.readAllLines(pidFile).get(0))).orElseThrow();
          List<ProcessHandle> backends = postmaster.descendants().toList();
          postmaster.destroyForcibly();
          backends.forEach(ProcessHandle::destroyForcibly);
          // Until its parent reaps it, the dead server would be taken for a live one.
          Files.delete(pidFile);
        });
  }

  public void restart(Victim victim) {
    if (victim == Victim.POSTGRES) {
      Wait.until().ignoreExceptionsInstanceOf(Problem.class).until(() -> startPostgres() != null);
    } else {
      processes.get(victim).start();
    }
  }

  /** Waits for an orchestrator that answers, and for the saga's end. */
  public Cli await(String id) {
    return Wait.until().until(() -> fleet.await(id), result -> result.exit() != 3);
  }

  public List<String> leaks() {
    return nodes.stream().flatMap(node -> node.leaks("none").stream()).toList();
  }

  private LocalPostgres startPostgres() {
    return services.add(Cluster.startServer(postgresFolder, postgresPort, true));
  }

  @Override
  public void close() {
    services.close();
  }
}
