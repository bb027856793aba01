package dev.lockstep.events;

import static java.util.Objects.requireNonNull;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ExecutionException;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.NewTopic;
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

  static NewTopic describe(
      String name, int partitions, int replicas, Map<String, String> settings) {
    Map<String, String> all = new HashMap<>(settings);
    all.put("max.message.bytes", Integer.toString(Limits.RECORD_BYTES));
    all.put("min.insync.replicas", Integer.toString(replicas / 2 + 1));
    all.put("unclean.leader.election.enable", "false");
    return new NewTopic(name, partitions, (short) replicas).configs(all);
  }

  /** Describes {@code outcomes}, without creating it. */
  static TopicDescription existing(KafkaSettings settings, Admin admin)
      throws InterruptedException {
    String outcomes = settings.name(Topic.OUTCOMES);
    try {
      return requireNonNull(
          admin.describeTopics(List.of(outcomes)).allTopicNames().get().get(outcomes));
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
  static TopicDescription await(KafkaSettings settings, Admin admin) throws InterruptedException {
    boolean told = false;
    while (true) {
      try {
        return setUp(settings, admin);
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

  private static TopicDescription setUp(KafkaSettings settings, Admin admin)
      throws ExecutionException, InterruptedException {
    Set<String> present = admin.listTopics().names().get();
    int replicas =
        settings.replication() > 0
            ? settings.replication()
            : Math.max(1, Math.min(3, admin.describeCluster().nodes().get().size()));
    admin
        .createTopics(
            Stream.of(Topic.values())
                .filter(topic -> !present.contains(settings.name(topic)))
                .map(
                    topic ->
                        describe(
                            settings.name(topic),
                            settings.partitions(),
                            replicas,
                            topic.settings()))
                .toList())
        .all()
        .get();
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
    for (Topic topic : Topic.values()) {
      String name = settings.name(topic);
      check(
          name,
          topic,
          requireNonNull(configs.get(resource(name))),
          requireNonNull(topics.get(name)).partitions().get(0).replicas().size());
    }
    return requireNonNull(topics.get(settings.name(Topic.OUTCOMES)));
  }

  private static void check(String name, Topic topic, Config config, int replicas) {
    Map<String, String> wanted = new TreeMap<>();
    if (config.get("cleanup.policy").value().contains("compact")) {
      wanted.put("cleanup.policy", "delete");
    }
    if (Long.parseLong(config.get("max.message.bytes").value()) < Limits.RECORD_BYTES) {
      wanted.put("max.message.bytes", "" + Limits.RECORD_BYTES);
    }
    if (topic.isKeptForEver()) {
      Stream.of("retention.ms", "retention.bytes")
          .filter(limit -> Long.parseLong(config.get(limit).value()) >= 0)
          .forEach(limit -> wanted.put(limit, "-1"));
      if (replicas > 1 && config.get("unclean.leader.election.enable").value().equals("true")) {
        wanted.put("unclean.leader.election.enable", "false");
      }
      if (replicas > 2 && config.get("min.insync.replicas").value().equals("1")) {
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
                              + config.get(setting.getKey()).value()
                              + " to "
                              + setting.getValue())
                  .collect(Collectors.joining(", ")));
    }
  }

  private static ConfigResource resource(String topic) {
    return new ConfigResource(ConfigResource.Type.TOPIC, topic);
  }
}
