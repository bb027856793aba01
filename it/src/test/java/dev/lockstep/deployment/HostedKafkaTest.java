package dev.lockstep.deployment;

import static org.assertj.core.api.Assertions.assertThat;

import dev.lockstep.embedded.EmbeddedKafka;
import dev.lockstep.embedded.Ports;
import dev.lockstep.events.EventLog;
import dev.lockstep.events.KafkaSettings;
import dev.lockstep.events.Topic;
import dev.lockstep.harness.Certificates;
import dev.lockstep.harness.Cli;
import dev.lockstep.harness.Cluster;
import dev.lockstep.harness.Database;
import dev.lockstep.harness.Launched;
import dev.lockstep.harness.Remote;
import dev.lockstep.harness.Unchecked;
import dev.lockstep.log.Codec;
import dev.lockstep.schemas.Intent;
import dev.lockstep.setup.Services;
import dev.lockstep.submission.SubmitOptions;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.common.acl.AccessControlEntry;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;
import org.apache.kafka.server.policy.CreateTopicPolicy;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("deployment")
class HostedKafkaTest {
  /** As a hosted broker does, it caps the size of records and fixes some settings. */
  public static final class Policy implements CreateTopicPolicy {
    @Override
    public void validate(RequestMetadata topic) {
      if (!topic.topic().startsWith("__")
          && (Integer.parseInt(topic.configs().getOrDefault("max.message.bytes", "0")) > 2_097_164
              || topic.configs().containsKey("unclean.leader.election.enable")
              || topic.configs().containsKey("flush.messages"))) {
        throw new PolicyViolationException("not on this plan");
      }
    }

    @Override
    public void configure(Map<String, ?> configs) {}

    @Override
    public void close() {}
  }

  private static final String LOGIN =
      "org.apache.kafka.common.security.plain.PlainLoginModule required";

  @AutoClose private final Services services = new Services();

  private final Database node = Database.create(Cluster.server(0));

  @Test
  void theLimitOfAScriptFollowsTheBrokersAndNothingPastItStopsTheFleet() throws Exception {
    String kafka =
        services
            .add(
                new EmbeddedKafka(
                    Ports.loopback(Ports.free()),
                    Cluster.folder(),
                    Map.of("create.topic.policy.class.name", Policy.class.getName())))
            .address();
    Remote fleet =
        new Remote(
            services
                .add(Launched.server(kafka, "127.0.0.1:0", Cluster.folder(), "a=" + node.url()))
                .awaitOutput("ready at (\\S+),"),
            "default");
    fleet
        .apply("CREATE TABLE t AS SELECT length('" + "x".repeat(1_700_000) + "')")
        .assertCommitted();
    fleet
        .apply("SELECT '" + "x".repeat(1_750_000) + "'")
        .assertStopped(2, "larger than the 1664 KiB for which Kafka's records of 2 MiB have room");

    // Another producer's intent fits a record, and its plan would not.
    EventLog log = services.add(EventLog.attach(KafkaSettings.at(kafka)));
    log.append(
            Topic.INTENTS,
            "default",
            Codec.INTENT.encode(
                new Intent(
                    "",
                    SubmitOptions.submit(
                        "direct", "SELECT;".repeat(150_000), SubmitOptions.defaults().build()),
                    "",
                    "")))
        .get();
    fleet.apply("INSERT INTO t VALUES (2)").assertCommitted();
    assertThat(node.query("TABLE t")).containsExactly("1700000", "2");
    fleet.run("status", "direct").assertStopped(2, "no saga direct");
    Cli.run(
            Stream.concat(
                    Stream.of(
                        "server",
                        "--kafka",
                        kafka,
                        "--fleet",
                        "large",
                        "--listen",
                        "127.0.0.1:0",
                        "--data",
                        Cluster.folder().toString()),
                    IntStream.range(0, 257).mapToObj(n -> "--node=n" + n))
                .toArray(String[]::new))
        .assertStopped(2, "room for a fleet of 256 nodes");
  }

  @Test
  void theDocumentedAclsSufficeOverTls() throws Exception {
    Path certificate = Cluster.folder();
    Path key = Cluster.folder();
    Certificates.selfSigned(certificate, key);
    Path keys =
        Files.writeString(Cluster.folder(), Files.readString(key) + Files.readString(certificate));
    String kafka = "127.0.0.1:" + Ports.free();
    String inside = "127.0.0.1:" + Ports.free();
    String controller = "127.0.0.1:" + Ports.free();
    Map<String, String> settings =
        new HashMap<>(
            Map.of(
                "listeners",
                "SASL_SSL://" + kafka + ",PLAINTEXT://" + inside + ",CONTROLLER://" + controller,
                "advertised.listeners",
                "SASL_SSL://" + kafka + ",PLAINTEXT://" + inside,
                "controller.quorum.voters",
                "1@" + controller,
                "authorizer.class.name",
                "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
                "super.users",
                "User:ANONYMOUS",
                "sasl.enabled.mechanisms",
                "PLAIN",
                "listener.name.sasl_ssl.plain.sasl.jaas.config",
                LOGIN
                    + " user_server=\"server\" user_worker=\"worker\" user_keeper=\"keeper\" user_stranger=\"stranger\";"));
    settings.putAll(
        Map.of(
            "listener.security.protocol.map",
            "SASL_SSL:SASL_SSL,PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT",
            "listener.name.sasl_ssl.ssl.keystore.type",
            "PEM",
            "listener.name.sasl_ssl.ssl.keystore.location",
            keys.toString()));
    services.add(
        new EmbeddedKafka(
            Ports.loopback(Integer.parseInt(kafka.split(":", 2)[1])), Cluster.folder(), settings));
    try (Admin admin = Admin.create(Map.of("bootstrap.servers", inside))) {
      List<AclBinding> acls = new ArrayList<>();
      for (String who : List.of("server", "keeper")) {
        acls.addAll(
            allow(who, ResourceType.TOPIC, "", "CREATE DESCRIBE DESCRIBE_CONFIGS READ WRITE"));
        acls.addAll(allow(who, ResourceType.GROUP, "saga", "READ DESCRIBE"));
        acls.addAll(allow(who, ResourceType.TRANSACTIONAL_ID, "saga", "WRITE DESCRIBE"));
      }
      acls.addAll(allow("keeper", ResourceType.TOPIC, "", "DELETE ALTER_CONFIGS"));
      acls.addAll(allow("worker", ResourceType.TOPIC, "", "DESCRIBE DESCRIBE_CONFIGS"));
      Stream.of("commands", "changes", "outcomes")
          .forEach(topic -> acls.addAll(allow("worker", ResourceType.TOPIC, topic, "READ")));
      Stream.of("outcomes", "heartbeats", "replies")
          .forEach(topic -> acls.addAll(allow("worker", ResourceType.TOPIC, topic, "WRITE")));
      admin.createAcls(acls).all().get();
    }
    Function<String, String[]> as =
        who ->
            new String[] {
              "--kafka",
              kafka,
              "--kafka-config",
              Unchecked.get(
                      () ->
                          Files.writeString(
                              Cluster.folder(),
                              "security.protocol=SASL_SSL\nsasl.mechanism=PLAIN\nssl.truststore.type=PEM\nssl.truststore.location="
                                  + certificate
                                  + "\nsasl.jaas.config="
                                  + LOGIN
                                  + " username=\""
                                  + who
                                  + "\" password=\""
                                  + who
                                  + "\";"))
                  .toString()
            };

    Launched server =
        services.add(
            new Launched(
                Cli.join(
                    new String[] {
                      "server",
                      "--listen",
                      "127.0.0.1:0",
                      "--data",
                      Cluster.folder().toString(),
                      "--node",
                      "a",
                      "--webhook",
                      "http://127.0.0.1:" + Ports.free()
                    },
                    as.apply("server"))));
    Remote fleet = new Remote(server.awaitOutput("ready at (\\S+),"), "default");
    Database late = Database.create(Cluster.server(2));
    Launched worker =
        services.add(
            new Launched(
                Cli.join(
                    new String[] {
                      "worker", "--node", "a=" + node.url(), "--node", "b=" + late.url()
                    },
                    as.apply("worker"))));
    Cli.run(Cli.join(new String[] {"worker", "--node", "a=" + node.url()}, as.apply("stranger")))
        .assertStopped(2, "Authorization failed");
    fleet.apply("CREATE TABLE t AS SELECT 1").assertCommitted();
    fleet.alter("add", "b", "--wait");
    assertThat(late.query("TABLE t")).containsExactly("1");
    String backup = Cluster.folder().toString();
    assertThat(
            List.of(
                fleet.run("drift").exit(),
                fleet.run("replay", "--all").exit(),
                fleet.run("backup", backup).exit()))
        .containsOnly(0);
    worker.stop();
    server.stop();
    for (String[] command :
        List.of(
            new String[] {"rebuild"},
            new String[] {"restore", backup, "--topic-prefix", "lockstep.saga2."})) {
      Cli result = Cli.run(Cli.join(command, as.apply("keeper")));
      assertThat(result.exit()).as(result.toString()).isZero();
    }
  }

  private static List<AclBinding> allow(
      String who, ResourceType type, String name, String operations) {
    return Stream.of(operations.split(" ", -1))
        .map(
            operation ->
                new AclBinding(
                    new ResourcePattern(type, "lockstep." + name, PatternType.PREFIXED),
                    new AccessControlEntry(
                        "User:" + who,
                        "*",
                        AclOperation.valueOf(operation),
                        AclPermissionType.ALLOW)))
        .toList();
  }
}
