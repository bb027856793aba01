package dev.lockstep.stream;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.lockstep.events.Codec;
import dev.lockstep.events.EventLog;
import dev.lockstep.events.Follower;
import dev.lockstep.events.Limits;
import dev.lockstep.events.Topic;
import dev.lockstep.schemas.CameBack;
import dev.lockstep.schemas.Heartbeat;
import dev.lockstep.schemas.IndexBuild;
import dev.lockstep.schemas.NodeState;
import dev.lockstep.schemas.Pulse;
import dev.lockstep.schemas.WentDown;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.jspecify.annotations.Nullable;

/**
 * Listens to heartbeats and says which nodes have fallen silent. It also hears its own, so that an
 * outage of Kafka is not mistaken for the death of every worker.
 */
final class Liveness implements AutoCloseable {
  private static final long SILENCE = Duration.ofSeconds(5).toNanos();
  private static final long DEAFNESS = Duration.ofMillis(2500).toNanos();
  private static final long INTERVAL = Duration.ofSeconds(1).toNanos();

  private static final class Heard {
    long servingAt = System.nanoTime();
    long changedAt = servingAt;
    long announcedAt = -1;
    boolean up;
    @Nullable String problem;
    long problemAt;
  }

  private final EventLog log;
  private final Map<String, Heard> nodes = new HashMap<>();
  private final Map<String, IndexBuild> builds = new HashMap<>();
  private final Follower follower;
  private long listeningSince = System.nanoTime();
  private long heardAt = listeningSince;
  private long spokeAt = listeningSince;

  Liveness(EventLog log, Consumer<Throwable> onFailure) throws InterruptedException {
    this.log = log;
    follower =
        Follower.ofNew(
            "liveness",
            log,
            log.allPartitions(Topic.HEARTBEATS),
            Follower.Gaps.SKIP,
            (records, positions) -> hear(records),
            onFailure);
  }

  /** The record to append if the node has gone silent, is back, or is down for a new reason. */
  synchronized Optional<Object> check(String fleet, NodeState node) {
    long now = System.nanoTime();
    Heard heard = nodes.computeIfAbsent(fleet + "/" + node.getName(), key -> new Heard());
    if (heard.announcedAt != node.getAnnouncedAt() || heard.up != node.getUp()) {
      heard.announcedAt = node.getAnnouncedAt();
      heard.up = node.getUp();
      heard.servingAt = now;
      heard.changedAt = now;
    }
    if (!node.getUp() && heard.servingAt - heard.changedAt > INTERVAL) {
      // It may be busy for hours before it can answer the roll call.
      return Optional.of(new CameBack(node.getAnnouncedAt()));
    }
    String problem = now - heard.problemAt < DEAFNESS ? heard.problem : null;
    if (!node.getUp()) {
      boolean news =
          problem != null
              && !problem.equals(node.getReason())
              && heard.problemAt - heard.servingAt > 0;
      return news ? Optional.of(new WentDown(-1L, requireNonNull(problem))) : Optional.empty();
    }
    boolean silent =
        now - heard.servingAt > SILENCE
            && now - listeningSince > SILENCE
            && now - heardAt < DEAFNESS;
    return silent
        ? Optional.of(
            new WentDown(
                node.getAnnouncedAt(), requireNonNullElse(problem, "its worker is silent")))
        : Optional.empty();
  }

  synchronized Optional<IndexBuild> build(String fleet, String node) {
    return Optional.ofNullable(builds.get(fleet + "/" + node));
  }

  private void hear(ConsumerRecords<byte[], byte[]> records) {
    records.forEach(this::hear);
    if (System.nanoTime() - spokeAt > INTERVAL) {
      spokeAt = System.nanoTime();
      var unused =
          log.append(Topic.HEARTBEATS, "default", Codec.HEARTBEAT.encode(new Heartbeat(List.of())));
    }
  }

  private synchronized void hear(ConsumerRecord<byte[], byte[]> record) {
    long now = System.nanoTime();
    listeningSince = now - heardAt > DEAFNESS ? now : listeningSince;
    heardAt = now;
    String fleet = log.fleetOf(record.key(), record.partition()).orElse("");
    for (Pulse pulse :
        Codec.HEARTBEAT
            .read(record.value(), Limits.SMALL_RECORD_BYTES)
            .map(Heartbeat::getNodes)
            .orElse(List.of())) {
      Heard heard = nodes.get(fleet + "/" + pulse.getNode());
      if (pulse.getAnnouncedAt() >= 0) {
        builds.compute(fleet + "/" + pulse.getNode(), (key, old) -> pulse.getBuild());
      }
      if (heard != null
          && pulse.getAnnouncedAt() >= 0
          && pulse.getAnnouncedAt() == heard.announcedAt) {
        heard.servingAt = now;
      } else if (heard != null
          && pulse.getProblem() != null
          && (now - heard.problemAt > DEAFNESS || pulse.getProblem().equals(heard.problem))) {
        // Two workers may give two reasons; the first keeps its place for as long as it repeats it.
        heard.problem = pulse.getProblem();
        heard.problemAt = now;
      }
    }
  }

  @Override
  public void close() {
    follower.close();
  }
}
