package dev.lockstep.deployment;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.harness.Certificates;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Http;
import dev.lockstep.harness.Launched;
import dev.lockstep.harness.Remote;
import dev.lockstep.harness.Unchecked;
import dev.lockstep.input.Limits;
import dev.lockstep.log.Threads;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * One server as it would be exposed: with TLS, both tokens and JSON logs; and one with little
 * memory.
 */
@Tag("deployment")
class HardeningTest {
  private final Database node = Database.create(Cluster.server(0));

  @Test
  void servesTlsWithTwoTokensAndLogsJson() throws Exception {
    String certificate = Cluster.folder().toString();
    String key = Cluster.folder().toString();
    Certificates.selfSigned(Path.of(certificate), Path.of(key));
    try (Launched server =
        server(
            Map.of(
                "LOCKSTEP_TOKEN",
                "write",
                "LOCKSTEP_READ_TOKEN",
                "read",
                "LOCKSTEP_LOG_FORMAT",
                "json"),
            "--tls-cert",
            certificate,
            "--tls-key",
            key)) {
      String url = "https://127.0.0.1:" + server.awaitOutput("ready at https\\S+:(\\d+),");
      Function<String, Map<String, String>> as =
          token ->
              Map.of(
                  "LOCKSTEP_SERVER",
                  url,
                  "LOCKSTEP_TOKEN",
                  token,
                  "LOCKSTEP_CA_FILE",
                  certificate,
                  "LOCKSTEP_SENDER",
                  "deploy-42");
      new Launched(Map.of("LOCKSTEP_SERVER", url), "nodes")
          .awaitExit()
          .assertStopped(3, "certification path");
      new Launched(as.apply("read"), "submit", "-c", "CREATE TABLE t ()")
          .awaitExit()
          .assertStopped(2, "may only read");
      assertThat(node.has("t")).isFalse();
      new Launched(
              as.apply("write"),
              "submit",
              "--wait",
              "--json",
              "--id",
              "x",
              "-c",
              "CREATE TABLE t ()")
          .awaitExit()
          .assertCommitted();
      assertThat(new Launched(as.apply("read"), "status", "x", "--json").awaitExit().at("/sender"))
          .isEqualTo("deploy-42 from 127.0.0.1");
      assertThat(server.err().lines().map(line -> new Cli(0, line, "").json()))
          .anyMatch(
              line ->
                  line.findValuesAsText("saga").contains("x")
                      && line.toString().contains("committed"));
    }
  }

  @Test
  void withHalfAGibibyteItTakesAFullQueueAndRefusesWhatIsTooMuch() {
    try (Launched server = server(Map.of("LOCKSTEP_JAVA_OPTS", "-Xmx512m"))) {
      Remote fleet = new Remote(server.awaitOutput("ready at (\\S+),"), "default");
      String base = fleet.server + "/v1/fleets/default";
      fleet.submit("SELECT 1", "--id", "held", "--hold");
      String large =
          "{\"sql\": \""
              + "INSERT INTO t VALUES (1, 'a row of some length');\\n".repeat(160_000)
              + "\"}";
      assertThat(together(12, () -> Http.call(base + "/sagas", large).statusCode()))
          .contains(202)
          .isSubsetOf(202, 429);
      assertThat(Http.call(base + "/sagas", large.replace("INSERT", "        INSERT")).statusCode())
          .isEqualTo(413);

      String files =
          IntStream.range(0, Limits.QUEUE)
              .mapToObj(
                  n ->
                      "{\"key\": \"%1$d\", \"name\": \"%1$d\", \"rank\": \"%1$05d\", \"checksum\": \"\", \"sql\": \"SELECT 1\"}"
                          .formatted(n))
              .collect(Collectors.joining(",", "{\"files\": [", "]}"));
      assertThat(Http.call(base + "/migrations", files).body()).contains("queue is full");
      assertThat(fleet.run("list", "--state", "queued").json().path("count").asInt())
          .isEqualTo(Limits.QUEUE);

      BlockingQueue<Integer> answers = new LinkedBlockingQueue<>();
      IntStream.range(0, 201)
          .forEach(
              i ->
                  Threads.daemon(
                          "waiter",
                          () ->
                              answers.add(
                                  Http.call(base + "/sagas/held?wait=80s", null).statusCode()))
                      .start());
      assertThat(Unchecked.get(answers::take)).isEqualTo(429);
      assertThat(fleet.run("status", "held").at("/state")).isEqualTo("held");
    }
  }

  private Launched server(Map<String, String> environment, String... flags) {
    return new Launched(
        environment,
        Cli.join(
            Cli.join(new String[] {"server"}, flags),
            "--listen",
            "127.0.0.1:0",
            "--data",
            Cluster.folder().toString(),
            "--node",
            "a=" + node.url()));
  }

  private static List<Integer> together(int clients, Supplier<Integer> request) {
    List<Integer> answers = new CopyOnWriteArrayList<>();
    Unchecked.together(Collections.nCopies(clients, () -> answers.add(request.get())));
    return answers;
  }
}
