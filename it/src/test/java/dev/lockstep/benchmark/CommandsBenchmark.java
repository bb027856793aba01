package dev.lockstep.benchmark;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.api.Configuration;
import dev.lockstep.api.Lockstep;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Folders;
import dev.lockstep.harness.Remote;
import dev.lockstep.harness.ScriptFiles;
import dev.lockstep.log.Threads;
import dev.lockstep.submission.SubmitOption;
import dev.lockstep.submission.SubmitOptions;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.DoubleSupplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Every command and route that people wait for, on fleets that are large in one way each. In
 * milliseconds.
 */
class CommandsBenchmark {
  private static final int BATCH = 200;

  @AutoClose
  private final Bench bench =
      new Bench("max_prepared_transactions=110", "max_connections=320", "autovacuum=off");

  private final Path folder = Cluster.folder();
  private List<Database> nodes;
  private int tenantsEach;
  private int files;
  private String shape;

  @ParameterizedTest
  @CsvSource({"3, 10, 0", "300, 10, 0", "3, 5000, 0", "2, 3, 10", "2, 3, 10000"})
  void ofOneFleet(int nodeCount, int fileCount, int tenantCount) {
    shape = nodeCount + " nodes, " + fileCount + " files, " + tenantCount + " tenants";
    nodes = bench.nodes(nodeCount, 4);
    tenantsEach = tenantCount / nodeCount;
    if (tenantsEach > 0) {
      nodes.forEach(
          node ->
              node.byHand(
                  tenants()
                      .map(name -> "CREATE SCHEMA " + name + ";")
                      .collect(Collectors.joining())));
    }
    while (files < fileCount) {
      String table = "t" + files / 10;
      addFile(
          files % 10 == 0
              ? "CREATE TABLE " + table + " (id bigint PRIMARY KEY)"
              : "ALTER TABLE " + table + " ADD c" + files + " text");
    }
    String[] pattern = tenantsEach > 0 ? new String[] {"--tenants=t_*"} : new String[0];
    String[] alone = Cli.join(pattern, Bench.flagsOf(nodes));
    change(alone, "migrate", folder.toString());
    inEveryLayout("without a server", alone);
    time("library", "migrate with nothing to do", () -> Bench.millis(this::migrateByLibrary));
    if (tenantsEach <= BATCH) {
      time(
          "library",
          "migrate one file",
          () -> {
            addFile("ALTER TABLE t0 ADD " + Cluster.name("c") + " int");
            return Bench.millis(this::migrateByLibrary);
          });
    }
    Remote fleet = bench.serve(nodes, Cli.join(pattern, "--drift-every", "0"));
    String[] served = {"--server", fleet.server};
    inEveryLayout("with a server", served);
    onlyWithAServer(fleet, served);
    bench.stopServer();
    assertThat(Stream.of(nodes.get(0), nodes.get(nodeCount - 1)))
        .allMatch(
            node ->
                node.columns(tenantsEach > 0 ? "t_0.t0" : "t0")
                    .contains("submitted_to_the_server"));
    floors();
  }

  private void inEveryLayout(String layout, String[] fleet) {
    String path = folder.toString();
    String script = ScriptFiles.of("ALTER TABLE t0 ADD planned int").toString();
    time(layout, "migrate with nothing to do", () -> command(fleet, "migrate", path));
    time(layout, "migrate --list", () -> command(fleet, "migrate", path, "--list"));
    time(layout, "plan --live", () -> command(fleet, "plan", "--live", script));
    time(layout, "submit --dry-run", () -> change(fleet, "submit", "--wait", "--dry-run", script));
    time(
        layout,
        "migrate one file",
        () -> {
          addFile("ALTER TABLE t0 ADD " + Cluster.name("c") + " int");
          return change(fleet, "migrate", path);
        });
    time(
        layout,
        "undo one file",
        () -> {
          String kept = String.valueOf(files);
          String column = Cluster.name("c");
          addFile("ALTER TABLE t0 ADD " + column + " int");
          Folders.add(folder, "U" + files + "__change.sql | ALTER TABLE t0 DROP " + column);
          change(fleet, "migrate", path);
          double took = change(fleet, "undo", path, "--to", kept);
          change(fleet, "migrate", path);
          return took;
        });
    for (String look : List.of("nodes", "doctor", "drift")) {
      time(layout, look, () -> command(fleet, look));
    }
    if (tenantsEach > 0) {
      time(layout, "tenant list", () -> command(fleet, "tenant", "list"));
      time(
          layout,
          "tenant add",
          () -> command(fleet, "tenant", "add", Cluster.name("t_new"), "--on", "n0"));
    }
  }

  private void onlyWithAServer(Remote fleet, String[] served) {
    change(
        served,
        "submit",
        "--wait",
        "--id",
        "last",
        "-c",
        "ALTER TABLE t0 ADD submitted_to_the_server int");
    for (String look : List.of("status last", "list", "replay last")) {
      time("with a server", look, () -> command(served, look.split(" ")));
    }
    SubmitOptions patient =
        new SubmitOptions()
            .with(SubmitOption.LOCK_BUDGET, Duration.ofSeconds(60))
            .with(SubmitOption.TENANT_BATCH, tenantsEach > BATCH ? BATCH : null);
    time(
        "HTTP",
        "a new column, from the submit to committed",
        () -> Bench.saga(fleet, "ALTER TABLE t0 ADD " + Cluster.name("c") + " int", patient));
    time(
        "with a server",
        "node add",
        () -> {
          String name = Cluster.name("late");
          double took =
              command(served, "node", "add", name + "=" + bench.nodes(1, 1).get(0).url(), "--wait");
          fleet.alter("remove", name);
          return took;
        });
    HttpClient http = HttpClient.newHttpClient();
    for (String route : List.of("sagas/last", "sagas", "nodes", "migrations", "version")) {
      HttpRequest request =
          HttpRequest.newBuilder(URI.create(fleet.server + "/v1/fleets/default/" + route)).build();
      time(
          "HTTP",
          route,
          () ->
              Bench.millis(
                  () ->
                      assertThat(
                              http.send(request, HttpResponse.BodyHandlers.discarding())
                                  .statusCode())
                          .isEqualTo(200)));
    }
  }

  /** What PostgreSQL's own programs take for the like, on up to 32 nodes at once. */
  private void floors() {
    time("no fleet", "plan of the folder", () -> command(new String[0], "plan", folder.toString()));
    Path query = ScriptFiles.of("SELECT max(version) FROM lockstep.applied");
    time("floor", "a query by psql", () -> onEachNode(node -> node.psql(query)));
    time("floor", "pg_dump of the schema", () -> onEachNode(Database::definitions));
    time(
        "floor",
        "a new column by psql",
        () -> {
          String column = "t0 ADD " + Cluster.name("c") + " int;\n";
          Path script =
              ScriptFiles.of(
                  tenantsEach == 0
                      ? "ALTER TABLE " + column
                      : IntStream.range(0, tenantsEach)
                          .mapToObj(
                              i ->
                                  (i > 0 && i % BATCH == 0 ? "COMMIT; BEGIN; " : "")
                                      + "ALTER TABLE t_"
                                      + i
                                      + "."
                                      + column)
                          .collect(Collectors.joining("", "BEGIN; ", "COMMIT;")));
          return onEachNode(node -> node.psql(script));
        });
  }

  private void migrateByLibrary() {
    Configuration configuration = Lockstep.configure().locations(folder.toString());
    IntStream.range(0, nodes.size()).forEach(i -> configuration.node("n" + i, nodes.get(i).url()));
    configuration.lockBudget(Duration.ofSeconds(60)).load().migrate();
  }

  /** The median of three runs, or one run if that takes more than three seconds. */
  private void time(String layout, String what, DoubleSupplier work) {
    double first = work.getAsDouble();
    System.out.printf(
        "Benchmark: %s; %s; %s: %.0f%n",
        shape,
        layout,
        what,
        first > 3000
            ? first
            : Bench.median(List.of(first, work.getAsDouble(), work.getAsDouble())));
  }

  private double onEachNode(Consumer<Database> work) {
    return Bench.millis(() -> Threads.forEach(nodes, work::accept));
  }

  private double change(String[] fleet, String... arguments) {
    String[] patient = Cli.join(arguments, "--lock-budget=60s");
    return command(
        fleet, tenantsEach > BATCH ? Cli.join(patient, "--tenant-batch=" + BATCH) : patient);
  }

  private static double command(String[] fleet, String... arguments) {
    return Bench.process(Cli.join(Cli.join(new String[] {Bench.LAUNCHER}, arguments), fleet));
  }

  private void addFile(String sql) {
    Folders.add(folder, "V" + ++files + "__change.sql | " + sql);
  }

  private Stream<String> tenants() {
    return IntStream.range(0, tenantsEach).mapToObj(i -> "t_" + i);
  }
}
