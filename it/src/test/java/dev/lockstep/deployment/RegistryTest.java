package dev.lockstep.deployment;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpsConfigurator;
import com.sun.net.httpserver.HttpsServer;
import dev.lockstep.embedded.EmbeddedKafka;
import dev.lockstep.embedded.Ports;
import dev.lockstep.embedded.Programs;
import dev.lockstep.events.EventLog;
import dev.lockstep.events.KafkaSettings;
import dev.lockstep.events.Tls;
import dev.lockstep.events.Topic;
import dev.lockstep.harness.Certificates;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Http;
import dev.lockstep.harness.Launched;
import dev.lockstep.harness.Needs;
import dev.lockstep.harness.Remote;
import dev.lockstep.harness.Unchecked;
import dev.lockstep.harness.Wait;
import dev.lockstep.setup.Services;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("deployment")
class RegistryTest {
  private static final String INTENT =
      """
      {"token": "", "sender": "node.js", "request": {"dev.lockstep.schemas.Submit": {"id": "from-js", "sql": "INSERT INTO t VALUES (2)", "options": {}}}}
      """;

  @AutoClose private final Services services = new Services();

  private final AtomicBoolean outage = new AtomicBoolean();
  private final Path certificate = Cluster.folder();

  @Test
  void speaksWithConfluentsClientThroughAnOutageOnALogThatBeganWithoutARegistry() throws Exception {
    RealRegistry registry = services.add(new RealRegistry());
    String kafka =
        services.add(new EmbeddedKafka(Ports.loopback(Ports.free()), Cluster.folder())).address();
    Database node = Database.create(Cluster.server(0));
    String listen = "127.0.0.1:" + Ports.free();
    Remote fleet = new Remote("http://" + listen, "default");
    String[] server = {
      "server", "--kafka", kafka, "--listen", listen, "--node", "a=" + node.url(), "--data"
    };
    try (Launched plain = new Launched(Cli.join(server, Cluster.folder().toString()))) {
      plain.awaitOutput("ready at");
      fleet.apply("CREATE TABLE t AS SELECT 1 AS a", "--id", "plain").assertCommitted();
    }

    String guarded = guard(registry);
    new Launched(
            Map.of("LOCKSTEP_CA_FILE", certificate.toString()),
            Cli.join(
                server,
                Cluster.folder().toString(),
                "--schema-registry",
                guarded.replace("//", "//me:wrong-word@")))
        .awaitExit()
        .assertStopped(2, "status 401");
    Launched registered =
        services.add(
            new Launched(
                Map.of("LOCKSTEP_CA_FILE", certificate.toString()),
                Cli.join(
                    server,
                    Cluster.folder().toString(),
                    "--schema-registry",
                    guarded.replace("//", "//me:s3cret%40word@"))));
    registered.awaitOutput("ready at");
    assertThat(Http.json(registry.url + "/config/lockstep.intents-value").toString())
        .contains("BACKWARD_TRANSITIVE");

    EventLog log = services.add(EventLog.attach(KafkaSettings.at(kafka)));
    outage.set(true);
    fleet.apply("SELECT 1", "--id", "needs-no-registry").assertCommitted();
    log.append(
            Topic.INTENTS,
            "default",
            Base64.getDecoder().decode(confluent(registry, "encode", "lockstep.intents", INTENT)))
        .get();
    registered.awaitOutput("waiting for the schema registry");
    outage.set(false);
    Wait.until("the intent has run", () -> node.ledger().contains("from-js"));
    assertThat(fleet.await("from-js").assertCommitted().at("/sender")).isEqualTo("node.js");
    log.append(Topic.INTENTS, "default", new byte[] {0, 0, 1, 0, 0, 7}).get();
    fleet.alter("add", "b=" + Database.create(Cluster.server(1)).url(), "--wait");
    assertThat(node.query("TABLE t")).containsExactly("1", "2");

    List<byte[]> changes = new ArrayList<>();
    try (KafkaConsumer<byte[], byte[]> raw =
        new KafkaConsumer<>(
            Map.of("bootstrap.servers", kafka, "isolation.level", "read_committed"),
            new ByteArrayDeserializer(),
            new ByteArrayDeserializer())) {
      raw.assign(List.of(log.partition(Topic.CHANGES, "default")));
      raw.seekToBeginning(raw.assignment());
      while (changes.size() < 3) {
        raw.poll(Wait.LIMIT).forEach(record -> changes.add(record.value()));
      }
    }
    assertThat(changes)
        .extracting(value -> value[0])
        .containsExactly((byte) 0xC3, (byte) 0, (byte) 0);
    assertThat(
            confluent(
                registry,
                "decode",
                "lockstep.changes",
                Base64.getEncoder().encodeToString(changes.get(2))))
        .contains("\"version\":3", "INSERT INTO t VALUES (2)");
    assertThat(Cli.run("replay", "--all", "--kafka", kafka).exit()).isZero();
    assertThat(registered.err()).doesNotContain("s3cret");
  }

  /** A front that speaks TLS, demands a login, and can be made to fail. */
  private String guard(RealRegistry registry) throws IOException {
    Path key = Cluster.folder();
    Certificates.selfSigned(certificate, key);
    HttpsServer front = HttpsServer.create(Ports.loopback(0), 0);
    front.setHttpsConfigurator(new HttpsConfigurator(Tls.forServer(certificate, key)));
    HttpClient client = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1).build();
    front.createContext(
        "/",
        exchange -> {
          try (exchange) {
            if (outage.get()
                || !("Basic "
                        + Base64.getEncoder().encodeToString("me:s3cret@word".getBytes(UTF_8)))
                    .equals(exchange.getRequestHeaders().getFirst("Authorization"))) {
              exchange.sendResponseHeaders(outage.get() ? 404 : 401, -1);
              return;
            }
            HttpResponse<byte[]> answer =
                Unchecked.get(
                    () ->
                        client.send(
                            HttpRequest.newBuilder(
                                    URI.create(registry.url + exchange.getRequestURI()))
                                .header(
                                    "Content-Type",
                                    exchange.getRequestHeaders().getFirst("Content-Type"))
                                .method(
                                    exchange.getRequestMethod(),
                                    HttpRequest.BodyPublishers.ofByteArray(
                                        exchange.getRequestBody().readAllBytes()))
                                .build(),
                            HttpResponse.BodyHandlers.ofByteArray()));
            exchange.sendResponseHeaders(answer.statusCode(), answer.body().length);
            exchange.getResponseBody().write(answer.body());
          }
        });
    front.start();
    services.add(() -> front.stop(0));
    return "https://127.0.0.1:" + front.getAddress().getPort();
  }

  private static String confluent(RealRegistry registry, String... arguments)
      throws InterruptedException {
    Programs.Result result =
        Programs.run(
            List.of(
                Cli.join(
                    new String[] {
                      Needs.onPath("node").toString(),
                      "--no-warnings",
                      Path.of("src/test/resources/confluent-client.js").toAbsolutePath().toString(),
                      registry.url
                    },
                    arguments)));
    assertThat(result.succeeded()).as(result.output()).isTrue();
    return result.output().strip();
  }
}
