package dev.lockstep.benchmark;

import static dev.lockstep.benchmark.Bench.median;
import static dev.lockstep.benchmark.Bench.millis;
import static dev.lockstep.benchmark.Bench.report;
import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Folders;
import dev.lockstep.harness.Remote;
import dev.lockstep.harness.Unchecked;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiConsumer;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/**
 * A Flyway history, in milliseconds: the folders in {@code LOCKSTEP_HISTORY}, or a generated one of
 * the same size.
 */
class MigrateBenchmark {
  private static final int RUNS = 3;

  @AutoClose private final Bench bench = new Bench();

  private final String[] folders = history();

  @Test
  void sixteenNodes() throws Exception {
    Path script = psqlScript();
    Map<String, List<Double>> times = new TreeMap<>();
    BiConsumer<String, Double> note =
        (what, took) -> times.computeIfAbsent(what, first -> new ArrayList<>()).add(took);
    for (int run = 0; run < RUNS; run++) {
      List<Database> byPsql = bench.nodes(16, 4);
      note.accept("psql", parallelPsql(byPsql, script));
      List<String> indexes = byPsql.get(0).indexes();
      drop(byPsql);
      List<Database> nodes = bench.nodes(16, 4);
      Remote fleet = bench.serve(nodes);
      Bench.command(fleet, "nodes");
      note.accept("migrate", Bench.command(fleet, Cli.join(new String[] {"migrate"}, folders)));
      assertThat(nodes).allMatch(node -> node.indexes().equals(indexes));

      List<Database> late = bench.nodes(2, 1);
      note.accept(
          "catch-up", millis(() -> fleet.alter("add", "late=" + late.get(0).url(), "--wait")));
      note.accept("one psql", millis(() -> late.get(1).psql(script)));
      assertThat(late.get(0).ledger()).isEqualTo(nodes.get(0).ledger());
      bench.stopServer();
      drop(nodes);
      drop(late);
      note.accept("apart", served(bench::serveApart, indexes));
      note.accept("group, all in one", served(bench::serve, indexes, "--group"));
      note.accept("group, apart", served(bench::serveApart, indexes, "--group"));
      List<Database> grouped = bench.nodes(16, 4);
      note.accept("group", alone(Cli.join(folders, "--group"), grouped));
      assertThat(grouped).allMatch(node -> node.indexes().equals(indexes));
      drop(grouped);

      List<Database> byFlyway = bench.nodes(16, 4);
      note.accept("Flyway", ParallelFlyway.run(folders, byFlyway));
      drop(byFlyway);
    }
    System.out.println("Each run: " + times);
    report(
        "migrate on 16 nodes",
        median(times.get("migrate")),
        "parallel Flyway",
        median(times.get("Flyway")));
    report("the same", median(times.get("migrate")), "parallel psql", median(times.get("psql")));
    report(
        "the same with separate processes",
        median(times.get("apart")),
        "parallel psql",
        median(times.get("psql")));
    report("the same", median(times.get("apart")), "parallel Flyway", median(times.get("Flyway")));
    report(
        "one group without a server",
        median(times.get("group")),
        "parallel psql",
        median(times.get("psql")));
    report("the same", median(times.get("group")), "parallel Flyway", median(times.get("Flyway")));
    for (String layout : List.of("group, all in one", "group, apart")) {
      report(
          "one " + layout, median(times.get(layout)), "parallel psql", median(times.get("psql")));
    }
    report(
        "a new node's catch-up",
        median(times.get("catch-up")),
        "one psql",
        median(times.get("one psql")));
  }

  private double served(
      Function<List<Database>, Remote> layout, List<String> indexes, String... flags) {
    List<Database> nodes = bench.nodes(16, 4);
    double took =
        Bench.command(
            layout.apply(nodes), Cli.join(Cli.join(new String[] {"migrate"}, folders), flags));
    assertThat(nodes).allMatch(node -> node.indexes().equals(indexes));
    bench.stopServer();
    drop(nodes);
    return took;
  }

  /** The other fleet has one node, and commits one small saga after another. */
  @Test
  void sixteenNodesBesideABusyFleet() throws Exception {
    Path script = psqlScript();
    List<Database> byPsql = bench.nodes(16, 4);
    List<Database> nodes = bench.nodes(16, 4);
    Remote fleet = bench.serveApart(nodes);
    Remote other = new Remote(fleet.server, "other");
    other.alter("add", "a=" + bench.nodes(1, 1).get(0).url(), "--wait");
    AtomicBoolean done = new AtomicBoolean();
    CompletableFuture<Void> busy =
        CompletableFuture.runAsync(
            () -> {
              while (!done.get()) {
                Bench.saga(other, "CREATE TABLE " + Cluster.name("t") + " ()");
              }
            });
    try {
      report(
          "migrate on 16 nodes with separate processes, beside a busy fleet",
          Bench.command(fleet, Cli.join(new String[] {"migrate"}, folders)),
          "parallel psql beside the same",
          parallelPsql(byPsql, script));
    } finally {
      done.set(true);
      busy.join();
    }
  }

  @Test
  void withoutAServer() {
    Path later = Folders.of("V99990101000000__table.sql | CREATE TABLE later (id int)");
    String[] all = Cli.join(folders, later.toString());
    Map<String, List<Double>> ours = new LinkedHashMap<>();
    Map<String, List<Double>> theirs = new LinkedHashMap<>();

    List<Database> nodes = new ArrayList<>();
    List<Database> byFlyway = new ArrayList<>();
    BiConsumer<String, String[]> both =
        (what, files) -> {
          ours.computeIfAbsent(what, first -> new ArrayList<>()).add(alone(files, nodes));
          theirs
              .computeIfAbsent(what, first -> new ArrayList<>())
              .add(ParallelFlyway.run(files, byFlyway));
        };
    for (int run = 0; run < RUNS; run++) {
      for (List<Database> side : List.of(nodes, byFlyway)) {
        drop(side);
        side.clear();
        side.addAll(bench.nodes(16, 4));
      }
      both.accept("the whole history", all);
    }
    // Autovacuum's work on the new catalogs would be charged to whoever runs next.
    Stream.concat(nodes.stream(), byFlyway.stream())
        .forEach(node -> node.execute("VACUUM ANALYZE"));
    for (int run = 1; run <= 11; run++) {
      both.accept("nothing to do", all);
      Folders.add(
          later,
          "V99990101000000." + run + "__column.sql | ALTER TABLE later ADD c" + run + " int");
      both.accept("one pending file", all);
    }
    assertThat(Stream.concat(nodes.stream(), byFlyway.stream()))
        .allMatch(node -> node.columns("later").size() == 12);
    System.out.println("Each run: " + ours + "; Flyway: " + theirs);
    ours.forEach(
        (what, times) ->
            report(
                "without a server on 16 nodes, " + what,
                median(times),
                "parallel Flyway",
                median(theirs.get(what))));
  }

  private static double alone(String[] folders, List<Database> nodes) {
    return Bench.process(
        Cli.join(
            Cli.join(new String[] {Bench.LAUNCHER, "migrate"}, folders), Bench.flagsOf(nodes)));
  }

  @Test
  void aHundredNodes() throws Exception {
    List<Database> byFlyway = bench.nodes(4, 4);
    ParallelFlyway.run(folders, byFlyway);
    List<Database> hundred =
        IntStream.range(0, 100).mapToObj(i -> copy(byFlyway.get(i % 4))).toList();
    double[] ten =
        idleMigrateAndSaga(hundred.subList(0, 10).stream().map(MigrateBenchmark::copy).toList());
    bench.stopServer();
    double parallel = median(3, () -> ParallelFlyway.run(folders, hundred));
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
  }

  private Path psqlScript() throws Exception {
    return Files.writeString(
        Cluster.folder(), Folders.forPsql(Stream.of(folders).map(Path::of).toList()));
  }

  private static double parallelPsql(List<Database> nodes, Path script) {
    return millis(
        () ->
            Unchecked.together(
                nodes.stream().<Unchecked.Body>map(node -> () -> node.psql(script)).toList()));
  }

  private double[] idleMigrateAndSaga(List<Database> nodes) {
    Remote fleet = bench.serve(nodes);
    Bench.command(fleet, Cli.join(new String[] {"migrate", "--import"}, folders));
    fleet.apply("CREATE TABLE widened ()").assertCommitted();
    return new double[] {
      median(11, () -> Bench.command(fleet, Cli.join(new String[] {"migrate"}, folders))),
      median(21, () -> Bench.saga(fleet, "ALTER TABLE widened ADD " + Cluster.name("c") + " int"))
    };
  }

  /** Autovacuum's work on them would be charged to whoever runs next. */
  private static void drop(List<Database> nodes) {
    nodes.forEach(
        node -> node.sibling("postgres").execute("DROP DATABASE " + node.name() + " (FORCE)"));
  }

  private static Database copy(Database original) {
    Database copy = original.sibling(Cluster.name("copy"));
    original
        .sibling("postgres")
        .execute(
            "CREATE DATABASE " + copy.name() + " STRATEGY file_copy TEMPLATE " + original.name());
    return copy;
  }

  static String[] history() {
    return Optional.ofNullable(System.getenv("LOCKSTEP_HISTORY"))
        .orElseGet(MigrateBenchmark::generate)
        .split(File.pathSeparator);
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
