package dev.lockstep.deployment;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.embedded.Ports;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Folders;
import dev.lockstep.harness.Launched;
import dev.lockstep.harness.Needs;
import dev.lockstep.harness.Proxy;
import dev.lockstep.harness.Remote;
import dev.lockstep.harness.ScriptFiles;
import dev.lockstep.harness.Wait;
import dev.lockstep.setup.Services;
import java.nio.file.Path;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * A server of each earlier release is killed in the middle of its work, and today's opens its
 * folder.
 */
@Tag("deployment")
class UpgradeTest {
  private static final List<String> FLEETS = List.of("decided", "undecided", "waiting");

  @AutoClose private final Services services = new Services();
  private final String listen = "127.0.0.1:" + Ports.free();
  private final Path data = Cluster.folder();
  private final Map<String, List<Database>> nodes = new HashMap<>();
  private final Map<String, Proxy> proxies = new HashMap<>();
  private final Path files =
      Folders.of("V1__never.sql | SELECT 1 / 0\nV2__t.sql | CREATE TABLE t AS SELECT 1 AS a");
  private Path launcher;
  private String config;

  @BeforeEach
  void configure() {
    StringBuilder yaml = new StringBuilder("fleets:\n");
    for (String fleet : FLEETS) {
      nodes.put(
          fleet, List.of(Database.create(Cluster.server(0)), Database.create(Cluster.server(1))));
      proxies.put(fleet, services.add(new Proxy(nodes.get(fleet).get(1))));
      yaml.append(
          "  %s:\n    nodes:\n      a: %s\n      b: %s\n"
              .formatted(fleet, nodes.get(fleet).get(0).url(), proxies.get(fleet).url()));
    }
    config = ScriptFiles.of(yaml.toString()).toString();
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void endsItsSagasReplaysThemRebuildsAndServesItsClient(int format) {
    launcher = Needs.release(format);
    Launched old = services.add(new Launched(launcher, Map.of(), serverArguments(data))).ready();
    FLEETS.forEach(
        fleet ->
            assertThat(oldClient(fleet, "migrate", files.toString(), "--baseline", "1").exit())
                .isZero());
    assertThat(
            oldClient("waiting", "submit", "--wait", "--id", "failed", "-c", "SELECT 1 / 0").exit())
        .isEqualTo(1);
    Path export = Cluster.folder();
    JsonNode replayed =
        oldClient("waiting", "replay", "failed", "--export", export.toString()).json();
    Map<String, JsonNode> documents = documents();
    killAtWork(old);

    Launched server = services.add(new Launched(serverArguments(data))).ready();
    assertThat(fleet("decided").await("x").assertCommitted().json().path("warnings")).isEmpty();
    assertThat(fleet("undecided").await("x").assertCommitted().at("/round")).isEqualTo("2");
    assertThat(oldClient("waiting", "status", "held").at("/state")).isEqualTo("held");
    assertThat(oldClient("waiting", "approve", "held", "--wait").at("/state"))
        .isEqualTo("committed");
    fleet("waiting").await("scheduled").assertCommitted();
    assertRows(Map.of("decided", "1,2", "undecided", "1,2", "waiting", "1,2,3"));

    assertReplays(replayed, export);
    documents().forEach((command, now) -> assertHolds(command, now, documents.get(command)));
    assertServesTheOldClient();

    String before = fleet("waiting").run("list").out();
    server.stop();
    assertThat(new Launched("rebuild", "--data", data.toString()).awaitExit().exit()).isZero();
    server.start();
    server.ready();
    assertThat(fleet("waiting").run("list").out()).isEqualTo(before);
    fleet("waiting").apply("INSERT INTO t VALUES (5)").assertCommitted();
    FLEETS.forEach(fleet -> assertThat(fleet(fleet).run("replay", "--all").exit()).isZero());

    // The upgrade has given the ledgers what format 1 kept only in the log.
    server.kill();
    services.add(new Launched(serverArguments(Cluster.folder()))).ready();
    Stream.of("a", "b").forEach(node -> fleet("decided").alter("add", node, "--adopt", "--wait"));
    assertThat(fleet("decided").run("migrate", files.toString()).json().path("applied").toString())
        .isEqualTo("[\"V3__more.sql\"]");
    assertRows(Map.of("decided", "1,2,4", "undecided", "1,2", "waiting", "1,2,3,4,5"));
  }

  /** One vote has a verdict and one has none; one saga is held and one is scheduled. */
  private void killAtWork(Launched old) {
    String change = "CREATE INDEX CONCURRENTLY i ON t (a); INSERT INTO t VALUES (2)";
    oldClient("waiting", "submit", "--id", "held", "--hold", "-c", change);
    fleet("waiting").awaitStatus("held", "/state", "held");
    Proxy.Hold prepare = proxies.get("undecided").hold("BEGIN ISOLATION");
    oldClient("undecided", "submit", "--id", "x", "--lock-budget", "10m", "-c", change);
    fleet("undecided").awaitStatus("x", "/nodes/0/state", "prepared");
    String at = Instant.now().plusSeconds(12).toString();
    oldClient(
        "waiting", "submit", "--id", "scheduled", "--at", at, "-c", "INSERT INTO t VALUES (3)");
    Proxy.Hold commit = proxies.get("decided").hold("COMMIT PREPARED");
    oldClient("decided", "submit", "--id", "x", "-c", change);
    commit.awaitReached();
    Wait.until("a has committed", () -> nodes.get("decided").get(0).has("i"));
    old.kill();
    Stream.of(prepare, commit).forEach(hold -> hold.release(Proxy.Fate.CUT_BEFORE));
    assertThat(List.of(nodes.get("decided").get(1), nodes.get("undecided").get(0)))
        .allMatch(Database::holdsVote);
  }

  private void assertReplays(JsonNode replayed, Path export) {
    Path again = Cluster.folder();
    for (Cli replay :
        List.of(
            fleet("waiting").run("replay", "failed", "--export", again.toString()),
            Cli.run("replay", "--json", "--file", export.toString()),
            Cli.run("replay", "--json", "--file", again.toString()))) {
      assertThat(replay.exit() + replay.at("/decidedAnew")).isEqualTo("0false");
      for (String part : List.of("timeline", "lanes", "cause")) {
        assertHolds(part, replay.json().path(part), replayed.required(part));
      }
    }

    assertThat(fleet("undecided").text("replay", "x").out())
        .contains("older rules", "For the rest the replay matches", "Committed");
  }

  private void assertServesTheOldClient() {
    Folders.add(files, "V3__more.sql | INSERT INTO t VALUES (4)");
    assertThat(oldClient("waiting", "migrate", files.toString()).at("/applied/0"))
        .isEqualTo("V3__more.sql");
    assertThat(
            Stream.of(
                "nodes",
                "list",
                "drift",
                "doctor",
                "replay --all",
                "node pause b",
                "node resume b --wait"))
        .allSatisfy(
            command ->
                assertThat(oldClient("waiting", command.split(" ", -1)).exit())
                    .as(command)
                    .isZero());
  }

  private void assertRows(Map<String, String> rows) {
    rows.forEach(
        (fleet, expected) ->
            assertThat(nodes.get(fleet))
                .as(fleet)
                .allSatisfy(
                    node -> {
                      assertThat(String.join(",", node.query("TABLE t ORDER BY 1")))
                          .isEqualTo(expected);
                      assertThat(node.indexes()).containsExactly("i");
                      assertThat(node.leaks("none")).isEmpty();
                    }));
  }

  private String[] serverArguments(Path folder) {
    return new String[] {
      "server", "--listen", listen, "--data", folder.toString(), "--config", config
    };
  }

  private Remote fleet(String name) {
    return new Remote("http://" + listen, name);
  }

  private Cli oldClient(String fleet, String... arguments) {
    return new Launched(
            launcher,
            Map.of(),
            Cli.join(arguments, "--server", "http://" + listen, "--fleet", fleet, "--json"))
        .awaitExit();
  }

  /** What the old client prints of things that the kill does not touch. */
  private Map<String, JsonNode> documents() {
    return Stream.of("status failed", "status V2__t.sql", "migrate --list " + files)
        .collect(
            Collectors.toMap(
                command -> command,
                command -> oldClient("waiting", command.split(" ", -1)).json()));
  }

  /** A document may gain fields, and keeps those that it had. */
  private static void assertHolds(String path, JsonNode now, JsonNode before) {
    if (before.isObject()) {
      before
          .properties()
          .forEach(
              field ->
                  assertHolds(
                      path + "/" + field.getKey(), now.path(field.getKey()), field.getValue()));
    } else if (before.isArray()) {
      assertThat(now).as(path).hasSameSizeAs(before);
      IntStream.range(0, before.size())
          .forEach(i -> assertHolds(path + "/" + i, now.get(i), before.get(i)));
    } else {
      assertThat(now).as(path).isEqualTo(before);
    }
  }
}
