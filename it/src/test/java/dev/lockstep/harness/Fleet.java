package dev.lockstep.harness;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.connection.NodeUrl;
import dev.lockstep.events.Topic;
import dev.lockstep.input.Digests;
import dev.lockstep.schemas.Declare;
import dev.lockstep.schemas.Entry;
import dev.lockstep.worker.Worker;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.IntStream;
import org.apache.kafka.common.TopicPartition;

/**
 * A fleet of new databases in the shared cluster, named a, b, c and so on, each with a worker of
 * its own.
 */
public final class Fleet extends Remote implements AutoCloseable {
  public final List<Database> nodes;
  private final Cluster cluster = Cluster.shared();
  private final Map<Integer, Worker> workers = new ConcurrentHashMap<>();

  private final Layout layout;

  /** Declares the nodes, but starts no worker. */
  public Fleet(List<Database> nodes) {
    this(nodes, Layout.SERVER);
    Unchecked.run(
        () ->
            cluster.orchestrator.request(
                name,
                new Declare(
                    IntStream.range(0, nodes.size()).mapToObj(Fleet::nodeName).toList(),
                    null,
                    null,
                    null)));
  }

  private Fleet(List<Database> nodes, Layout layout) {
    super(Cluster.shared().url, Cluster.name("fleet"));
    this.nodes = new ArrayList<>(nodes);
    this.layout = layout;
  }

  /** Its commands get the nodes as flags. */
  static Fleet withoutAServer(int... servers) {
    return new Fleet(databases(servers), Layout.NO_SERVER);
  }

  private static List<Database> databases(int... servers) {
    return IntStream.of(servers)
        .mapToObj(server -> Database.create(Cluster.server(server)))
        .toList();
  }

  @Override
  public Cli text(String... arguments) {
    return layout == Layout.SERVER
        ? super.text(arguments)
        : Cli.run(
            Cli.join(
                arguments,
                IntStream.range(0, nodes.size())
                    .mapToObj(node -> "--node=" + nodeName(node) + "=" + node(node).url())
                    .toArray(String[]::new)));
  }

  /** One node on each of the three servers; c's has no prepared transactions. */
  public static Fleet ofThree() {
    return on(0, 1, 2);
  }

  public static Fleet on(int... servers) {
    Fleet fleet = new Fleet(databases(servers));
    IntStream.range(0, servers.length).forEach(fleet::startWorker);
    fleet.awaitActive();
    return fleet;
  }

  /** With {@code oneProcess} a single worker serves every node, as in the all-in-one server. */
  public static Fleet on(boolean oneProcess, int... servers) {
    if (!oneProcess) {
      return on(servers);
    }
    Fleet fleet = new Fleet(databases(servers));
    fleet.startWorker(0);
    IntStream.range(1, servers.length)
        .forEach(
            node ->
                fleet
                    .workers
                    .get(0)
                    .serve(nodeName(node), NodeUrl.parse(fleet.node(node).url(), Map.of())));
    fleet.awaitActive();
    return fleet;
  }

  public static String nodeName(int node) {
    return Character.toString('a' + node);
  }

  public Database node(int node) {
    return nodes.get(node);
  }

  /** As a server's --tenants does. Returns the journal's answer. */
  public Entry declareTenants(String pattern) {
    return Unchecked.get(
        () -> cluster.orchestrator.request(name, new Declare(List.of(), null, pattern, null)));
  }

  public void awaitActive() {
    awaitNodes(Collections.nCopies(nodes.size(), "active").toArray(String[]::new));
  }

  public void startWorker(int node) {
    startWorker(node, node(node).url());
  }

  public void startWorker(int node, Map<String, String> environment) {
    workers.put(node, worker(nodeName(node), node(node).url(), environment));
  }

  public void startWorker(int node, String url) {
    workers.put(node, worker(nodeName(node), url));
  }

  /** A worker that the caller closes. */
  public Worker worker(String node, String url) {
    return worker(node, url, Map.of());
  }

  private Worker worker(String node, String url, Map<String, String> environment) {
    return Unchecked.get(
        () ->
            new Worker(
                cluster.log.of(name),
                Map.of(node, NodeUrl.parse(url, environment)),
                Cluster::fail));
  }

  /** Adds a node under the next name, and starts its worker. */
  public Database add(Database database, String... flags) {
    nodes.add(database);
    alter(Cli.join(new String[] {"add", nodeName(nodes.size() - 1)}, flags));
    startWorker(nodes.size() - 1);
    return database;
  }

  /** Every node has the first one's schema, data and order of versions. */
  public void assertAlike() {
    assertEquals(node(0));
    nodes.forEach(node -> assertThat(node.ledger()).isEqualTo(node(0).ledger()));
  }

  public void stopWorker(int node) {
    workers.remove(node).close();
  }

  /**
   * Gives every node a function {@code gate()}. On the given node it runs until {@link #openGate},
   * and then fails if asked to; elsewhere it returns at once.
   */
  public void installGate(int gated) {
    for (int node = 0; node < nodes.size(); node++) {
      node(node)
          .byHand(
              "CREATE TABLE gate AS SELECT "
                  + (node == gated ? "'shut'" : "'pass'")
                  + "::text AS state",
              """
          CREATE FUNCTION gate() RETURNS void LANGUAGE plpgsql AS $$
          BEGIN
            WHILE (SELECT state FROM public.gate) = 'shut' LOOP PERFORM pg_sleep(0.02); END LOOP;
            IF (SELECT state FROM public.gate) = 'fail' THEN RAISE 'planted failure'; END IF;
          END $$
          """);
    }
  }

  public void openGate(int gated, boolean fail) {
    node(gated).execute("UPDATE gate SET state = '" + (fail ? "fail" : "pass") + "'");
  }

  public List<String> leaks() {
    return IntStream.range(0, nodes.size())
        .boxed()
        .flatMap(
            node -> node(node).leaks(Digests.of(fleetId(node) + "/" + nodeName(node), 16)).stream())
        .toList();
  }

  private String fleetId(int node) {
    return layout == Layout.SERVER || !node(node).has("lockstep.serverless")
        ? cluster.log.fleetId(name)
        : node(node).query("SELECT fleet_id FROM lockstep.serverless").get(0);
  }

  public void assertEquals(Database oracle) {
    String expected = oracle.dump();
    nodes.forEach(node -> assertThat(node.dump()).isEqualTo(expected));
  }

  /** Every record of this fleet in every topic, as text. */
  public String everythingInKafka() {
    StringBuilder all = new StringBuilder();
    for (Topic topic : Topic.values()) {
      TopicPartition partition = cluster.log.partition(topic, name);
      cluster.log.read(
          partition,
          Unchecked.get(() -> cluster.log.offsetAt(partition, 0)),
          Unchecked.get(() -> cluster.log.end(partition)),
          record ->
              all.append(
                  cluster.log.belongs(record, name) ? new String(record.value(), UTF_8) : ""));
    }
    return all.toString();
  }

  /** No test may leave a leak. */
  @Override
  public void close() {
    try {
      Wait.untilAsserted(() -> assertThat(leaks()).isEmpty());
    } finally {
      workers.values().forEach(Worker::close);
    }
  }
}
