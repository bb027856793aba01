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
import dev.lockstep.harness.ScriptFiles;
import dev.lockstep.harness.Unchecked;
import dev.lockstep.submission.SubmitOption;
import dev.lockstep.submission.SubmitOptions;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.DoubleAccumulator;
import java.util.function.ToDoubleFunction;
import java.util.stream.Collectors;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.flywaydb.core.Flyway;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** A schema for each tenant, on two nodes with a server each, in milliseconds. */
class TenantBenchmark {
  private static final int RUNS = 11;
  private static final String RECORDS = "intents|commands|outcomes|journal|changes";
  private static final String USERS = "CREATE TABLE users (id int PRIMARY KEY, email text)";

  @AutoClose private final Bench bench = new Bench();

  @Test
  void aColumnInAThousandTenants() {
    List<Database> nodes = withTenants(1000);
    List<Database> byPsql = withTenants(1000);
    Remote fleet = serve(nodes);
    List<Double> ours = new ArrayList<>();
    List<Double> theirs = new ArrayList<>();
    for (int run = 0; run < RUNS; run++) {
      String script = newColumn();
      Path loop =
          ScriptFiles.of(
              tenants(500)
                  .map(tenant -> "SET search_path = " + tenant + "; " + script + ";\n")
                  .collect(Collectors.joining()));
      theirs.add(
          millis(
              () ->
                  Unchecked.together(
                      byPsql.stream()
                          .<Unchecked.Body>map(node -> () -> node.psql(loop, "-1"))
                          .toList())));
      ours.add(Bench.saga(fleet, script));
    }
    report(
        "ADD COLUMN in 1,000 tenants",
        median(ours),
        "a psql transaction on each node",
        median(theirs));

    Path folder = Folders.of("V1__start.sql | SELECT 1");
    flywayLoop(byPsql, folder);
    Folders.add(folder, "V2__column.sql | " + newColumn());
    report(
        "the same",
        median(ours),
        "a Flyway loop on each node",
        millis(() -> flywayLoop(byPsql, folder)));
  }

  @Test
  void fiveThousandTenantsAgainstFiveHundred() throws IOException {
    Remote[] fleets = new Remote[2];
    double[] bytes = new double[2];
    String folder = Folders.of("V1__column.sql | " + newColumn()).toString();
    for (int i = 0; i < 2; i++) {
      List<Database> nodes = withTenants(i == 0 ? 500 : 5000);
      fleets[i] = serve(nodes);
      long written = bench.logBytes(RECORDS);
      Bench.command(fleets[i], "migrate", folder);
      bytes[i] = bench.logBytes(RECORDS) - written;
      assertThat(nodes.get(1).columns("t_250.users")).hasSize(3);
    }
    report("a saga's bytes in Kafka, 5,000 tenants", bytes[1], "500", bytes[0]);
    compare("ADD COLUMN", fleets, fleet -> Bench.saga(fleet, newColumn()));
    compare("migrate with nothing to do", fleets, fleet -> Bench.command(fleet, "migrate", folder));
    compare("drift", fleets, fleet -> Bench.command(fleet, "drift"));
  }

  @Test
  void aNewTenantOnALongHistory() {
    String[] folders = MigrateBenchmark.history();
    String history = Folders.forPsql(Stream.of(folders).map(Path::of).toList());
    List<Database> nodes = bench.nodes(2, 2);
    nodes.get(0).byHand("CREATE SCHEMA t_first");
    Remote fleet = bench.serve(nodes.subList(0, 1), "--tenants", "t_*");
    Bench.command(fleet, Cli.join(new String[] {"migrate"}, folders));
    List<Double> ours = new ArrayList<>();
    List<Double> theirs = new ArrayList<>();
    for (int run = 0; run < RUNS; run++) {
      String tenant = "t_" + run;
      Path script =
          ScriptFiles.of(
              "CREATE SCHEMA "
                  + tenant
                  + "; SET search_path = "
                  + tenant
                  + ", public;\n"
                  + history);
      theirs.add(millis(() -> nodes.get(1).psql(script)));
      ours.add(Bench.command(fleet, "tenant", "add", tenant, "--node", "n0"));
    }
    assertThat(
            nodes
                .get(0)
                .query("SELECT indexdef FROM pg_indexes WHERE schemaname = 't_1' ORDER BY 1"))
        .isNotEmpty()
        .isEqualTo(
            nodes
                .get(1)
                .query("SELECT indexdef FROM pg_indexes WHERE schemaname = 't_1' ORDER BY 1"));
    report("tenant add, as a whole command", median(ours), "psql", median(theirs));
  }

  /** In turns, so that both meet the machine at one speed. */
  private static void compare(String what, Remote[] fleets, ToDoubleFunction<Remote> work) {
    List<Double> few = new ArrayList<>();
    List<Double> many = new ArrayList<>();
    for (int run = 0; run < RUNS; run++) {
      few.add(work.applyAsDouble(fleets[0]));
      many.add(work.applyAsDouble(fleets[1]));
    }
    report(what + ", 5,000 tenants", median(many), "500", median(few));
  }

  private Remote serve(List<Database> nodes) {
    Remote fleet = bench.serve(nodes, "--tenants", "t_*");
    for (int i = 0; i < 50; i++) {
      Bench.saga(fleet, "COMMENT ON TABLE users IS 'warm'");
    }
    return fleet;
  }

  private List<Database> withTenants(int count) {
    List<Database> nodes = bench.nodes(2, 2);
    for (Database node : nodes) {
      node.byHand(
          Stream.concat(
                  Stream.of("SET synchronous_commit = off"),
                  tenants(count / 2).map(tenant -> "CREATE SCHEMA " + tenant + " " + USERS))
              .toArray(String[]::new));
      node.execute("ANALYZE");
    }
    return nodes;
  }

  private static Stream<String> tenants(int count) {
    return IntStream.rangeClosed(1, count).mapToObj(i -> "t_" + i);
  }

  private static String newColumn() {
    return "ALTER TABLE users ADD " + Cluster.name("c") + " int";
  }

  /** In this process, so without the start of a JVM. */
  private static void flywayLoop(List<Database> nodes, Path folder) {
    Unchecked.together(
        nodes.stream()
            .<Unchecked.Body>map(
                node ->
                    () ->
                        tenants(500)
                            .forEach(
                                tenant ->
                                    Flyway.configure()
                                        .dataSource(node.jdbcUrl(), Cluster.ROLE, "")
                                        .schemas(tenant)
                                        .baselineOnMigrate(true)
                                        .locations("filesystem:" + folder)
                                        .load()
                                        .migrate()))
            .toList());
  }

  /** The servers have PostgreSQL's stock lock table. */
  @Test
  void aColumnInTenThousandTenantsInBatches() {
    List<Database> nodes = withTenants(10_000);
    List<Database> byPsql = withTenants(10_000);
    Remote fleet = bench.serve(nodes, "--tenants", "t_*");
    List<Double> ours = new ArrayList<>();
    List<Double> theirs = new ArrayList<>();
    for (int run = 0; run < 5; run++) {
      String script = newColumn();
      Path loop =
          ScriptFiles.of(
              tenants(5000)
                  .map(
                      tenant ->
                          "BEGIN; SET LOCAL search_path = "
                              + tenant
                              + "; "
                              + script
                              + "; COMMIT;\n")
                  .collect(Collectors.joining()));
      theirs.add(
          millis(
              () ->
                  Unchecked.together(
                      byPsql.stream()
                          .<Unchecked.Body>map(node -> () -> node.psql(loop))
                          .toList())));
      ours.add(Bench.saga(fleet, script, inBatches()));
    }
    assertThat(nodes.get(1).columns("t_5000.users")).hasSize(7);
    report(
        "ADD COLUMN in 10,000 tenants, in batches",
        median(ours),
        "a psql transaction for each",
        median(theirs));

    Path folder = Folders.of("V1__start.sql | SELECT 1");
    flywayLoop(byPsql, folder);
    Folders.add(folder, "V2__column.sql | " + newColumn());
    report(
        "the same",
        median(ours),
        "ten times a Flyway loop through 1,000 of them",
        10 * millis(() -> flywayLoop(byPsql, folder)));
  }

  @Test
  void batchesInTenThousandTenantsAgainstFiveHundred() throws IOException {
    double[][] stalls = new double[2][];
    double[][] bytes = new double[2][2];
    for (int i = 0; i < 2; i++) {
      List<Database> nodes = withTenants(i == 0 ? 500 : 10_000);
      Remote fleet = bench.serve(nodes, "--tenants", "t_*");
      // As many tenants are changed before each measurement, so that both servers are as warm.
      for (int run = 0; run < (i == 0 ? 20 : 1); run++) {
        Bench.saga(fleet, "COMMENT ON TABLE users IS 'warm'", inBatches());
      }
      stalls[i] =
          DoubleStream.generate(
                  () -> worstStall(nodes.get(0), () -> Bench.saga(fleet, newColumn(), inBatches())))
              .limit(7)
              .sorted()
              .toArray();
      for (int failing = 0; failing < 2; failing++) {
        tenants(100 * failing)
            .forEach(tenant -> nodes.get(0).execute("INSERT INTO " + tenant + ".users VALUES (1)"));
        long written = bench.logBytes(RECORDS);
        Bench.saga(
            fleet,
            newColumn() + (failing == 0 ? "" : " NOT NULL"),
            inBatches().with(SubmitOption.LEAVE_OUT_FAILED, 100));
        bytes[i][failing] = bench.logBytes(RECORDS) - written;
      }
      bench.stopServer();
    }
    report("a reader's worst stall in batches, 10,000 tenants", stalls[1][3], "500", stalls[0][3]);
    report("a saga's bytes in Kafka in batches, 10,000 tenants", bytes[1][0], "500", bytes[0][0]);
    report("the same with 100 left out, 10,000 tenants", bytes[1][1], "500", bytes[0][1]);
  }

  private static SubmitOptions inBatches() {
    return new SubmitOptions().with(SubmitOption.TENANT_BATCH, 100);
  }

  private static double worstStall(Database node, Unchecked.Body change) {
    AtomicBoolean done = new AtomicBoolean();
    DoubleAccumulator worst = new DoubleAccumulator(Math::max, 0);
    Unchecked.together(
        List.of(
            () -> {
              try {
                change.run();
              } finally {
                done.set(true);
              }
            },
            () -> {
              try (Connection reader = node.connect();
                  Statement query = reader.createStatement()) {
                while (!done.get()) {
                  worst.accumulate(millis(() -> query.execute("SELECT id FROM t_150.users")));
                  Thread.sleep(2);
                }
              }
            }));
    return worst.get();
  }
}
