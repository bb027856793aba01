package dev.lockstep.deployment;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.embedded.BrokerLogin;
import dev.lockstep.events.KafkaSettings;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Http;
import dev.lockstep.harness.Launched;
import dev.lockstep.harness.Wait;
import dev.lockstep.http.User;
import dev.lockstep.process.KafkaOptions;
import dev.lockstep.setup.Services;
import java.io.IOException;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ListTopicsOptions;
import org.apache.kafka.common.errors.SaslAuthenticationException;
import org.apache.kafka.common.errors.TimeoutException;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("deployment")
class PeopleTest {
  @AutoClose private final Services services = new Services();

  private final Database shop = Database.create(Cluster.server(0));
  private final Path users = Cluster.folder();
  private final Map<String, String> tokens = new HashMap<>();
  private final Map<String, String> entries = new TreeMap<>();
  private String url;

  @Test
  void eachUserCanDoWhatTheFileSaysAndASecondOneApproves() throws Exception {
    user("alice", "shop=submit,approve");
    user("bob", "shop=approve");
    user("carol", "shop=submit", "blog=read");
    user("root", "manage");
    Path config =
        Files.writeString(
            Cluster.folder(),
            "fleets:\n  shop:\n    secondApprover: true\n    nodes:\n      a: "
                + shop.url()
                + "\n  blog:\n    nodes:\n      a:\n");
    String[] server = {
      "server",
      "--config",
      config.toString(),
      "--listen",
      "127.0.0.1:0",
      "--data",
      Cluster.folder().toString()
    };
    Cli.run(server).assertStopped(2, "needs named users");
    Launched launched = services.add(new Launched(Cli.join(server, "--users", users.toString())));
    url = launched.awaitOutput("ready at (\\S+),");
    tokens.put("stranger", User.hash(tokens.get("alice")));
    String script = "{\"id\": \"%s\", \"sql\": \"CREATE TABLE %<s ()\"}";

    assertThat(
            List.of(
                status("stranger", "/v1/fleets/shop/nodes", null),
                status("bob", "/v1/fleets/shop/sagas", script.formatted("t")),
                status("bob", "/v1/fleets/blog/nodes", null),
                status("alice", "/v1/fleets/shop/nodes/a/pause", ""),
                status("alice", "/backup", null),
                status("alice", "/metrics", null),
                status("root", "/metrics", null),
                status("root", "/backup", null)))
        .containsExactly(401, 403, 403, 403, 403, 403, 200, 200);
    assertThat(
            call(
                    "alice",
                    "/v1/fleets/shop/sagas",
                    "{\"sql\": \"SELECT 1;\\n/* password ' */ DROP TABLE t; /* ' */\"}")
                .body())
        .contains("hidden from the approver", "\"line\":2");
    assertThat(call("bob", "/v1/fleets", null).body()).contains("shop").doesNotContain("blog");

    assertThat(
            List.of(
                status("alice", "/v1/fleets/shop/sagas", script.formatted("t")),
                status("carol", "/v1/fleets/shop/sagas", script.formatted("u")),
                status("alice", "/v1/fleets/shop/sagas/t/approve", ""),
                status("carol", "/v1/fleets/shop/sagas/t/approve", ""),
                status("carol", "/v1/fleets/shop/sagas/t/cancel", ""),
                status("carol", "/v1/fleets/shop/sagas/u/cancel", "")))
        .containsExactly(202, 202, 409, 403, 403, 202);
    assertThat(call("bob", "/v1/fleets/shop/sagas/t", null).body()).contains("\"state\":\"held\"");
    assertThat(shop.has("t")).isFalse();
    Cli approved =
        new Launched(
                Map.of("LOCKSTEP_TOKEN", tokens.get("bob"), "LOCKSTEP_SENDER", "alice"),
                "approve",
                "t",
                "--wait",
                "--fleet",
                "shop",
                "--server",
                url)
            .awaitExit();
    assertThat(approved.out()).contains("committed", "It was submitted by alice; approved by bob.");
    assertThat(shop.has("t") && !shop.has("u")).isTrue();
    assertThat(call("bob", "/v1/fleets/shop/sagas/u?wait=1m", null).body())
        .contains("\"cancelledBy\":\"carol\"");
    assertThat(call("bob", "/v1/fleets/shop/sagas/t/replay", null).body())
        .contains("\"user\":\"bob\"");

    // A mistake in the file locks nobody out, and a token ends with its entry.
    Files.writeString(
        users, Files.readString(users).replace(User.hash(tokens.get("bob")), tokens.get("bob")));
    launched.awaitOutput("is not in effect: .*line \\d+: users.bob.token");
    assertThat(status("bob", "/v1/fleets/shop/nodes", null)).isEqualTo(200);
    entries.remove("bob");
    save();
    Wait.until("bob is gone", () -> status("bob", "/v1/fleets/shop/nodes", null) == 401);
    assertThat(status("alice", "/v1/fleets/shop/nodes", null)).isEqualTo(200);
    assertThat(launched.err())
        .contains("on the word of bob")
        .doesNotContain(tokens.get("bob"), tokens.get("alice"));
  }

  private void user(String name, String... allowed) throws IOException {
    Cli made =
        Cli.run(
            Cli.join(
                Stream.concat(Stream.of("token", name), Stream.of(allowed).map("--allow="::concat))
                    .toArray(String[]::new),
                "--json"));
    tokens.put(name, made.at("/token"));
    entries.put(name, made.at("/entry"));
    save();
  }

  /** As an editor on Windows would. */
  private void save() throws IOException {
    Files.writeString(
        users, ("\uFEFFusers:\n" + String.join("\n", entries.values())).replace("\n", "\r\n"));
  }

  private int status(String user, String path, String body) {
    return call(user, path, body).statusCode();
  }

  private HttpResponse<String> call(String user, String path, String body) {
    return Http.call(url + path, body, "Authorization", "Bearer " + tokens.get(user));
  }

  @Test
  void onlyTheOwnerOfTheDataFolderCanReachTheLogOfAServerWithUsers() throws Exception {
    user("alice", "submit");
    Path data = Cluster.folder();
    Launched server =
        services.add(
            new Launched(
                "server",
                "--users",
                users.toString(),
                "--node",
                "a",
                "--listen",
                "127.0.0.1:0",
                "--data",
                data.toString()));
    String kafka = server.awaitOutput("with Kafka at (\\S+) ");
    Path file = data.resolve("kafka-client.properties");
    assertThat(Stream.of(file, data.resolve("kafka"), data.resolve("view")))
        .allSatisfy(
            own ->
                assertThat(PosixFilePermissions.toString(Files.getPosixFilePermissions(own)))
                    .endsWith("------"));
    Map<String, String> login = KafkaOptions.properties(file);
    assertThat(topics(kafka, login)).contains("lockstep.intents");
    assertThatThrownBy(() -> topics(kafka, Map.of())).hasCauseInstanceOf(TimeoutException.class);
    assertThatThrownBy(() -> topics(kafka, new BrokerLogin().ofClient()))
        .hasCauseInstanceOf(SaslAuthenticationException.class);
    assertThat(server.err()).doesNotContain(login.get("sasl.jaas.config").split("\"", -1)[3]);

    services.add(
        new Launched(
            "worker",
            "--kafka",
            kafka,
            "--kafka-config",
            file.toString(),
            "--node",
            "a=" + shop.url()));
    url = server.awaitOutput("ready at (\\S+),");
    call("alice", "/v1/fleets/default/sagas", "{\"sql\": \"CREATE TABLE t ()\"}");
    Wait.until("the worker has logged in", () -> shop.has("t"));
  }

  private static Set<String> topics(String kafka, Map<String, String> properties) throws Exception {
    try (Admin admin = Admin.create(KafkaSettings.at(kafka, properties).common())) {
      return admin
          .listTopics(new ListTopicsOptions().timeoutMs(properties.isEmpty() ? 2000 : 60_000))
          .names()
          .get();
    }
  }
}
