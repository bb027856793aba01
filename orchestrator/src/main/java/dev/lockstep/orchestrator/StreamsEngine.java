package dev.lockstep.orchestrator;

import dev.lockstep.engine.Engine;
import dev.lockstep.engine.Liveness;
import dev.lockstep.log.Log;
import dev.lockstep.log.Threads;
import dev.lockstep.probe.Probes;
import dev.lockstep.query.JournalView;
import dev.lockstep.report.FleetIndex;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.Intent;
import dev.lockstep.schemas.Planned;
import dev.lockstep.state.FleetView;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;
import java.util.function.Predicate;

/**
 * One fleet on a server: requests go to Kafka Streams through the log, and the journal's view
 * answers queries.
 */
record StreamsEngine(Log log, JournalView view, Liveness liveness) implements Engine {
  private static final Duration ANSWER = Duration.ofSeconds(20);

  /**
   * Appends them in order, without waiting in between. The stream plans a submit again, as it does
   * any producer's.
   */
  @Override
  public List<Entry> decide(List<?> requests, Sender sender) {
    List<CompletableFuture<Entry>> answers = new ArrayList<>();
    try {
      for (Object request : requests) {
        if (!answers.isEmpty() && answers.get(answers.size() - 1).isCompletedExceptionally()) {
          break;
        }
        String token = UUID.randomUUID().toString();
        CompletableFuture<Entry> answer = view.expect(token);
        answers.add(answer);
        var unused =
            log.append(
                    new Intent(
                        token,
                        request instanceof Planned planned ? planned.getSubmit() : request,
                        sender.name(),
                        sender.user()))
                .exceptionally(
                    error -> {
                      answer.completeExceptionally(error);
                      return -1L;
                    });
      }
      List<Entry> entries = new ArrayList<>();
      for (CompletableFuture<Entry> answer : answers) {
        entries.add(answer.get(ANSWER.toMillis(), TimeUnit.MILLISECONDS));
      }
      return entries;
    } catch (ExecutionException | TimeoutException e) {
      throw new Log.Unavailable("the log has not answered in time", e);
    } catch (InterruptedException e) {
      throw Threads.interrupted(e);
    } finally {
      answers.forEach(answer -> answer.cancel(false));
    }
  }

  @Override
  public void catchUp() {
    view.catchUp(log.fleet());
  }

  @Override
  public <T> T query(Function<FleetView, T> query) {
    return view.query(log.fleet(), query);
  }

  @Override
  public <T> T read(Function<FleetIndex, T> reading) {
    return view.read(log.fleet(), reading);
  }

  @Override
  public boolean await(Duration limit, Predicate<FleetView> condition) {
    return view.await(limit, () -> query(condition::test));
  }

  @Override
  public Map<String, Object> ask(List<String> nodes, Inquiry inquiry, Duration patience) {
    return Probes.ask(log, this, nodes, inquiry, patience);
  }

  @Override
  public boolean hasServer() {
    return true;
  }
}
