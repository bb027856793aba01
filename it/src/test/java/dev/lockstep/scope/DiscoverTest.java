package dev.lockstep.scope;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.embedded.Ports;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Launched;
import dev.lockstep.harness.Remote;
import dev.lockstep.harness.ScriptFiles;
import dev.lockstep.harness.Wait;
import dev.lockstep.setup.Services;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Ten nodes and more, so that one is no more than a tenth. */
@Tag("deployment")
class DiscoverTest {
  private static final String PASSWORD = "s3cret-of-a-row";

  @AutoClose private final Services services = new Services();
  private final Database catalog = Database.create(Cluster.server(0));
  private final List<Database> nodes = new ArrayList<>();
  private final Path config = config("SELECT name, url FROM shards WHERE live;");

  @BeforeEach
  void listTenNodes() {
    catalog.byHand("CREATE TABLE shards (name text, url text, live boolean DEFAULT true)");
    IntStream.range(0, 10).forEach(i -> addRow());
  }

  @Test
  void withoutAServerEachRunAsksTheCatalog() {
    assertThat(submit(1).exit()).isZero();
    addRow();
    catalog.execute("UPDATE shards SET live = name <> 'n3'");
    assertThat(submit(2).assertCommitted().json().path("warnings").toString())
        .contains("node n3 is paused");
    assertThat(logs())
        .containsExactly("12", "12", "12", "1", "12", "12", "12", "12", "12", "12", "12");
    assertThat(alone("nodes").ofNodes("state")).containsOnlyOnce("paused");
    alone("submit", "-c", "SELECT", "--require-all").assertStopped(2, "n3 is paused");

    catalog.execute("UPDATE shards SET live = name NOT IN ('n3', 'n4')");
    submit(9).assertStopped(2, "lacks 2 of the 11 nodes");
    assertThat(Cli.run("nodes", "--config", config.toString()).err())
        .contains("no change can be made", "lacks 2 of the 11 nodes");
    catalog.execute("UPDATE shards SET live = true");
    for (String query :
        List.of(
            "SELECT url AS name, name AS url FROM shards",
            "SELECT name, url::int AS url FROM shards",
            "SELECT name, 'x' || url AS url FROM shards",
            "SELECT name FROM shards",
            "SELECT name, url FROM shards WHERE false",
            "DELETE FROM shards RETURNING name, url",
            "SELECT name, url FROM shards UNION ALL SELECT name, url FROM shards")) {
      Cli refused =
          Cli.run(
                  "submit",
                  "-c",
                  "INSERT INTO log VALUES (9)",
                  "--config",
                  config(query).toString())
              .assertStopped(2, "Nothing was changed");
      assertThat(refused.out() + refused.err()).doesNotContain(PASSWORD);
    }
    submit(3).assertCommitted();
    assertThat(logs()).containsOnly("123");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aServerFollowsTheCatalog(boolean separateWorker) {
    String[] kafka = {
      "--kafka",
      Cluster.shared().log.settings().bootstrap(),
      "--topic-prefix",
      Cluster.name("discover") + "."
    };
    Path own = separateWorker ? config("SELECT name, NULL AS url FROM shards WHERE live") : config;
    Launched server =
        services.add(
            new Launched(
                Cli.join(
                    new String[] {
                      "server",
                      "--config",
                      own.toString(),
                      "--listen",
                      "127.0.0.1:" + Ports.free(),
                      "--data",
                      Cluster.folder().toString()
                    },
                    kafka)));
    Launched worker =
        separateWorker
            ? services.add(
                new Launched(
                    Cli.join(new String[] {"worker", "--config", config.toString()}, kafka)))
            : server;
    Remote fleet = new Remote(server.awaitOutput("ready at (\\S+),"), "default");
    fleet.apply(script(1)).assertCommitted();

    addRow();
    catalog.execute("UPDATE shards SET live = name <> 'n3'");
    fleet.awaitNode("n3", "reason", "no longer gives it");
    fleet.awaitNode("n10", "state", "active");
    fleet.apply(script(2)).assertCommitted();
    assertThat(logs()).containsOnlyOnce("1").containsOnly("1", "12");

    catalog.execute("UPDATE shards SET live = name = 'n0'");
    Wait.untilAsserted(
        () ->
            assertThat(fleet.run("nodes").at("/discoveryProblem"))
                .contains("lacks 10 of the 11 nodes"));
    catalog.execute("ALTER TABLE shards RENAME TO away");
    server.kill();
    server.start();
    server.ready();
    assertThat(fleet.text("doctor").out()).contains("the list of nodes is not kept up", "42P01");
    fleet.apply(script(3)).assertCommitted();

    fleet.alter("pause", "n5");
    catalog.execute("UPDATE away SET live = true; ALTER TABLE away RENAME TO shards");
    fleet.awaitNode("n3", "state", "active");
    assertThat(logs()).containsOnly("123");
    assertThat(fleet.nodeReport("n5").path("state").asText())
        .as("a person's pause")
        .isEqualTo("paused");
    assertThat(server.out() + server.err() + worker.out() + worker.err() + fleet.run("nodes").out())
        .doesNotContain(PASSWORD);
  }

  private void addRow() {
    Database node = Database.create(Cluster.server(nodes.size() % 3));
    catalog.execute(
        "INSERT INTO shards VALUES ('n"
            + nodes.size()
            + "', '"
            + node.url().replace("@", ":" + PASSWORD + "@")
            + "')");
    nodes.add(node);
  }

  private Path config(String query) {
    return ScriptFiles.of(
        "fleets:\n  default:\n    discover: {url: \""
            + catalog.url()
            + "\", query: \""
            + query
            + "\", every: 1s}\n");
  }

  private static String script(int number) {
    return "CREATE TABLE IF NOT EXISTS log (n int); INSERT INTO log VALUES (" + number + ")";
  }

  private Cli submit(int number) {
    return alone("submit", "-c", script(number));
  }

  private Cli alone(String... arguments) {
    return Cli.run(Cli.join(arguments, "--json", "--config", config.toString()));
  }

  private List<String> logs() {
    return nodes.stream().map(node -> String.join("", node.query("TABLE log"))).toList();
  }
}
