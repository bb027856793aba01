package dev.lockstep.worker;

import dev.lockstep.events.Codec;
import dev.lockstep.events.EventLog;
import dev.lockstep.events.Follower;
import dev.lockstep.events.Limits;
import dev.lockstep.events.Threads;
import dev.lockstep.events.Topic;
import dev.lockstep.postgres.Identity;
import dev.lockstep.postgres.NodeUrl;
import dev.lockstep.schemas.Heartbeat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.apache.kafka.clients.consumer.ConsumerRecord;

/** Serves some nodes of one fleet. It keeps no state of its own. */
public final class Worker implements AutoCloseable {
  private final EventLog log;
  private final String fleet;
  private final Map<String, NodeWorker> nodes = new LinkedHashMap<>();
  private final ExecutorService tasks =
      Executors.newCachedThreadPool(body -> Threads.daemon("task", body));
  private final ScheduledExecutorService heart =
      Executors.newSingleThreadScheduledExecutor(body -> Threads.daemon("heartbeat", body));
  private final Follower commands;

  public Worker(
      EventLog log, String fleet, Map<String, NodeUrl> urls, Consumer<Throwable> onFailure)
      throws InterruptedException {
    this.log = log;
    this.fleet = fleet;
    Outcomes outcomes = new Outcomes(log, fleet);
    urls.forEach(
        (name, url) ->
            nodes.put(
                name,
                new NodeWorker(new Identity(log.fleetId(fleet), name), url, outcomes, tasks)));
    // The end of commands is found before any node announces itself, so no answer can be missed.
    commands =
        Follower.ofNew(
            "commands",
            log,
            List.of(log.partition(Topic.COMMANDS, fleet)),
            Follower.Gaps.FAIL,
            (records, positions) -> records.forEach(this::deliver),
            onFailure);
    nodes.values().forEach(NodeWorker::start);
    var unused = heart.scheduleWithFixedDelay(this::beat, 200, 1000, TimeUnit.MILLISECONDS);
  }

  private void deliver(ConsumerRecord<byte[], byte[]> record) {
    if (!log.fleetOf(record.key(), record.partition()).orElse("").equals(fleet)) {
      return;
    }
    Codec.COMMAND
        .read(record.value(), Limits.RECORD_BYTES)
        .ifPresent(
            command -> {
              for (String name : command.getNodes()) {
                NodeWorker node = nodes.get(name);
                if (node != null) {
                  node.deliver(command);
                }
              }
            });
  }

  private void beat() {
    var unused =
        log.append(
            Topic.HEARTBEATS,
            fleet,
            Codec.HEARTBEAT.encode(
                new Heartbeat(nodes.values().stream().map(NodeWorker::pulse).toList())));
  }

  /** Settles every vote through the log first, so that no lock is left behind. */
  @Override
  public void close() {
    nodes.values().forEach(NodeWorker::stop);
    nodes.values().forEach(NodeWorker::awaitStop);
    commands.close();
    heart.shutdownNow();
    tasks.shutdownNow();
  }
}
