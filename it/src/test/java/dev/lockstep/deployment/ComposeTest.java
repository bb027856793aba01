package dev.lockstep.deployment;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.embedded.EmbeddedKafka;
import dev.lockstep.embedded.LocalPostgres;
import dev.lockstep.embedded.Ports;
import dev.lockstep.embedded.Programs;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Http;
import dev.lockstep.harness.Launched;
import dev.lockstep.harness.Needs;
import dev.lockstep.harness.Wait;
import dev.lockstep.setup.Services;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * The Compose file's own commands, variables and settings, run as local processes with their
 * addresses on loopback.
 */
@Tag("deployment")
class ComposeTest {
  @AutoClose private final Services running = new Services();

  private final Map<String, String> rewrites = new LinkedHashMap<>();

  @Test
  void itsServicesFormAWorkingCluster() throws Exception {
    Programs.Result config =
        Programs.run(
            List.of(
                "env",
                "-u",
                "LOCKSTEP_TOKEN",
                Needs.onPath("docker-compose").toString(),
                "-f",
                Path.of("../compose/compose.yaml").toAbsolutePath().toString(),
                "config",
                "--format",
                "json"));
    JsonNode services = new Cli(0, config.output(), "").json().path("services");
    assertThat(services.findValuesAsText("host_ip")).hasSize(6).containsOnly("127.0.0.1");
    assertThat(services)
        .allMatch(
            service ->
                service.has("healthcheck")
                    && (service.has("build")
                        || service.path("image").asText().matches(".*:\\d+\\.\\d+.*")));

    int broker = Ports.free();
    int api = Ports.free();
    String host = "127.0.0.1:" + Ports.free();
    rewrites.putAll(
        Map.of(
            "kafka:19092",
            "127.0.0.1:" + broker,
            "kafka:19093",
            "127.0.0.1:" + Ports.free(),
            "0.0.0.0:9092",
            host,
            "127.0.0.1:9092",
            host,
            "0.0.0.0:7420",
            "127.0.0.1:" + api,
            "http://registry:8081",
            running.add(new RealRegistry()).url,
            "/var/lib/lockstep",
            Cluster.folder().toString()));
    // The image turns KAFKA_SOME_NAME into the setting some.name.
    Map<String, String> settings = new HashMap<>();
    environment(services.path("kafka"))
        .forEach(
            (name, value) ->
                settings.put(
                    name.replaceFirst("^KAFKA_", "").toLowerCase(Locale.ROOT).replace('_', '.'),
                    value));
    settings.remove("log.dirs");
    assertThat(kafka.server.KafkaConfig.configDef().names())
        .containsAll(
            settings.keySet().stream().filter(name -> !name.equals("cluster.id")).toList());
    running.add(new EmbeddedKafka(Ports.loopback(broker), Cluster.folder(), settings));

    List<Database> nodes = new ArrayList<>();
    List<Path> healthFiles = new ArrayList<>();
    for (String name : List.of("a", "b", "c")) {
      JsonNode node = services.path("node-" + name);
      LocalPostgres server =
          running.add(
              new LocalPostgres(
                  Cluster.programs(),
                  Cluster.folder(),
                  Ports.free(),
                  command(node).stream().filter(word -> word.contains("=")).toList()));
      nodes.add(new Database(server, environment(node).get("POSTGRES_DB")));
      new Database(server, "postgres")
          .execute("CREATE DATABASE " + environment(node).get("POSTGRES_DB"));
      rewrites.put(
          ":" + environment(node).get("POSTGRES_PASSWORD") + "@node-" + name + ":5432",
          "@127.0.0.1:" + server.port());
      healthFiles.add(Cluster.folder());
      rewrites.put("/tmp/alive", healthFiles.get(healthFiles.size() - 1).toString());
      launch(services.path("worker-" + name));
      String check = rewritten(services.path("worker-" + name).at("/healthcheck/test/1").asText());
      Wait.until(
          "its health check passes", () -> Programs.run(List.of("sh", "-c", check)).succeeded());
    }
    launch(services.path("orchestrator")).awaitOutput("ready at");

    Map<String, String> client =
        Map.of("LOCKSTEP_SERVER", "http://127.0.0.1:" + api, "LOCKSTEP_TOKEN", "lockstep-local");
    Cli saga =
        new Launched(client, "submit", "--wait", "--json", "-c", "CREATE TABLE hello (id int)")
            .awaitExit()
            .assertCommitted();
    assertThat(saga.ofNodes("commit")).containsExactly("two-phase", "two-phase", "leased");
    assertThat(nodes).allMatch(node -> node.has("hello"));
    assertThat(Http.call("http://127.0.0.1:" + api + "/v1/fleets", null).statusCode())
        .isEqualTo(401);
  }

  private Launched launch(JsonNode service) {
    return running.add(new Launched(environment(service), command(service).toArray(String[]::new)));
  }

  private List<String> command(JsonNode service) {
    return service.path("command").valueStream().map(word -> rewritten(word.asText())).toList();
  }

  private Map<String, String> environment(JsonNode service) {
    return service
        .path("environment")
        .propertyStream()
        .collect(
            Collectors.toMap(
                Map.Entry::getKey, variable -> rewritten(variable.getValue().asText())));
  }

  private String rewritten(String text) {
    return Pattern.compile(
            rewrites.keySet().stream().map(Pattern::quote).collect(Collectors.joining("|")))
        .matcher(text)
        .replaceAll(found -> Matcher.quoteReplacement(rewrites.get(found.group())));
  }
}
