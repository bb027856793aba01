package dev.lockstep.commands;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.sun.net.httpserver.HttpServer;
import dev.lockstep.embedded.Ports;
import dev.lockstep.events.EventLog;
import dev.lockstep.events.KafkaSettings;
import dev.lockstep.events.Registry;
import dev.lockstep.events.Topic;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Wait;
import dev.lockstep.input.Problem;
import dev.lockstep.log.Codec;
import dev.lockstep.log.NewerRecord;
import dev.lockstep.orchestrator.Orchestrator;
import dev.lockstep.query.JournalView;
import dev.lockstep.round.Epochs;
import dev.lockstep.schemas.AlterNode;
import dev.lockstep.schemas.Declare;
import dev.lockstep.schemas.Intent;
import dev.lockstep.schemas.NodeAction;
import dev.lockstep.schemas.NodeDeclared;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.Timeout;
import dev.lockstep.setup.Services;
import dev.lockstep.stream.Changelog;
import dev.lockstep.worker.Worker;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Records that a newer Lockstep, or a producer with a registry, has written. Each test has topics
 * of its own.
 */
class OtherWritersTest {
  @AutoClose private final Services services = new Services();
  private final String prefix = Cluster.name("other") + ".";
  private final Path data = Cluster.folder();
  private final CompletableFuture<Throwable> failure = new CompletableFuture<>();

  @ParameterizedTest
  @EnumSource(names = {"INTENTS", "OUTCOMES"})
  void theSagaStopsAtARecordInANewerSchema(Topic topic) throws Exception {
    EventLog log = open(null);
    Orchestrator orchestrator = services.add(new Orchestrator(log, data, failure::complete));
    orchestrator.request("f", new Declare(List.of("a"), null, null, null));
    log.append(topic, "f", newer()).get();
    assertThat(Problem.rootMessage(failure.get(Wait.LIMIT.toSeconds(), TimeUnit.SECONDS)))
        .contains("a newer Lockstep", "upgrade");
    assertThat(
            orchestrator
                .view()
                .<Long>query("f", fleet -> fleet.intentsRead() + fleet.outcomesRead()))
        .isEqualTo(1);
  }

  @Test
  void aWorkerStopsAtACommandInANewerSchema() throws Exception {
    EventLog log = open(null);
    services.add(new Worker(log.of("f"), Map.of(), failure::complete));
    log.append(Topic.COMMANDS, "f", newer()).get();
    assertThat(failure.get(Wait.LIMIT.toSeconds(), TimeUnit.SECONDS))
        .isInstanceOf(NewerRecord.class);
  }

  @Test
  void aStrangersIntentInAnUnknownSchemaIsOnlyRefused() throws Exception {
    EventLog log = open(null);
    Orchestrator orchestrator = services.add(new Orchestrator(log, data, failure::complete));
    try (var producer =
        new KafkaProducer<>(
            log.settings().common(), new ByteArraySerializer(), new ByteArraySerializer())) {
      producer
          .send(
              new ProducerRecord<>(
                  log.settings().name(Topic.INTENTS), "f".getBytes(UTF_8), newer()))
          .get();
    }
    assertThat(orchestrator.request("f", new Declare(List.of("a"), null, null, null)).getOffset())
        .isEqualTo(1);
    assertThat(failure).isNotDone();
  }

  @Test
  void anIntentThatAwaitsTheRegistryHoldsUpOnlyItsOwnFleetAndSurvivesARebuild() throws Exception {
    AtomicBoolean outage = new AtomicBoolean(true);
    EventLog log = open(registry(outage));
    byte[] own =
        Codec.INTENT.encode(
            new Intent("", new Declare(List.of("first"), null, null, null), "", ""));
    byte[] foreign =
        ByteBuffer.allocate(own.length - 5)
            .put((byte) 0)
            .putInt(7)
            .put(own, 10, own.length - 10)
            .array();
    try (Orchestrator orchestrator = new Orchestrator(log, data, failure::complete);
        EventLog plain = EventLog.attach(settings(null))) {
      plain.append(Topic.INTENTS, "waits", foreign).get();
      log.append(
              Topic.INTENTS,
              "waits",
              Codec.INTENT.encode(
                  new Intent(
                      "",
                      new AlterNode("first", NodeAction.PAUSE, false, List.of(), false),
                      "",
                      "")))
          .get();
      // There is one partition, so this intent lies behind the other two.
      assertThat(
              orchestrator.request("other", new Declare(List.of("a"), null, null, null)).getFacts())
          .hasAtLeastOneElementOfType(NodeDeclared.class);
      assertThat(orchestrator.view().fleets()).containsExactly("other");
    }
    Changelog.rebuild(log);

    JournalView view = services.add(new Orchestrator(log, data, failure::complete)).view();
    outage.set(false);
    Wait.until(
        "both have been decided, in order",
        () ->
            view.query(
                "waits",
                fleet -> fleet.exists() && fleet.node("first").standing() == Standing.PAUSED));
  }

  /** It takes any schema, and knows every id as Intent's. */
  private Registry registry(AtomicBoolean outage) throws IOException {
    HttpServer server = HttpServer.create(Ports.loopback(0), 0);
    byte[] answer =
        JsonNodeFactory.instance
            .objectNode()
            .put("id", 1)
            .put("schema", Intent.getClassSchema().toString())
            .toString()
            .getBytes(UTF_8);
    server.createContext(
        "/",
        exchange -> {
          try (exchange) {
            exchange.sendResponseHeaders(
                outage.get() && exchange.getRequestMethod().equals("GET") ? 503 : 200,
                answer.length);
            exchange.getResponseBody().write(answer);
          }
        });
    server.start();
    services.add(() -> server.stop(0));
    return new Registry("http://127.0.0.1:" + server.getAddress().getPort());
  }

  private static byte[] newer() {
    byte[] record = Codec.OUTCOME.encode(new Outcome("a", new Timeout(0L), Epochs.NONE, -1L));
    record[2]++;
    return record;
  }

  private EventLog open(Registry registry) throws InterruptedException {
    return services.add(EventLog.open(settings(registry)));
  }

  private KafkaSettings settings(Registry registry) {
    return new KafkaSettings(
        Cluster.shared().log.settings().bootstrap(), prefix, 1, 0, Map.of(), registry);
  }
}
