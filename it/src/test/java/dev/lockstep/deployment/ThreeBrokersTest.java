package dev.lockstep.deployment;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.embedded.Ports;
import dev.lockstep.events.EventLog;
import dev.lockstep.events.KafkaSettings;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Launched;
import dev.lockstep.harness.Proxy;
import dev.lockstep.harness.Remote;
import dev.lockstep.harness.Unchecked;
import dev.lockstep.harness.Wait;
import dev.lockstep.setup.Services;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.config.ConfigResource;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("deployment")
class ThreeBrokersTest {
  private static final String LOGIN =
      "org.apache.kafka.common.security.plain.PlainLoginModule required username=\"lockstep\" password=\"s3cret-word\"";

  @AutoClose private final Services services = new Services();

  @Test
  void aSagaCommitsOverSaslThoughItsPartitionsLeaderIsKilled() throws Exception {
    List<String> addresses = Stream.generate(() -> "127.0.0.1:" + Ports.free()).limit(6).toList();
    String clusterId = Uuid.randomUuid().toString();
    List<Launched> brokers =
        IntStream.range(0, 3)
            .mapToObj(
                id ->
                    services.add(
                        new Launched(
                            "broker",
                            "--listen",
                            addresses.get(id),
                            "--data",
                            Cluster.folder().toString(),
                            "--config",
                            file(
                                """
        node.id=%1$d
        cluster.id=%2$s
        listeners=SASL_PLAINTEXT://%3$s,CONTROLLER://%4$s
        advertised.listeners=SASL_PLAINTEXT://%3$s
        controller.quorum.voters=0@%5$s,1@%6$s,2@%7$s
        listener.security.protocol.map=SASL_PLAINTEXT:SASL_PLAINTEXT,CONTROLLER:PLAINTEXT
        inter.broker.listener.name=SASL_PLAINTEXT
        sasl.enabled.mechanisms=PLAIN
        sasl.mechanism.inter.broker.protocol=PLAIN
        listener.name.sasl_plaintext.plain.sasl.jaas.config=%8$s user_lockstep="s3cret-word";
        offsets.topic.replication.factor=3
        transaction.state.log.replication.factor=3
        transaction.state.log.min.isr=2
        broker.session.timeout.ms=6000
        """
                                    .formatted(
                                        id,
                                        clusterId,
                                        addresses.get(id),
                                        addresses.get(3 + id),
                                        addresses.get(3),
                                        addresses.get(4),
                                        addresses.get(5),
                                        LOGIN)))))
            .toList();
    brokers.forEach(broker -> broker.awaitOutput("Kafka is ready"));
    String kafka = String.join(",", addresses.subList(0, 3));
    String client =
        "security.protocol=SASL_PLAINTEXT\r\nsasl.mechanism=PLAIN\r\nsasl.jaas.config="
            + LOGIN
            + ";\r\n";
    Cli refused =
        new Launched(
                "worker",
                "--kafka",
                kafka,
                "--kafka-config",
                file(client.replace("s3cret", "wrong")),
                "--node",
                "a=" + Cluster.server(0).url("absent"))
            .awaitExit();
    assertThat(refused.assertStopped(2, "Authentication failed").err())
        .doesNotContain("wrong-word");

    List<Database> nodes =
        List.of(Database.create(Cluster.server(0)), Database.create(Cluster.server(1)));
    Proxy proxy = services.add(new Proxy(nodes.get(1)));
    Launched server =
        services.add(
            new Launched(
                "server",
                "--kafka",
                kafka,
                "--kafka-config",
                file("\uFEFF" + client),
                "--topic-prefix",
                "team.",
                "--partitions",
                "2",
                "--replication",
                "3",
                "--listen",
                "127.0.0.1:0",
                "--data",
                Cluster.folder().toString(),
                "--node",
                "a=" + nodes.get(0).url(),
                "--node",
                "b=" + proxy.url()));
    Remote fleet = new Remote(server.awaitOutput("ready at (\\S+),"), "default");
    EventLog log =
        services.add(
            EventLog.attach(
                new KafkaSettings(
                    kafka,
                    "team.",
                    2,
                    0,
                    Map.of(
                        "security.protocol",
                        "SASL_PLAINTEXT",
                        "sasl.mechanism",
                        "PLAIN",
                        "sasl.jaas.config",
                        LOGIN + ";"),
                    null)));
    ConfigResource journal = new ConfigResource(ConfigResource.Type.TOPIC, "team.journal");
    assertThat(
            log.admin()
                .describeConfigs(List.of(journal))
                .all()
                .get()
                .get(journal)
                .get("min.insync.replicas")
                .value())
        .isEqualTo("2");

    Proxy.Hold hold = proxy.hold("PREPARE TRANSACTION");
    String id = fleet.submit("CREATE TABLE t AS SELECT 1 AS a");
    hold.awaitReached();
    brokers
        .get(
            log.admin()
                .describeTopics(List.of("team.outcomes"))
                .allTopicNames()
                .get()
                .get("team.outcomes")
                .partitions()
                .get(log.partitionOf("default"))
                .leader()
                .id())
        .kill();
    hold.release(Proxy.Fate.PASS);
    Wait.until().until(() -> fleet.await(id), saga -> saga.exit() != 3).assertCommitted();
    fleet.apply("INSERT INTO t VALUES (2)").assertCommitted();
    assertThat(nodes)
        .allSatisfy(
            node ->
                assertThat(List.of(node.query("TABLE t"), node.leaks("none")))
                    .containsExactly(List.of("1", "2"), List.of()));
  }

  private static String file(String text) {
    return Unchecked.get(() -> Files.writeString(Cluster.folder(), text)).toString();
  }
}
