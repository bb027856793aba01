package dev.lockstep.flow;

import dev.lockstep.document.FailureReport;
import dev.lockstep.document.HistoryReport;
import dev.lockstep.document.SagaReport;
import dev.lockstep.follow.Client;
import dev.lockstep.input.Problem;
import dev.lockstep.migrate.Directory;
import dev.lockstep.migrate.Recorded;
import dev.lockstep.migrate.State;
import dev.lockstep.migrate.TenantBase;
import dev.lockstep.output.Output;
import dev.lockstep.request.SagaQuery;
import dev.lockstep.submission.SubmitOption;
import dev.lockstep.submission.SubmitOptions;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;

/**
 * Gives a fleet the script that new tenants start from, out of the folder whose files its tenants
 * have had.
 */
public final class OwnBase {
  private final Client client;
  private final MigrateReport report;
  private final Output output;

  OwnBase(Client client, MigrateReport report, Output output) {
    this.client = client;
    this.report = report;
    this.output = output;
  }

  /** Returns the saga once it has ended. */
  public static SagaReport submit(Client client, String sql) {
    String id = "tenant-base-" + UUID.randomUUID();
    client.submit(
        id,
        sql,
        new SubmitOptions().with(SubmitOption.STEPS, true).with(SubmitOption.TENANT_BASE, true));
    return client.follow(id, null, progress -> {});
  }

  /** At the end of a run, if all its files are applied. Returns whether it has made one. */
  boolean make(Directory directory, HistoryReport history, boolean hasServer, boolean hasMarked) {
    Map<String, Recorded> records = Recorded.all(history);
    List<Recorded> files = records.values().stream().filter(Recorded::isMigration).toList();
    boolean imported =
        files.stream()
            .anyMatch(file -> file.state() == State.IMPORTED || file.state() == State.BASELINE);
    if (files.isEmpty()
        || files.stream().anyMatch(file -> !file.stands() || file.state() == State.QUEUED)
        || (hasServer && (!imported || isBusy()))) {
      return false;
    }
    Optional<String> obstacle =
        !history.otherHistories().isEmpty()
            ? Optional.of("the tenants have other histories too")
            : files.stream()
                .filter(file -> file.checksum().isEmpty())
                .findFirst()
                .map(file -> "the folder has no SQL for " + file.name());
    try {
      obstacle =
          obstacle.or(
              () ->
                  Optional.ofNullable(
                          submit(client, TenantBase.of(directory, records).sql()).error())
                      .map(FailureReport::message));
    } catch (Problem refused) {
      obstacle = Optional.of(String.valueOf(refused.getMessage()));
    }
    if (obstacle.isEmpty()) {
      output.progress(
          "New tenants now start from the files of this folder."
              + (imported
                  ? ""
                  : " If those do not make a whole tenant, give lockstep tenant base a script that does."));
    } else if (hasMarked || !hasServer) {
      report.warn(
          "the fleet cannot make a new tenant until lockstep tenant base gives it a script that does: "
              + obstacle.get());
    }
    return obstacle.isEmpty();
  }

  /** The base would wait behind a saga, or for a second approver, and this run with it. */
  private boolean isBusy() {
    return client.api().sagas(new SagaQuery(null, null, false, null, 0, 20)).sagas().stream()
        .anyMatch(saga -> !saga.hasEnded() || saga.secondApprover());
  }
}
