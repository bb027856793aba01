package dev.lockstep.replay;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.embedded.EmbeddedKafka;
import dev.lockstep.embedded.Ports;
import dev.lockstep.events.EventLog;
import dev.lockstep.events.KafkaSettings;
import dev.lockstep.events.Topic;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Launched;
import dev.lockstep.harness.Remote;
import dev.lockstep.log.Codec;
import dev.lockstep.setup.Services;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.utils.Utils;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("long")
class RebuildTest {
  @Test
  void theJournalAloneGivesTheSameAnswersAndNoCommandRunsTwice() throws Exception {
    try (Services services = new Services()) {
      String kafka =
          services.add(new EmbeddedKafka(Ports.loopback(Ports.free()), Cluster.folder())).address();
      Database node = Database.create(Cluster.server(0));
      Path data = Cluster.folder();
      String listen = "127.0.0.1:" + Ports.free();
      Remote fleet = new Remote("http://" + listen, "default");
      Launched server = services.add(Launched.server(kafka, listen, data, "a=" + node.url()));
      server.awaitOutput("ready at");
      fleet.run(
          "migrate",
          Files.writeString(
                  Files.createDirectories(Cluster.folder()).resolve("V1__t.sql"),
                  "CREATE TABLE t AS SELECT 1 AS a")
              .getParent()
              .toString());
      fleet.apply("SELECT 1 / 0").assertAborted();
      fleet.submit(
          "CREATE INDEX CONCURRENTLY i ON t (a); INSERT INTO t VALUES (2)",
          "--id",
          "held",
          "--hold");
      fleet.submit("INSERT INTO t VALUES (3)", "--id", "queued");
      fleet.awaitStatus("held", "/state", "held");
      String before = fleet.run("list").out();
      server.signal("TERM");
      server.awaitExit();

      EventLog log = services.add(EventLog.attach(KafkaSettings.at(kafka)));
      log.admin().deleteTopics(List.of("lockstep.saga-fleets-changelog")).all().get();
      Utils.delete(data.toFile());
      server.start();
      server.awaitExit().assertStopped(2, "lockstep rebuild");
      assertThat(Cli.run("rebuild", "--kafka", kafka).out()).startsWith("Rebuilt");
      server.start();
      server.awaitOutput("ready at");
      assertThat(fleet.run("list").out()).isEqualTo(before);
      fleet.run("approve", "held");
      fleet.await("queued").assertCommitted();
      assertThat(node.query("TABLE t")).containsExactly("1", "2", "3");
      assertThat(fleet.run("replay", "--all").exit()).isZero();
      List<String> work = new ArrayList<>();
      TopicPartition commands = log.partition(Topic.COMMANDS, "default");
      log.read(
          commands,
          0,
          log.end(commands),
          record ->
              Optional.of(Codec.COMMAND.decode(record.value()))
                  .filter(command -> command.getWork() != null)
                  .ifPresent(command -> work.add(command.getOrder().toString())));
      assertThat(work).hasSize(5).doesNotHaveDuplicates();
    }
  }
}
