package dev.lockstep.deployment;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.lockstep.embedded.Ports;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Http;
import dev.lockstep.harness.Launched;
import dev.lockstep.harness.Remote;
import dev.lockstep.harness.Unchecked;
import dev.lockstep.harness.Wait;
import dev.lockstep.setup.Services;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Base64;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.GroupListing;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("deployment")
class WebhookTest {
  private static final String SECRET = "only-for-this-test";

  @AutoClose private final Services services = new Services();

  private final Map<String, String> taken = Collections.synchronizedMap(new LinkedHashMap<>());
  private final AtomicInteger refusals = new AtomicInteger();
  private volatile boolean broken = true;

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void eventsComeSignedAndInOrderAfterAnOutageThatOutlastsTheFolderOrKafkasMemory(
      boolean folderIsLost) throws Exception {
    String prefix = Cluster.name("hooked") + ".";
    Path data = Cluster.folder();
    HttpServer receiver = HttpServer.create(Ports.loopback(0), 0);
    receiver.createContext("/hook", this::receive);
    receiver.start();
    services.add(() -> receiver.stop(0));
    Database node = Database.create(Cluster.server(0));
    String listen = "127.0.0.1:" + Ports.free();
    String[] server = {
      "server",
      "--listen",
      listen,
      "--kafka",
      Cluster.shared().log.settings().bootstrap(),
      "--topic-prefix",
      prefix,
      "--node=a=" + node.url(),
      "--webhook",
      "http://127.0.0.1:" + receiver.getAddress().getPort() + "/hook?key=Hidden",
      "--drift-every",
      "1s",
      "--data"
    };
    Map<String, String> environment = Map.of("LOCKSTEP_WEBHOOK_SECRET", SECRET);
    Launched first =
        services.add(new Launched(environment, Cli.join(server, data.toString()))).ready();
    Remote fleet = new Remote("http://" + listen, "default");
    fleet.apply("CREATE TABLE t ()", "--id", "one").assertCommitted();
    fleet.apply("CREATE ROLE x PASSWORD 'Hidden' NONSENSE", "--id", "two").assertAborted();
    fleet.alter("pause", "a");
    Wait.until("it has been tried again", () -> refusals.get() > 1);
    Wait.untilAsserted(
        () ->
            assertThat(Http.call(fleet.server + "/metrics", null).body())
                .containsPattern("(?m)^lockstep_webhook_delay_seconds [1-9]")
                .contains("lockstep_node_drift{", "lockstep_drift_overdue_seconds{"));
    assertThat(first.err()).contains("status 503").doesNotContain("Hidden", SECRET);
    first.stop();

    broken = false;
    if (!folderIsLost) {
      Admin kafka = Cluster.shared().log.admin();
      List<String> groups =
          kafka.listGroups().all().get().stream()
              .map(GroupListing::groupId)
              .filter(group -> group.startsWith(prefix) && group.endsWith("-webhook"))
              .toList();
      assertThat(groups).hasSize(1);
      kafka.deleteConsumerGroups(groups).all().get();
    }
    services
        .add(
            new Launched(
                environment, Cli.join(server, (folderIsLost ? Cluster.folder() : data).toString())))
        .ready();
    fleet.alter("resume", "a", "--wait");
    Wait.untilAsserted(
        () ->
            assertThat(List.copyOf(taken.values()))
                .containsExactly(
                    "a down",
                    "a active",
                    "one committed",
                    "two aborted",
                    "a paused",
                    "a joining",
                    "a active"));
  }

  private void receive(HttpExchange exchange) throws IOException {
    try (exchange) {
      String body = new String(exchange.getRequestBody().readAllBytes(), UTF_8);
      String id = exchange.getRequestHeaders().getFirst("webhook-id");
      String signature =
          "v1,"
              + Base64.getEncoder()
                  .encodeToString(
                      Unchecked.get(
                          () -> {
                            Mac mac = Mac.getInstance("HmacSHA256");
                            mac.init(new SecretKeySpec(SECRET.getBytes(UTF_8), "HmacSHA256"));
                            return mac.doFinal(
                                (id
                                        + "."
                                        + exchange.getRequestHeaders().getFirst("webhook-timestamp")
                                        + "."
                                        + body)
                                    .getBytes(UTF_8));
                          }));
      Cli event = new Cli(0, body, "");
      boolean refuses = broken;
      if (refuses) {
        refusals.incrementAndGet();
      } else {
        taken.putIfAbsent(
            id,
            !signature.equals(exchange.getRequestHeaders().getFirst("webhook-signature"))
                    || body.contains("Hidden")
                ? body
                : event.at("/node/name")
                    + event.at("/saga/id")
                    + " "
                    + event.at("/node/state")
                    + event.at("/saga/state"));
      }
      exchange.sendResponseHeaders(refuses ? 503 : 204, -1);
    }
  }
}
