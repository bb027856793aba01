package dev.lockstep.commands;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.lockstep.embedded.Ports;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Http;
import dev.lockstep.http.Access;
import dev.lockstep.http.Api;
import dev.lockstep.input.Limits;
import java.net.InetAddress;
import java.net.Socket;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class HttpTest {
  private static final HttpClient HTTP = HttpClient.newHttpClient();

  @AutoClose private final Fleet fleet = Fleet.on(0);
  private final String sagas = fleet.server + "/v1/fleets/" + fleet.name + "/sagas";

  @Test
  void acceptsASagaAndAnswersWhenItHasEnded() throws Exception {
    HttpResponse<String> accepted =
        post(
            "{\"id\": \"one\", \"sql\": \"CREATE TABLE t AS SELECT 1 FROM pg_sleep(0.3)\", \"lockTimeout\": \"1s\", \"commit\": \"leased\"}");
    assertThat(accepted.statusCode()).isEqualTo(202);
    JsonNode saga =
        new ObjectMapper()
            .readTree(
                get(fleet.server
                        + accepted.headers().firstValue("Location").orElseThrow()
                        + "?wait=60s")
                    .body());
    assertThat(saga.toString())
        .startsWith(
            "{\"id\":\"one\",\"fleet\":\""
                + fleet.name
                + "\",\"state\":\"committed\",\"version\":1,\"nodes\":[{\"name\":\"a\",\"state\":\"committed\",\"commit\":\"leased\"")
        .contains("\"error\":null,\"warnings\":[],\"reshaped\":[]");
    assertThat(fleet.node(0).has("t")).isTrue();
    assertThat(post("{\"id\": \"one\", \"sql\": \"SELECT 2\"}").statusCode()).isEqualTo(409);
  }

  @Test
  void refusesWithAStatusAndAnErrorDocument() throws Exception {
    for (String body :
        List.of(
            "",
            "[]",
            "{",
            "{}",
            "{\"sql\": 1}",
            "{\"sql\": \"\"}",
            "{\"sql\": \"SELECT '\\ud800'\"}",
            "{\"sql\": \"SELECT 1\", \"dryrun\": true}",
            "{\"sql\": \"SELECT 1\", \"lockTimeout\": \"0\"}",
            "{\"sql\": \"SELECT 1\", \"id\": \"..\"}")) {
      assertRefused(post(body), 400);
    }
    assertThat(post("{\"sql\": \"\\nROLLBACK\"}").body()).contains("\"line\":2");
    assertRefused(post("{\"sql\": \"" + "x".repeat(Limits.SCRIPT_BYTES + 1) + "\"}"), 413);
    assertRefused(get(sagas + "/unknown?wait=1s"), 404);
    assertRefused(get(sagas + "?limit=-1"), 400);
    assertRefused(get(fleet.server + "/nothing"), 404);
    assertThat(fleet.node(0).ledger()).isEmpty();
  }

  @Test
  void keepsOutOtherPagesHostsAndClientsWithoutTheToken() throws Exception {
    assertRefused(get(sagas, "Origin", "http://elsewhere.example"), 403);
    assertRefused(
        get(sagas, "Origin", "http://elsewhere.example", "Sec-Fetch-Site", "same-origin"), 403);
    try (Socket socket =
        new Socket(InetAddress.getLoopbackAddress(), URI.create(sagas).getPort())) {
      socket
          .getOutputStream()
          .write(
              "GET /v1/fleets/default/nodes HTTP/1.1\r\nHost: elsewhere.example\r\nConnection: close\r\n\r\n"
                  .getBytes(UTF_8));
      assertThat(new String(socket.getInputStream().readAllBytes(), UTF_8))
          .startsWith("HTTP/1.1 403");
    }
    try (Api guarded = new Api(Ports.loopback(0), new Access("token", null, null))) {
      assertThat(get(guarded.url() + "/readyz").statusCode()).isEqualTo(503);
      guarded.serve(Cluster.shared().orchestrator, Cluster.shared().hosting);
      String nodes = guarded.url() + "/v1/fleets/default/nodes";
      assertRefused(get(nodes), 401);
      assertRefused(get(nodes, "Authorization", "Bearer wrong"), 401);
      assertThat(get(nodes, "Authorization", "Bearer token").statusCode()).isEqualTo(200);
      assertRefused(
          get(
              nodes,
              "Authorization",
              "Bearer token",
              "Origin",
              "http://elsewhere.example",
              "Sec-Fetch-Site",
              "cross-site"),
          403);
      assertThat(get(guarded.url() + "/readyz").statusCode()).isEqualTo(200);
    }
  }

  private static void assertRefused(HttpResponse<String> response, int status) {
    assertThat(response.statusCode() + " " + response.body())
        .startsWith(status + " {\"error\":{\"message\":\"");
  }

  private HttpResponse<String> post(String body) throws Exception {
    return HTTP.send(
        HttpRequest.newBuilder(URI.create(sagas))
            .POST(HttpRequest.BodyPublishers.ofString(body))
            .build(),
        HttpResponse.BodyHandlers.ofString());
  }

  private static HttpResponse<String> get(String url, String... header) throws Exception {
    HttpRequest.Builder request = HttpRequest.newBuilder(URI.create(url));
    return HTTP.send(
        (header.length > 0 ? request.headers(header) : request).build(),
        HttpResponse.BodyHandlers.ofString());
  }

  @Test
  void aSearchFindsIdsAndScriptsButNoPassword() {
    fleet.apply("SELECT 'password=hunter2', 'Größe 100%'", "--id", "Alpha").assertCommitted();
    fleet
        .apply("SELECT 1 / 0; COMMIT; SELECT 2; COMMIT; SELECT 3", "--steps", "--id", "chain")
        .assertAborted();
    assertThat(listed("--search", "aLPHA")).containsExactly("Alpha");
    assertThat(listed("--search", "GRÖßE 100%")).containsExactly("Alpha");
    assertThat(listed("--search", "hunter")).isEmpty();
    assertThat(listed("--search", "select", "--state", "aborted")).containsExactly("chain");
    assertThat(listed("--search", "a", "--offset", "1", "--limit", "2"))
        .containsExactly("chain~2", "chain~1");
    assertThat(listed("--fold")).containsExactly("chain~1", "Alpha");
    assertThat(fleet.text("list", "--fold").out()).contains("division by zero (and 2 behind it)");
    assertThat(Http.call(sagas + "/Alpha/script", null).body())
        .contains("password=***")
        .doesNotContain("hunter2");
  }

  private List<String> listed(String... flags) {
    return fleet
        .run(Cli.join(new String[] {"list"}, flags))
        .json()
        .path("sagas")
        .valueStream()
        .map(saga -> saga.path("id").asText())
        .toList();
  }
}
