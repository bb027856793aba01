package dev.lockstep.events;

import static java.util.Objects.requireNonNull;

import dev.lockstep.input.Limits;
import dev.lockstep.input.Problem;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ExecutionException;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.common.config.ConfigResource;
import org.apache.kafka.common.errors.RetriableException;
import org.apache.kafka.common.errors.TopicExistsException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Creates Lockstep's topics, and refuses existing ones that would lose history. */
final class Topics {
  private static final Logger LOG = LoggerFactory.getLogger(Topics.class);

  private Topics() {}

  /** {@code recordBytes} is what all the topics take. */
  record Found(TopicDescription outcomes, int recordBytes) {}

  /** A topic that exists for as long as a restore has not finished. */
  static String restoring(KafkaSettings settings) {
    return settings.prefix() + "restoring";
  }

  /** Describes {@code outcomes}, without creating it. */
  static Found existing(KafkaSettings settings, Admin admin) throws InterruptedException {
    String outcomes = settings.name(Topic.OUTCOMES);
    try {
      TopicDescription found =
          requireNonNull(
              admin.describeTopics(List.of(outcomes)).allTopicNames().get().get(outcomes));
      requireWhole(settings, admin.listTopics().names().get());
      return new Found(found, Limits.RECORD_BYTES);
    } catch (ExecutionException e) {
      throw e.getCause() instanceof UnknownTopicOrPartitionException
          ? new Problem("Kafka at " + settings.bootstrap() + " has no topic " + outcomes, e)
          : new EventLog.Unavailable(settings.bootstrap(), e);
    }
  }

  /**
   * Describes {@code outcomes}, once all topics are there. It waits for Kafka however long that
   * takes.
   */
  static Found await(KafkaSettings settings, Admin admin, boolean restores)
      throws InterruptedException {
    boolean told = false;
    while (true) {
      try {
        return setUp(settings, admin, restores);
      } catch (ExecutionException e) {
        Throwable cause = e.getCause();
        boolean appearing =
            cause instanceof TopicExistsException
                || cause instanceof UnknownTopicOrPartitionException;
        boolean tooFewBrokers =
            cause instanceof org.apache.kafka.common.errors.InvalidReplicationFactorException;
        if (!appearing && !tooFewBrokers && !(cause instanceof RetriableException)) {
          throw new Problem(
              "cannot set up the topics at " + settings.bootstrap() + ": " + Problem.rootMessage(e),
              e);
        }
        if (!appearing && !told) {
          LOG.warn(
              "waiting for Kafka at {}, which {}",
              settings.bootstrap(),
              tooFewBrokers ? "has fewer brokers than --replication" : "does not answer");
          told = true;
        }
        Thread.sleep(50);
      }
    }
  }

  private static void requireWhole(KafkaSettings settings, Set<String> present) {
    if (present.contains(restoring(settings))) {
      throw new Problem(
          "a restore into this log is under way, or has not finished; wait for it, or run lockstep restore again");
    }
  }

  private static Found setUp(KafkaSettings settings, Admin admin, boolean restores)
      throws ExecutionException, InterruptedException {
    Set<String> present = admin.listTopics().names().get();
    if (!restores) {
      requireWhole(settings, present);
    }
    int replicas =
        settings.replication() > 0
            ? settings.replication()
            : Math.max(1, Math.min(3, admin.describeCluster().nodes().get().size()));
    TopicMaker.create(
        admin,
        Stream.of(Topic.values())
            .filter(topic -> !present.contains(settings.name(topic)))
            .collect(Collectors.toMap(settings::name, Topic::settings)),
        settings.partitions(),
        replicas);
    Map<String, TopicDescription> topics =
        admin
            .describeTopics(Stream.of(Topic.values()).map(settings::name).toList())
            .allTopicNames()
            .get();
    Map<String, Integer> counts = new TreeMap<>();
    topics.forEach((name, topic) -> counts.put(name, topic.partitions().size()));
    if (Set.copyOf(counts.values()).size() > 1) {
      throw new Problem(
          "Lockstep's topics must have the same number of partitions, but have " + counts);
    }
    Map<ConfigResource, Config> configs =
        admin.describeConfigs(topics.keySet().stream().map(Topics::resource).toList()).all().get();
    int recordBytes = Limits.RECORD_BYTES;
    for (Topic topic : Topic.values()) {
      String name = settings.name(topic);
      recordBytes =
          Math.min(
              recordBytes,
              check(
                  name,
                  topic,
                  requireNonNull(configs.get(resource(name))),
                  requireNonNull(topics.get(name)).partitions().get(0).replicas().size()));
    }
    return new Found(requireNonNull(topics.get(settings.name(Topic.OUTCOMES))), recordBytes);
  }

  /**
   * Returns the size of the records that it takes. Redpanda has no setting for the replicas in sync
   * or for unclean elections, because it always needs a majority.
   */
  static int check(String name, Topic topic, Config config, int replicas) {
    Map<String, String> wanted = new TreeMap<>();
    if (value(config, "cleanup.policy", "").contains("compact")) {
      wanted.put("cleanup.policy", "delete");
    }
    if (recordBytes(config) < Limits.LEAST_RECORD_BYTES) {
      wanted.put("max.message.bytes", "" + Limits.RECORD_BYTES);
    }
    if (topic.isKeptForEver()) {
      if (value(config, "retention.ms", "").isEmpty()) {
        throw new Problem(
            "the broker does not tell how long it keeps topic "
                + name
                + ", so it could lose history");
      }
      Stream.of("retention.ms", "retention.bytes")
          .filter(limit -> Long.parseLong(value(config, limit, "-1")) >= 0)
          .forEach(limit -> wanted.put(limit, "-1"));
      if (replicas > 1 && value(config, "unclean.leader.election.enable", "").equals("true")) {
        wanted.put("unclean.leader.election.enable", "false");
      }
      if (replicas > 2 && value(config, "min.insync.replicas", "").equals("1")) {
        wanted.put("min.insync.replicas", "2");
      }
    }
    if (!wanted.isEmpty()) {
      throw new Problem(
          "topic "
              + name
              + " could lose history; change "
              + wanted.entrySet().stream()
                  .map(
                      setting ->
                          setting.getKey()
                              + "="
                              + value(config, setting.getKey(), "")
                              + " to "
                              + setting.getValue())
                  .collect(Collectors.joining(", ")));
    }
    return recordBytes(config);
  }

  static int recordBytes(Config config) {
    return (int)
        Math.min(
            Limits.RECORD_BYTES,
            Long.parseLong(value(config, "max.message.bytes", "" + Limits.LEAST_RECORD_BYTES)));
  }

  private static String value(Config config, String name, String absent) {
    return Optional.ofNullable(config.get(name)).map(ConfigEntry::value).orElse(absent);
  }

  private static ConfigResource resource(String topic) {
    return new ConfigResource(ConfigResource.Type.TOPIC, topic);
  }
}
