package dev.lockstep.flow;

import static java.util.Objects.requireNonNull;

import dev.lockstep.document.FleetReport;
import dev.lockstep.document.HistoryReport;
import dev.lockstep.document.SagaReport;
import dev.lockstep.follow.Client;
import dev.lockstep.follow.NodeProgress;
import dev.lockstep.follow.Waiting;
import dev.lockstep.input.StepIds;
import dev.lockstep.migrate.Recorded;
import dev.lockstep.migrate.Script;
import dev.lockstep.migrate.State;
import dev.lockstep.output.Meter;
import dev.lockstep.output.Output;
import dev.lockstep.request.FleetApi;
import dev.lockstep.request.HistoryName;
import java.time.Duration;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Follows a chain of migrations to its end. */
final class MigrateProgress {
  private final Client client;
  private final Meter meter;
  private final List<Script> scripts;

  /** Each warning of the chain's sagas, with the first saga that had it. */
  final Map<String, String> warnings = new LinkedHashMap<>();

  private final HistoryName which;
  private final Output output;
  private long version;

  /** {@code version} is the fleet's before the chain was submitted. */
  MigrateProgress(
      Client client, Output output, List<Script> scripts, HistoryName which, long version) {
    this.which = which;
    this.output = output;
    this.client = client;
    this.meter = new Meter(output);
    this.scripts = scripts;
    this.version = version;
  }

  /**
   * Returns the history once the last file's saga has ended, or the time is up; with {@code
   * untilHeld} also once one is held or on trial.
   */
  HistoryReport follow(HistoryReport history, @Nullable Duration timeout, boolean untilHeld) {
    Instant deadline = Client.deadline(timeout);
    Map<String, Recorded> records = Recorded.all(history);
    List<Recorded> sent =
        scripts.stream()
            .map(script -> requireNonNull(records.get(script.file().key())))
            .filter(record -> record.saga() != null)
            .toList();
    // The files of a group have one saga.
    List<String> ids = sent.stream().map(record -> requireNonNull(record.saga())).toList();
    int done = 0;
    boolean ended = ids.isEmpty();
    String awaited = ended ? "" : ids.get(ids.size() - 1);
    while (!ended && Instant.now().isBefore(deadline)) {
      if (poll(awaited, Duration.ofMillis(300)).hasEnded()) {
        // The last file ends last, unless another run has made it urgent.
        Set<String> queued =
            Recorded.all(client.poll(api -> api.history(which))).values().stream()
                .filter(record -> record.state() == State.QUEUED)
                .map(Recorded::saga)
                .collect(Collectors.toSet());
        awaited =
            ids.stream().filter(queued::contains).reduce((first, second) -> second).orElse("");
        ended = awaited.isEmpty();
      }
      int before = done;
      for (FleetReport.Change change :
          client.poll(api -> api.changes(version, 1000, Duration.ZERO)).changes()) {
        version = change.version();
        String id = change.id();
        done = Math.max(done, ids.lastIndexOf(id) + 1);
        if (ids.contains(id) || ids.contains(StepIds.chainOf(id))) {
          change.warnings().forEach(warning -> warnings.putIfAbsent(warning, id));
        }
      }
      for (int i = before; i < done; i++) {
        if (sent.get(i).isMigration()) {
          output.applied(sent.get(i).name());
        }
        if (!meter.live) {
          meter.bar(
              i + 1L,
              ids.size(),
              ids.indexOf(ids.get(i)) == ids.lastIndexOf(ids.get(i))
                  ? ids.get(i)
                  : sent.get(i).name());
        }
      }
      String current = ids.get(Math.min(done, ids.size() - 1));
      SagaReport saga = done > before || ended ? null : poll(current, Duration.ZERO);
      Optional.ofNullable(saga).ifPresent(output::working);
      ended |= untilHeld && saga != null && saga.waitsForPerson();
      String trouble = ended || saga == null ? "" : Waiting.trouble(saga).stripTrailing();
      if (meter.live) {
        meter.bar(
            done,
            ids.size(),
            (current
                    + "\n"
                    + (saga != null && saga.isAtWork()
                        ? NodeProgress.table(saga.nodes()).indent(2)
                        : "")
                    + trouble)
                .strip());
      } else {
        NodeProgress.tellBuilds(meter, saga == null ? List.of() : saga.nodes());
        meter.tellIfNew("trouble", trouble);
      }
    }
    meter.erase();
    return client.poll(api -> api.history(which));
  }

  private SagaReport poll(String id, Duration wait) {
    return client.poll(api -> api.saga(id, wait, FleetApi.TO_THE_END));
  }
}
