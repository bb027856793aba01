package dev.lockstep.embedded;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.input.Problem;
import dev.lockstep.input.Secrets;
import java.io.OutputStream;
import java.io.PrintStream;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import kafka.server.KafkaConfig;
import kafka.server.KafkaRaftServer;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.utils.Exit;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.metadata.storage.Formatter;
import org.apache.kafka.server.common.MetadataVersion;
import org.slf4j.LoggerFactory;

/** A single KRaft broker with its log on disk. */
public final class EmbeddedKafka implements AutoCloseable {
  private final KafkaRaftServer server;
  private final String address;

  public EmbeddedKafka(InetSocketAddress listen, Path folder) throws Exception {
    this(listen, folder, Map.of());
  }

  /**
   * {@code overrides} are broker settings. Brokers of one cluster also share a {@code cluster.id}
   * there.
   */
  public EmbeddedKafka(InetSocketAddress listen, Path folder, Map<String, String> overrides)
      throws Exception {
    address = listen.getHostString() + ":" + listen.getPort();
    Optional<String> taken = Ports.problem(listen);
    if (taken.isPresent()) {
      throw new Problem(
          "cannot listen on "
              + address
              + ": "
              + taken.get()
              + "; choose another address with --listen");
    }
    String log = Files.createDirectories(folder).toAbsolutePath().toString();
    if (log.contains(",")) {
      throw new Problem("Kafka cannot keep its log under a path with a comma: " + log);
    }
    Properties settings = settings(log);
    settings.putAll(overrides);
    KafkaConfig config;
    try {
      config = KafkaConfig.fromProps(settings, false);
    } catch (KafkaException | IllegalArgumentException e) {
      throw new Problem(
          "the broker's settings are not valid: " + Secrets.mask(Problem.rootMessage(e)), e);
    }
    if (!Files.exists(folder.resolve("meta.properties"))) {
      new Formatter()
          .setPrintStream(new PrintStream(OutputStream.nullOutputStream(), false, UTF_8))
          .setNodeId(config.nodeId())
          .setClusterId(overrides.getOrDefault("cluster.id", Uuid.randomUuid().toString()))
          .setDirectories(List.of(log))
          .setMetadataLogDirectory(log)
          .setControllerListenerName("CONTROLLER")
          .setReleaseVersion(MetadataVersion.LATEST_PRODUCTION)
          .run();
    }
    // The broker ends the whole process when it cannot write, and its own log is off.
    Exit.Procedure stopping =
        (status, message) -> {
          LoggerFactory.getLogger(EmbeddedKafka.class)
              .error(
                  "stopping, because {}",
                  FullDisk.at(folder)
                      .orElse(
                          "the embedded broker has failed, as when it cannot write to "
                              + log
                              + "; LOCKSTEP_LIBRARY_LOG=warn shows why"));
          Runtime.getRuntime().halt(status);
        };
    Exit.setHaltProcedure(stopping);
    Exit.setExitProcedure(stopping);
    server = new KafkaRaftServer(config, Time.SYSTEM);
    server.startup();
  }

  private Properties settings(String log) {
    String controller = "127.0.0.1:" + Ports.free();
    Properties settings = new Properties();
    settings.put("process.roles", "broker,controller");
    settings.put("node.id", "1");
    settings.put("log.dirs", log);
    settings.put("listeners", "PLAINTEXT://" + address + ",CONTROLLER://" + controller);
    settings.put("advertised.listeners", "PLAINTEXT://" + address);
    settings.put("controller.listener.names", "CONTROLLER");
    settings.put("controller.quorum.voters", "1@" + controller);
    settings.put("auto.create.topics.enable", "false");
    for (String topic :
        List.of("offsets.topic", "transaction.state.log", "share.coordinator.state.topic")) {
      settings.put(topic + ".replication.factor", "1");
      settings.put(topic + ".num.partitions", "1");
    }
    settings.put("transaction.state.log.min.isr", "1");
    settings.put("share.coordinator.state.topic.min.isr", "1");
    // With no replica to fall back on, a commit decision must be on disk before it is acknowledged.
    settings.put("log.flush.interval.messages", "1");
    // These shorten a restart after a kill, and the stall behind a dead orchestrator's transaction.
    settings.put("broker.session.timeout.ms", "2000");
    settings.put("broker.heartbeat.interval.ms", "500");
    settings.put("transaction.abort.timed.out.transaction.cleanup.interval.ms", "500");
    settings.put("group.initial.rebalance.delay.ms", "0");
    settings.put("group.coordinator.append.linger.ms", "0");
    settings.put("add.partitions.to.txn.retry.backoff.ms", "1");
    // The defaults are sized for a machine of its own.
    settings.put("log.cleaner.dedupe.buffer.size", Integer.toString(8 << 20));
    settings.put("metadata.max.idle.interval.ms", "0");
    settings.put("num.network.threads", "2");
    settings.put("num.io.threads", "4");
    return settings;
  }

  public String address() {
    return address;
  }

  @Override
  public void close() {
    server.shutdown();
    server.awaitShutdown();
  }
}
