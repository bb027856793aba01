package dev.lockstep.events;

import static java.util.Objects.requireNonNull;

import dev.lockstep.input.Limits;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ExecutionException;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.errors.AuthorizationException;
import org.apache.kafka.common.errors.InvalidConfigurationException;
import org.apache.kafka.common.errors.InvalidReplicationFactorException;
import org.apache.kafka.common.errors.InvalidRequestException;
import org.apache.kafka.common.errors.PolicyViolationException;

/**
 * Creates a topic with the largest records and the safest settings that the broker allows. Hosted
 * ones cap the first, and fix some of the others.
 */
final class TopicMaker {
  private static final List<Integer> SIZES =
      List.of(
          Limits.RECORD_BYTES,
          16 << 20,
          8 << 20,
          4 << 20,
          2 << 20,
          1 << 20,
          Limits.LEAST_RECORD_BYTES);

  /** What is left out here is checked afterwards, where history depends on it. */
  private static final List<Set<String>> DISPENSABLE =
      List.of(
          Set.of(),
          Set.of("unclean.leader.election.enable", "flush.messages", "segment.ms"),
          Set.of(
              "unclean.leader.election.enable",
              "flush.messages",
              "segment.ms",
              "min.insync.replicas",
              "retention.bytes"));

  private TopicMaker() {}

  /** The topics are given by name, each with its own settings. */
  static void create(
      Admin admin, Map<String, Map<String, String>> topics, int partitions, int replicas)
      throws ExecutionException, InterruptedException {
    Map<String, Map<String, String>> lacking = new TreeMap<>(topics);
    ExecutionException refusal = null;
    for (int size : SIZES) {
      for (Set<String> without : DISPENSABLE) {
        List<NewTopic> wanted = new ArrayList<>();
        lacking.forEach(
            (name, own) ->
                wanted.add(
                    new NewTopic(name, partitions, (short) replicas)
                        .configs(settings(own, size, replicas, without))));
        for (Map.Entry<String, KafkaFuture<Void>> answer :
            admin.createTopics(wanted).values().entrySet()) {
          try {
            answer.getValue().get();
            lacking.remove(answer.getKey());
          } catch (ExecutionException e) {
            if (!(e.getCause() instanceof PolicyViolationException
                    || e.getCause() instanceof InvalidConfigurationException
                    || e.getCause() instanceof InvalidRequestException)
                || e.getCause() instanceof AuthorizationException
                || e.getCause() instanceof InvalidReplicationFactorException) {
              throw e;
            }
            refusal = e;
          }
        }
        if (lacking.isEmpty()) {
          return;
        }
      }
    }
    throw requireNonNull(refusal);
  }

  private static Map<String, String> settings(
      Map<String, String> own, int size, int replicas, Set<String> without) {
    Map<String, String> all = new HashMap<>(own);
    all.put("max.message.bytes", Integer.toString(size));
    all.put("min.insync.replicas", Integer.toString(replicas / 2 + 1));
    all.put("unclean.leader.election.enable", "false");
    all.keySet().removeAll(without);
    return all;
  }
}
