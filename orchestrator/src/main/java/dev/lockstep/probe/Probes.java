package dev.lockstep.probe;

import static java.util.Objects.requireNonNull;

import dev.lockstep.log.Codec;
import dev.lockstep.events.EventLog;
import dev.lockstep.events.Follower;
import dev.lockstep.input.Limits;
import dev.lockstep.log.NewerRecord;
import dev.lockstep.events.Topic;
import dev.lockstep.query.JournalView;
import dev.lockstep.schemas.Command;
import dev.lockstep.schemas.Probe;
import dev.lockstep.schemas.Question;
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
import java.util.function.Function;

/** Sends a probe on {@code commands}, and gathers the answers from {@code replies}. */
public final class Probes implements Inquirer {
  private static final long LOOK_AGAIN = 250;

  private final EventLog log;
  private final JournalView view;
  private final String fleet;

  public Probes(EventLog log, JournalView view, String fleet) {
    this.log = log;
    this.view = view;
    this.fleet = fleet;
  }

  @Override
  public <T> T query(Function<FleetView, T> query) {
    return view.query(fleet, query);
  }

  @Override
  public Map<String, Object> ask(List<String> nodes, Inquiry inquiry, Duration patience)
      throws InterruptedException {
    Question question = inquiry.question();
    String token = UUID.randomUUID().toString();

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
      Map<String, String> workers = new HashMap<>();
      for (long end = System.nanoTime() + patience.toNanos(); System.nanoTime() < end; ) {
        // The seat may change hands while an answer is awaited.
        Map<String, String> due =
            view.query(fleet, fleetView -> addressees(fleetView, nodes, question));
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
                  query(fleetView -> Optional.ofNullable(fleetView.tenancy())).orElse(null));
          log.await(
              log.append(
                  Topic.COMMANDS,
                  fleet,
                  Codec.COMMAND.encode(
                      new Command(
                          List.copyOf(due.keySet()), List.of(), probe, null, List.of(), null))));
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
          : new EventLog.Unavailable(log.settings().bootstrap(), e);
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
