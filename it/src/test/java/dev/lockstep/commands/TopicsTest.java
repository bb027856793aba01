package dev.lockstep.commands;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.lockstep.embedded.LocalPostgres;
import dev.lockstep.embedded.Ports;
import dev.lockstep.events.EventLog;
import dev.lockstep.events.KafkaSettings;
import dev.lockstep.events.Topic;
import dev.lockstep.fleet.FleetDecider;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Fleet;
import dev.lockstep.harness.Wait;
import dev.lockstep.input.Limits;
import dev.lockstep.input.Problem;
import dev.lockstep.log.Codec;
import dev.lockstep.round.Rules;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.Declare;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.Intent;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.Refusal;
import dev.lockstep.schemas.Source;
import dev.lockstep.schemas.Submit;
import dev.lockstep.state.Facts;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.MemoryStore;
import dev.lockstep.submission.Submissions;
import dev.lockstep.submission.SubmitOptions;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.DriverManager;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.apache.avro.specific.SpecificData;
import org.apache.avro.specific.SpecificRecordBase;
import org.apache.avro.util.RandomData;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What other producers can put on the topics, and what consumers find there. */
class TopicsTest {
  @AutoClose private final Fleet fleet = Fleet.on(0, 2);
  private final EventLog log = Cluster.shared().log;

  @Test
  void garbageOnAnyInputTopicStopsNothing() throws Exception {
    byte[] valid = intent("misplaced", "CREATE TABLE misplaced ()");
    byte[] hugeString = Arrays.copyOf(valid, 15);
    System.arraycopy(new byte[] {-2, -1, -1, -1, 7}, 0, hugeString, 10, 5);
    Map<String, Object> config = log.settings().common();
    config.putAll(KafkaSettings.producing());
    int home = log.partitionOf(fleet.name);
    byte[] key = fleet.name.getBytes(UTF_8);
    try (KafkaProducer<byte[], byte[]> producer =
        new KafkaProducer<>(config, new ByteArraySerializer(), new ByteArraySerializer())) {
      for (Topic topic : List.of(Topic.INTENTS, Topic.OUTCOMES, Topic.COMMANDS, Topic.HEARTBEATS)) {
        String name = log.settings().name(topic);
        for (byte[] value :
            Arrays.asList(
                null, new byte[0], "{}".getBytes(UTF_8), Arrays.copyOf(valid, 20), hugeString)) {
          producer.send(new ProducerRecord<>(name, home, key, value)).get();
        }
        producer.send(new ProducerRecord<>(name, home, null, valid)).get();
        producer.send(new ProducerRecord<>(name, (home + 1) % log.partitions(), key, valid)).get();
      }
    }
    log.append(
            Topic.INTENTS,
            fleet.name,
            intent("oversized", "SELECT '" + "x".repeat(2 * Limits.SCRIPT_BYTES) + "'"))
        .get();
    fleet.apply("CREATE TABLE after_garbage ()", "--id", "good").assertCommitted();
    assertThat(fleet.nodes).allMatch(node -> node.ledger().equals(List.of("good")));
    assertThat(read(Topic.JOURNAL, Codec.ENTRY))
        .filteredOn(entry -> entry.getInput() instanceof Refusal)
        .hasSize(11);
  }

  @Test
  void wellFormedNonsenseBreaksNoDecider() {
    FleetView fleetView = new FleetView("fleet", new MemoryStore());
    List<Object> inputs =
        new ArrayList<>(List.of(new Declare(List.of("a", "b"), null, null, null)));
    Random random = new Random(1);
    for (Object generated : new RandomData(Outcome.getClassSchema(), 5000, 1L)) {
      Outcome outcome = (Outcome) SpecificData.get().deepCopy(Outcome.getClassSchema(), generated);
      outcome.setNode(List.of("a", "b", "").get(random.nextInt(3)));
      if (outcome.getEvent() instanceof Announced announced && random.nextBoolean()) {
        announced.setForeign(null);
        announced.setVersion(0);
        inputs.add(
            Submissions.plan(
                Submit.newBuilder()
                    .setId("s" + inputs.size())
                    .setSql("SELECT 1")
                    .setOptions(SubmitOptions.defaults().build())
                    .build()));
      }
      inputs.add(outcome);
    }
    for (int i = 0; i < inputs.size(); i++) {
      FleetDecider.decide(
          fleetView,
          Entry.newBuilder()
              .setFleetId("id")
              .setSource(inputs.get(i) instanceof Outcome ? Source.OUTCOMES : Source.INTENTS)
              .setPartition(0)
              .setOffset((long) i)
              .setTime(1L + i)
              .setInput(inputs.get(i))
              .setFacts(List.of())
              .setRules(Rules.VERSION)
              .build());
    }
    assertThat(fleetView.outcomesRead()).isEqualTo(inputs.size());
    assertThat(fleetView.version()).isZero();
  }

  @Test
  void anIntentFromAnyProducerCommitsAndIsPublishedAndReplaysToTheSameFacts() throws Exception {
    log.append(Topic.INTENTS, fleet.name, intent("direct", "CREATE TABLE t (a int)")).get();
    fleet.apply("CREATE INDEX CONCURRENTLY ON t (a); SELECT 1 / 0").assertAborted();
    fleet.apply("ALTER TABLE t ADD b int", "--id", "second").assertCommitted();
    assertThat(read(Topic.CHANGES, Codec.CHANGE))
        .extracting(change -> change.getVersion() + " " + change.getWork().getSql())
        .containsExactly("1 CREATE TABLE t (a int)", "2 ALTER TABLE t ADD b int");
    FleetView decided = new FleetView(fleet.name, new MemoryStore());
    FleetView evolved = new FleetView(fleet.name, new MemoryStore());
    for (Entry entry : read(Topic.JOURNAL, Codec.ENTRY)) {
      assertThat(FleetDecider.decide(decided, entry)).hasToString(entry.getFacts().toString());
      Facts.apply(evolved, entry);
    }
    assertThat(evolved.snapshot()).hasToString(decided.snapshot().toString());
    assertThat(evolved.saga("second").phase()).isEqualTo(Phase.COMMITTED);
  }

  @Test
  @Tag("postgres")
  void aPasswordConnectsAndAppearsNowhere() throws Exception {
    try (LocalPostgres server = Cluster.startServer(Cluster.folder(), Ports.free(), false);
        Fleet guarded = new Fleet(List.of(Database.create(server)))) {
      Database node = guarded.node(0);
      node.execute("CREATE ROLE guarded LOGIN PASSWORD 'p@ss%wo#rd' IN ROLE " + Cluster.ROLE);
      Path rules = Path.of(node.query("SHOW hba_file").get(0));
      Files.writeString(rules, "host all guarded all scram-sha-256\n" + Files.readString(rules));
      node.execute("SELECT pg_reload_conf()");
      Wait.untilAsserted(
          () ->
              assertThatThrownBy(
                      () ->
                          DriverManager.getConnection(
                                  node.url().replaceFirst("postgres://\\w+@", "jdbc:postgresql://"),
                                  "guarded",
                                  "x")
                              .close())
                  .hasMessageContaining("password"));
      guarded.startWorker(0, node.url().replaceFirst("//\\w+@", "//guarded:wr%40ng%25wo%23rd@"));
      Wait.untilAsserted(
          () ->
              assertThat(guarded.run("nodes").at("/nodes/0/reason"))
                  .contains("password authentication failed"));
      guarded.stopWorker(0);
      guarded.startWorker(0, node.url().replaceFirst("//\\w+@", "//guarded:p%40ss%25wo%23rd@"));
      guarded.apply("CREATE TABLE t ()").assertCommitted();
      assertThat(node.query("SELECT tableowner FROM pg_tables WHERE tablename = 't'"))
          .containsExactly("guarded");
      assertThat(
              read(guarded.name, Topic.JOURNAL, Codec.ENTRY)
                  + Files.readString(Path.of("target/tests.log")))
          .contains("guarded")
          .doesNotContain("wo#rd", "wo%23rd");
    }
  }

  @ParameterizedTest
  @CsvSource({
    "retention.ms, 604800000",
    "retention.bytes, 1000000000",
    "cleanup.policy, compact",
    "max.message.bytes, 500000"
  })
  void refusesATopicThatWouldLoseHistory(String setting, String value) throws Exception {
    KafkaSettings other =
        new KafkaSettings(
            log.settings().bootstrap(), Cluster.name("other") + ".", 1, 0, Map.of(), null);
    Map<String, String> configs = new HashMap<>(Map.of("retention.ms", "-1"));
    configs.put(setting, value);
    NewTopic journal = new NewTopic(other.name(Topic.JOURNAL), 1, (short) 1).configs(configs);
    log.admin().createTopics(List.of(journal)).all().get();
    assertThatThrownBy(() -> EventLog.open(other))
        .isInstanceOf(Problem.class)
        .hasMessageContainingAll(journal.name(), setting + "=" + value);
  }

  @Test
  void refusesTopicsWhosePartitionCountsDiffer() throws Exception {
    KafkaSettings other =
        new KafkaSettings(
            log.settings().bootstrap(), Cluster.name("other") + ".", 1, 0, Map.of(), null);
    try (Admin admin = Admin.create(other.common())) {
      admin
          .createTopics(List.of(new NewTopic(other.name(Topic.JOURNAL), 2, (short) 1)))
          .all()
          .get();
    }
    assertThatThrownBy(() -> EventLog.open(other))
        .isInstanceOf(Problem.class)
        .hasMessageContaining("same number of partitions");
  }

  private static byte[] intent(String id, String sql) {
    return Codec.INTENT.encode(
        new Intent(
            "",
            Submit.newBuilder()
                .setId(id)
                .setSql(sql)
                .setOptions(SubmitOptions.defaults().build())
                .build(),
            "",
            ""));
  }

  private <T extends SpecificRecordBase> List<T> read(Topic topic, Codec<T> codec)
      throws InterruptedException {
    return read(fleet.name, topic, codec);
  }

  private <T extends SpecificRecordBase> List<T> read(String name, Topic topic, Codec<T> codec)
      throws InterruptedException {
    TopicPartition partition = log.partition(topic, name);
    long end = log.end(partition);
    List<T> values = new ArrayList<>();
    try (KafkaConsumer<byte[], byte[]> consumer = log.consumer()) {
      consumer.assign(List.of(partition));
      consumer.seek(partition, 0);
      while (consumer.position(partition) < end) {
        for (ConsumerRecord<byte[], byte[]> record : consumer.poll(Duration.ofMillis(100))) {
          if (Arrays.equals(record.key(), name.getBytes(UTF_8))) {
            values.add(codec.decode(record.value()));
          }
        }
      }
    }
    return values;
  }
}
