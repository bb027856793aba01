package dev.lockstep.probe;

import static java.util.Objects.requireNonNull;

import dev.lockstep.events.Codec;
import dev.lockstep.events.EventLog;
import dev.lockstep.events.Follower;
import dev.lockstep.events.Limits;
import dev.lockstep.events.NewerRecord;
import dev.lockstep.events.Topic;
import dev.lockstep.schemas.Command;
import dev.lockstep.schemas.NodeState;
import dev.lockstep.schemas.Probe;
import dev.lockstep.schemas.Question;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Sends a probe on {@code commands}, and gathers the answers from {@code replies}. */
public final class Probes {
  private final EventLog log;

  public Probes(EventLog log) {
    this.log = log;
  }

  /** The answers by node. Whoever has not answered when the time is up is absent. */
  Map<String, Object> ask(
      String fleet,
      List<NodeState> asked,
      Question question,
      List<String> arguments,
      List<String> roles,
      Duration patience)
      throws InterruptedException {
    String token = UUID.randomUUID().toString();
    List<String> nodes = asked.stream().map(NodeState::getName).toList();
    // For a node that is down, any worker may say why.
    List<String> workers =
        asked.stream()
            .map(node -> node.getUp() ? requireNonNull(node.getAnnounced()).getWorker() : "")
            .toList();
    Map<String, Object> answers = new ConcurrentHashMap<>();
    CompletableFuture<Void> done = new CompletableFuture<>();
    if (nodes.isEmpty()) {
      return answers;
    }
    Follower follower =
        Follower.ofNew(
            "probe",
            log,
            List.of(log.partition(Topic.REPLIES, fleet)),
            Follower.Gaps.SKIP,
            (records, positions) -> {
              records.forEach(
                  record ->
                      Codec.REPLY
                          .read(record.value(), Limits.RECORD_BYTES)
                          .filter(reply -> reply.getToken().equals(token))
                          .ifPresent(
                              reply -> answers.putIfAbsent(reply.getNode(), reply.getAnswer())));
              if (answers.keySet().containsAll(nodes)) {
                done.complete(null);
              }
            },
            done::completeExceptionally);
    try (follower) {
      log.await(
          log.append(
              Topic.COMMANDS,
              fleet,
              Codec.COMMAND.encode(
                  new Command(
                      nodes,
                      List.of(),
                      new Probe(token, question, arguments, roles, workers),
                      null,
                      List.of()))));
      done.get(patience.toMillis(), TimeUnit.MILLISECONDS);
    } catch (TimeoutException late) {
      // The caller names those that are missing.
    } catch (ExecutionException e) {
      throw e.getCause() instanceof NewerRecord newer
          ? newer
          : new EventLog.Unavailable(log.settings().bootstrap(), e);
    }
    return answers;
  }
}
