package dev.lockstep.benchmark;

import static dev.lockstep.benchmark.Bench.median;
import static dev.lockstep.benchmark.Bench.millis;
import static dev.lockstep.benchmark.Bench.report;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Remote;
import dev.lockstep.harness.ScriptFiles;
import dev.lockstep.harness.Unchecked;
import dev.lockstep.harness.Wait;
import dev.lockstep.submission.SubmitOption;
import dev.lockstep.submission.SubmitOptions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Single sagas on three nodes, in milliseconds. */
class SagaBenchmark {
  private static final int WARM_UP = 300;
  private static final int RUNS = 200;

  @AutoClose private final Bench bench = new Bench();

  @Test
  void oneSagaWithSeparateProcesses() {
    List<Database> nodes = bench.nodes(3, 3);
    addColumns(nodes, bench.serveApart(nodes), ", with separate processes");
  }

  @Test
  void anUrgentSagaDuringAnIndexBuild() {
    List<Database> nodes = bench.nodes(3, 3);
    Remote fleet = bench.serveApart(nodes);
    fleet
        .apply(
            "CREATE TABLE small (); CREATE TABLE big AS SELECT md5(g::text) a FROM generate_series(1, 2000000) g",
            "--lock-budget",
            "5m")
        .assertCommitted();
    double alone =
        median(5, () -> Bench.saga(fleet, "ALTER TABLE small ADD " + Cluster.name("c") + " int"));
    String build = fleet.submit("CREATE INDEX CONCURRENTLY ON big (a)");
    Wait.until(
        "every node builds", () -> nodes.stream().allMatch(node -> node.isRunning("CREATE INDEX")));
    double urgent =
        median(
            5,
            () ->
                Bench.saga(
                    fleet,
                    "ALTER TABLE small ADD " + Cluster.name("c") + " int",
                    new SubmitOptions().with(SubmitOption.URGENT, true)));
    assertThat(fleet.run("status", build).at("/state")).isEqualTo("staging");
    fleet.await(build).assertCommitted();
    report(
        "an urgent ADD COLUMN during an index build",
        urgent,
        "a plain one on the idle fleet",
        alone);
  }

  /** Returns a connection to each node. */
  private List<Connection> addColumns(List<Database> nodes, Remote fleet, String layout) {
    List<Connection> direct =
        nodes.stream().map(node -> bench.services.add(node.connect())).toList();
    fleet
        .apply(
            "CREATE TABLE saga (); CREATE TABLE direct (); CREATE TABLE t (a int, b text)",
            "--id",
            "first")
        .assertCommitted();
    List<Double> sagas = new ArrayList<>();
    List<Double> peers = new ArrayList<>();
    for (int i = 0; i < WARM_UP + RUNS; i++) {
      sagas.add(Bench.saga(fleet, "ALTER TABLE saga ADD c" + i + " int"));
      List<String> phases =
          List.of(
              "BEGIN; ALTER TABLE direct ADD c" + i + " int; PREPARE TRANSACTION 'direct'",
              "COMMIT PREPARED 'direct'");
      peers.add(
          millis(
              () -> {
                for (String sql : phases) {
                  for (Connection connection : direct) {
                    Database.execute(connection, sql);
                  }
                }
              }));
    }
    double peer = median(peers.subList(WARM_UP, peers.size()));
    // From each transaction's beginning to its commit, by the node's own clock.
    double locked =
        nodes.stream()
            .mapToDouble(
                node ->
                    median(
                        node
                            .query(
                                "SELECT extract(epoch FROM pg_xact_commit_timestamp(xmin) - applied_at) * 1000 FROM lockstep.applied WHERE version > "
                                    + WARM_UP)
                            .stream()
                            .map(Double::valueOf)
                            .toList()))
            .max()
            .orElseThrow();
    report("time under lock for ADD COLUMN" + layout, locked, "direct two-phase commit", peer);
    report(
        "the same, submit to committed",
        median(sagas.subList(WARM_UP, sagas.size())),
        "direct two-phase commit",
        peer);

    return direct;
  }

  /** In turns, because what PostgreSQL has yet to write out slows whoever comes next. */
  private static void createDatabases(Remote fleet, List<Connection> direct) {
    List<Double> sagas = new ArrayList<>();
    List<Double> peers = new ArrayList<>();
    for (int i = 0; i < 21; i++) {
      sagas.add(Bench.saga(fleet, "CREATE DATABASE " + Cluster.name("d")));
      String sql = "CREATE DATABASE " + Cluster.name("d");
      peers.add(
          millis(
              () ->
                  Unchecked.together(
                      direct.stream()
                          .<Unchecked.Body>map(
                              connection -> () -> Database.execute(connection, sql))
                          .toList())));
    }
    report("CREATE DATABASE", median(sagas), "directly in parallel", median(peers));
  }

  @Test
  void oneSaga() throws IOException {
    List<Database> nodes = bench.nodes(3, 3);
    Remote fleet = bench.serve(nodes);
    List<Connection> direct = addColumns(nodes, fleet, "");
    createDatabases(fleet, direct);
    String row = "INSERT INTO t VALUES (1, 'a row of some length');\n";
    double small = median(3, () -> Bench.saga(fleet, row.repeat(16_000)));
    report("a script of 8 MB", Bench.saga(fleet, row.repeat(160_000)), "one of 0.8 MB", small);

    Path empty = Files.createDirectories(Cluster.folder());
    Bench.process(
        "javac",
        Files.writeString(
                empty.resolve("Empty.java"),
                "class Empty { public static void main(String[] none) {} }")
            .toString());
    double floor = median(11, () -> Bench.process("java", "-cp", empty.toString(), "Empty"));
    report(
        "lockstep status",
        median(11, () -> Bench.command(fleet, "status", "first")),
        "an empty Java program",
        floor);
    report("lockstep list", median(11, () -> Bench.command(fleet, "list")), "the same", floor);
    String script = ScriptFiles.of("ALTER TABLE t ADD planned int").toString();
    report(
        "lockstep plan",
        median(11, () -> Bench.process(Bench.LAUNCHER, "plan", script)),
        "the same",
        floor);
  }
}
