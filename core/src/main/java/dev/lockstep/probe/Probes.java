package dev.lockstep.probe;

import static java.util.Objects.requireNonNull;

import dev.lockstep.input.Problem;
import dev.lockstep.log.Log;
import dev.lockstep.log.NewerRecord;
import dev.lockstep.log.Threads;
import dev.lockstep.schemas.Command;
import dev.lockstep.schemas.Probe;
import dev.lockstep.schemas.Question;
import dev.lockstep.schemas.Reply;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.NodeView;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Sends a probe on {@code commands}, and gathers the answers from {@code replies}. */
public final class Probes {
  private static final long LOOK_AGAIN = 250;

  private Probes() {}

  /** The answers by node. Whoever has not answered when the time is up is absent. */
  public static Map<String, Object> ask(
      Log log, Inquirer fleet, List<String> nodes, Inquirer.Inquiry inquiry, Duration patience) {
    Question question = inquiry.question();
    String token = UUID.randomUUID().toString();

    Map<String, Object> answers = new ConcurrentHashMap<>();
    CompletableFuture<Void> done = new CompletableFuture<>();
    if (nodes.isEmpty()) {
      return answers;
    }
    Log.Following follower =
        log.follow(
            Reply.class,
            log.end(Reply.class),
            stored -> {
              if (stored.record().getToken().equals(token)) {
                answers.putIfAbsent(stored.record().getNode(), stored.record().getAnswer());
              }
              if (answers.keySet().containsAll(nodes)) {
                done.complete(null);
              }
            },
            done::completeExceptionally);
    try (follower) {
      Map<String, String> workers = new HashMap<>();
      for (long end = System.nanoTime() + patience.toNanos(); System.nanoTime() < end; ) {
        // The seat may change hands while an answer is awaited.
        Map<String, String> due = fleet.query(fleetView -> addressees(fleetView, nodes, question));
        due.entrySet()
            .removeIf(
                seat ->
                    answers.containsKey(seat.getKey())
                        || seat.getValue().equals(workers.get(seat.getKey())));
        workers.putAll(due);
        if (!due.isEmpty()) {
          Probe probe =
              inquiry.probe(
                  token,
                  List.copyOf(due.values()),
                  fleet.query(fleetView -> Optional.ofNullable(fleetView.tenancy())).orElse(null));
          log.await(
              log.append(
                  Command.newBuilder()
                      .setNodes(List.copyOf(due.keySet()))
                      .setOrder(probe)
                      .build()));
        }
        try {
          done.get(LOOK_AGAIN, TimeUnit.MILLISECONDS);
          break;
        } catch (TimeoutException notYet) {
          // In the end the caller names those that are missing.
        }
      }
    } catch (ExecutionException e) {
      throw e.getCause() instanceof NewerRecord newer
          ? newer
          : new Log.Unavailable("the replies cannot be read: " + Problem.rootMessage(e), e);
    } catch (InterruptedException e) {
      throw Threads.interrupted(e);
    }
    return answers;
  }

  /** The worker of each node's seat. Why a node is down, any worker may say. */
  private static Map<String, String> addressees(
      FleetView fleetView, List<String> nodes, Question question) {
    Map<String, String> workers = new TreeMap<>();
    for (String name : nodes) {
      NodeView node = requireNonNull(fleetView.node(name));
      if (node.up() || question == Question.CHECKUP) {
        workers.put(name, node.up() ? requireNonNull(node.announced()).getWorker() : "");
      }
    }
    return workers;
  }
}
