package dev.lockstep.benchmark;

import static dev.lockstep.benchmark.Bench.median;
import static dev.lockstep.benchmark.Bench.millis;
import static dev.lockstep.benchmark.Bench.report;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Remote;
import dev.lockstep.harness.Unchecked;
import dev.lockstep.migrate.Directory;
import dev.lockstep.migrate.Placeholders;
import dev.lockstep.migrate.Script;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.flywaydb.core.Flyway;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/**
 * A Flyway history, in milliseconds: the folders in {@code LOCKSTEP_HISTORY}, or a generated one of
 * the same size.
 */
class MigrateBenchmark {
  @AutoClose private final Bench bench = new Bench();

  private final String[] folders =
      Optional.ofNullable(System.getenv("LOCKSTEP_HISTORY"))
          .orElseGet(MigrateBenchmark::generate)
          .split(File.pathSeparator);

  @Test
  void sixteenNodesAndThenAHundred() throws Exception {
    Path script =
        Files.writeString(
            Cluster.folder(),
            Script.of(
                    new Directory(Stream.of(folders).map(Path::of).toList(), null, List.of()).files,
                    new Placeholders(List.of()),
                    false)
                .stream()
                .map(file -> "BEGIN;\n" + file.sql() + "\n;COMMIT;\n")
                .collect(Collectors.joining()));
    List<Database> byPsql = bench.nodes(16, 4);
    double psql =
        millis(
            () ->
                Unchecked.together(
                    byPsql.stream().<Unchecked.Body>map(node -> () -> node.psql(script)).toList()));
    List<Database> byFlyway = bench.nodes(16, 4);
    double flyway = flyway(byFlyway);
    List<Database> nodes = bench.nodes(16, 4);
    Remote fleet = bench.serve(nodes);
    Bench.command(fleet, "nodes");
    double ours = Bench.command(fleet, Cli.join(new String[] {"migrate"}, folders));
    assertThat(nodes.get(0).indexes()).isEqualTo(byPsql.get(0).indexes());
    report("migrate on 16 nodes", ours, "parallel Flyway", flyway);
    report("the same", ours, "parallel psql", psql);
    List<Database> late = bench.nodes(2, 1);
    report(
        "a new node's catch-up",
        millis(() -> fleet.alter("add", "late=" + late.get(0).url(), "--wait")),
        "one psql",
        millis(() -> late.get(1).psql(script)));
    bench.stopServer();

    List<Database> hundred =
        IntStream.range(0, 100).mapToObj(i -> copy(byFlyway.get(i % 4))).toList();
    double[] ten =
        idleMigrateAndSaga(hundred.subList(0, 10).stream().map(MigrateBenchmark::copy).toList());
    bench.stopServer();
    double parallel = flyway(hundred);
    double[] all = idleMigrateAndSaga(hundred);
    report("migrate with nothing to do, 100 nodes", all[0], "parallel Flyway", parallel);
    report("the same", all[0], "10 nodes", ten[0]);
    report("one saga on 100 nodes", all[1], "on 10", ten[1]);
    long written = bench.logBytes();
    Bench.saga(
        new Remote(bench.server.awaitOutput("ready at (\\S+),"), "default"),
        "ALTER TABLE widened ADD last int");
    System.out.printf(
        "Benchmark: one saga on 100 nodes writes %d KiB to the topics%n",
        (bench.logBytes() - written) >> 10);
    Thread.sleep(10_000);
    Duration before = bench.server.handle().info().totalCpuDuration().orElseThrow();
    Thread.sleep(10_000);
    System.out.printf(
        "Benchmark: idle with 100 nodes: %.0f MiB resident, %.1f %% of a core%n",
        bench.residentMebibytes(),
        bench.server.handle().info().totalCpuDuration().orElseThrow().minus(before).toMillis()
            / 100.0);
  }

  private double[] idleMigrateAndSaga(List<Database> nodes) {
    Remote fleet = bench.serve(nodes);
    Bench.command(fleet, Cli.join(new String[] {"migrate", "--import"}, folders));
    fleet.apply("CREATE TABLE widened ()").assertCommitted();
    return new double[] {
      median(3, () -> Bench.command(fleet, Cli.join(new String[] {"migrate"}, folders))),
      median(21, () -> Bench.saga(fleet, "ALTER TABLE widened ADD " + Cluster.name("c") + " int"))
    };
  }

  /** With 16 threads, in this JVM. */
  private double flyway(List<Database> nodes) {
    Queue<Database> left = new ConcurrentLinkedQueue<>(nodes);
    return millis(
        () ->
            Unchecked.together(
                Collections.nCopies(
                    16,
                    () -> {
                      for (Database node = left.poll(); node != null; node = left.poll()) {
                        Flyway.configure()
                            .dataSource(
                                "jdbc:postgresql://" + node.url().replaceFirst(".*@", ""),
                                Cluster.ROLE,
                                "")
                            .locations(
                                Stream.of(folders)
                                    .map(folder -> "filesystem:" + folder)
                                    .toArray(String[]::new))
                            .load()
                            .migrate();
                      }
                    })));
  }

  private static Database copy(Database original) {
    Database copy = original.sibling(Cluster.name("copy"));
    original
        .sibling("postgres")
        .execute(
            "CREATE DATABASE " + copy.name() + " STRATEGY file_copy TEMPLATE " + original.name());
    return copy;
  }

  private static String generate() {
    return Unchecked.get(
        () -> {
          Path folder = Files.createDirectories(Cluster.folder());
          for (int i = 0; i < 317; i++) {
            Files.writeString(
                folder.resolve("V" + (i + 1) + "__change.sql"),
                List.of(
                        "CREATE TABLE tN (id bigint PRIMARY KEY, a text, b timestamp DEFAULT now()); CREATE SEQUENCE sN",
                        "ALTER TABLE tN ADD c varchar(50)",
                        "CREATE INDEX ON tN (a)",
                        "UPDATE tN SET c = 'x'; ALTER TABLE tN ALTER c SET NOT NULL")
                    .get(i % 4)
                    .replaceAll("(?<=\\b[ts])N", "" + i / 4));
          }
          return folder.toString();
        });
  }
}
