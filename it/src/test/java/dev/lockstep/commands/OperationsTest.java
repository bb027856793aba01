package dev.lockstep.commands;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.example.SubmitExample;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Http;
import dev.lockstep.harness.Proxy;
import dev.lockstep.harness.Wait;
import dev.lockstep.http.Routes;
import dev.lockstep.schemas.Phase;
import dev.lockstep.submission.SubmitOption;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What an operator's tools read. */
class OperationsTest {
  @AutoClose private final Fleet fleet = Fleet.on(0, 2);

  @ParameterizedTest
  @CsvSource({
    "SUBMIT, sagas, sql id",
    "MIGRATE, migrations, files outOfOrder group history",
    "UNDO, migrations~1undo, files history"
  })
  void theOpenApiFileHasTheOptionsOfTheTable(SubmitOption.Use use, String route, String own) {
    JsonNode api = Http.json(fleet.server + "/openapi.json");
    JsonNode body =
        api.at(
            "/paths/~1v1~1fleets~1{fleet}~1"
                + route
                + "/post/requestBody/content/application~1json/schema");
    assertThat(
            (body.has("$ref") ? api.at(body.get("$ref").asText().substring(1)) : body)
                .path("properties")
                .propertyStream()
                .map(Map.Entry::getKey))
        .containsExactlyInAnyOrderElementsOf(
            Stream.concat(
                    Stream.of(own.split(" ")),
                    Stream.of(SubmitOption.values())
                        .filter(option -> option.appliesTo(use))
                        .map(SubmitOption::field))
                .toList());
  }

  @Test
  void theOpenApiFileHasExactlyTheRoutesAndTheFieldsThatTheyAnswerWith() {
    JsonNode api = Http.json(fleet.server + "/openapi.json");
    assertThat(
            api.path("paths")
                .propertyStream()
                .filter(path -> path.getKey().startsWith("/v1"))
                .flatMap(
                    path ->
                        path.getValue()
                            .propertyStream()
                            .map(
                                method ->
                                    method.getKey().toUpperCase(Locale.ROOT)
                                        + " "
                                        + path.getKey())))
        .containsExactlyInAnyOrderElementsOf(Routes.names());
    fleet.apply("CREATE TABLE t ()").assertCommitted();
    fleet.apply("DROP TABLE t", "--dry-run");
    fleet.apply("SELECT 1; COMMIT; SELECT 1 / 0", "--steps", "--id", "x").assertAborted();
    fleet.node(1).byHand("COMMENT ON TABLE t IS 'drift'");
    fleet.declareTenants("t_*");
    String request = fleet.run("tenant", "add", "t_1", "--node", "a").at("/request");
    fleet.node(1).byHand("CREATE SCHEMA t_2");
    fleet.apply("CREATE TABLE u ()").assertCommitted();
    fleet.node(1).byHand("CREATE SCHEMA t_3 CREATE TABLE v ()");
    api.path("paths")
        .propertyStream()
        .filter(path -> path.getValue().has("get"))
        .forEach(
            path -> {
              var answer =
                  Http.call(
                      fleet.server
                          + path.getKey()
                              .replace("{fleet}", fleet.name)
                              .replace("{id}", "x")
                              .replace("{request}", request),
                      null);
              assertThat(answer.statusCode()).as(path.getKey()).isEqualTo(200);
              JsonNode schema =
                  path.getValue().at("/get/responses/200/content/application~1json/schema");
              if (!schema.isMissingNode()) {
                assertDescribed(api, schema, new Cli(0, answer.body(), "").json(), path.getKey());
              }
            });
  }

  @Test
  void metricsShowWhatEveryAlertAsksForAndEachAlertHasItsEntry() throws IOException {
    fleet.apply("CREATE TABLE t ()").assertCommitted();
    fleet.alter("pause", "b");
    fleet.apply("DROP TABLE t").assertCommitted();
    fleet.apply("SELECT 1 / 0").assertAborted();
    fleet.declareTenants("t_*");
    fleet.awaitNode("a", "tenants", "0");
    fleet.run("drift");
    String metrics = Http.call(fleet.server + "/metrics", null).body();
    assertThat(metrics.replace("fleet=\"" + fleet.name + "\"", "F"))
        .contains(
            "lockstep_sagas{F,state=\"committed\"} 2.0",
            "lockstep_sagas{F,state=\"aborted\"} 1.0",
            "lockstep_node_lag{F,node=\"b\"} 1.0",
            "lockstep_node_state{F,node=\"b\",state=\"paused\"} 1.0",
            "lockstep_under_lock_seconds_count{F} 3",
            "lockstep_phase_seconds_count{F,phase=\"committing\"} 2");
    String alerts = Files.readString(Path.of("../docs/alerts.yaml"));
    assertThat(
            Pattern.compile("lockstep_\\w+")
                .matcher(alerts)
                .results()
                .map(name -> Pattern.compile("\n" + name.group() + "[{ ]")))
        .isNotEmpty()
        .allMatch(sample -> sample.matcher(metrics).find());
    assertThat(
            Pattern.compile("alert: (\\w+)")
                .matcher(alerts)
                .results()
                .map(name -> "## " + name.group(1)))
        .allMatch(Files.readString(Path.of("../docs/guides/runbook.md"))::contains);
  }

  @Test
  void theExampleSubmitsThroughKafka() throws Exception {
    String kafka = Cluster.shared().log.settings().bootstrap();
    assertThat(SubmitExample.submit(kafka, fleet.name, "one", "CREATE TABLE t ()"))
        .isEqualTo(Phase.COMMITTED);
    assertThat(SubmitExample.submit(kafka, fleet.name, "two", "CREATE TABLE t ()"))
        .isEqualTo(Phase.ABORTED);
    assertThat(fleet.nodes).allMatch(node -> node.has("t"));
  }

  private static void assertDescribed(JsonNode api, JsonNode given, JsonNode value, String where) {
    JsonNode reference = given.has("oneOf") ? given.at("/oneOf/0") : given;
    JsonNode schema =
        reference.has("$ref") ? api.at(reference.path("$ref").asText().substring(1)) : reference;
    assertThat(schema.isMissingNode()).as(where + " is described").isFalse();
    if (value.isArray()) {
      value.forEach(element -> assertDescribed(api, schema.path("items"), element, where));
    } else if (schema.has("properties")) {
      value.forEachEntry(
          (name, field) ->
              assertDescribed(
                  api, schema.path("properties").path(name), field, where + " " + name));
    }
  }

  @Test
  void aVoteStaysInDoubtWhileItsNodeIsAwayAlsoAfterTheAbort() throws IOException {
    fleet.installGate(1);
    try (Proxy proxy = new Proxy(fleet.node(0))) {
      fleet.stopWorker(0);
      fleet.awaitNodes("down", "active");
      fleet.startWorker(0, proxy.url());
      fleet.awaitActive();
      String id = fleet.submit("SELECT gate()", "--lock-budget", "10m");
      fleet.awaitStatus(id, "/nodes/0/state", "prepared");
      proxy.unplug(true);
      fleet.awaitStatus(id, "/lastFailure/code", "node-down");
      String sample = "lockstep_votes_in_doubt{fleet=\"" + fleet.name + "\",node=\"a\"} ";
      assertThat(Http.call(fleet.server + "/metrics", null).body()).contains(sample + 1);
      fleet.run("cancel", id);
      fleet.await(id).assertAborted();
      assertThat(fleet.node(0).holdsVote()).isTrue();
      assertThat(Http.call(fleet.server + "/metrics", null).body()).contains(sample + 1);
      proxy.unplug(false);
      Wait.untilAsserted(
          () -> assertThat(Http.call(fleet.server + "/metrics", null).body()).contains(sample + 0));
      Wait.until("the vote is gone", () -> !fleet.node(0).holdsVote());
    }
  }
}
