package dev.lockstep.http;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.probe.Histories;
import dev.lockstep.query.Reports;
import dev.lockstep.schemas.Mark;
import dev.lockstep.schemas.Migrating;
import dev.lockstep.schemas.Migration;
import dev.lockstep.schemas.MigrationState;
import dev.lockstep.schemas.MigrationStatus;
import dev.lockstep.schemas.Options;
import dev.lockstep.schemas.Outline;
import dev.lockstep.schemas.Submit;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.SagaView;
import dev.lockstep.submission.Submissions;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** The routes under {@code /migrations}. */
final class MigrationRoutes {

  /** Keeps each intent small. */
  private static final int MARKS_AT_ONCE = 200;

  private MigrationRoutes() {}

  static ObjectNode list(Call call) throws InterruptedException {
    String fleet = call.currentFleet();
    ObjectNode report = Reports.object().put("version", call.<Long>query(FleetView::confirmed));
    ArrayNode migrations = report.putArray("migrations");
    Set<String> behind =
        call.query(
            fleetView ->
                fleetView.migrations().stream()
                    .filter(state -> isBehindAFailure(fleetView, state))
                    .map(MigrationState::getSaga)
                    .collect(Collectors.toSet()));
    call.view().query(fleet, FleetView::migrations).stream()
        .sorted(
            Comparator.comparing((MigrationState state) -> state.getMigration().getRank().isEmpty())
                .thenComparing(state -> state.getMigration().getRank())
                .thenComparing(state -> state.getMigration().getKey()))
        .forEach(
            state ->
                migrations
                    .addObject()
                    .put("key", state.getMigration().getKey())
                    .put("name", state.getMigration().getName())
                    .put("rank", state.getMigration().getRank())
                    .put("checksum", state.getMigration().getChecksum())
                    .put("state", Reports.word(state.getStatus()))
                    .put("behind", behind.contains(state.getSaga()))
                    .put("urgent", state.getUrgent())
                    .put("saga", state.getSaga().isEmpty() ? null : state.getSaga())
                    .put("time", Instant.ofEpochMilli(state.getTime()).toString()));
    call.query(FleetView::recoveredSagas).stream()
        .map(SagaView::outline)
        .filter(outline -> outline.getScriptDigest().isEmpty())
        .map(Outline::getId)
        .forEach(report.putArray("unlabelled")::add);
    return report;
  }

  /** Whether it was aborted only because the file before it did not commit. */
  private static boolean isBehindAFailure(FleetView fleetView, MigrationState state) {
    SagaView saga =
        state.getStatus() == MigrationStatus.FAILED ? fleetView.saga(state.getSaga()) : null;
    // A resumed chain lists the steps of its earlier attempts too, which have committed.
    String after =
        saga == null
            ? null
            : saga.chain().stream()
                .map(step -> fleetView.saga(step.longValue()))
                .filter(step -> !step.isCommitted())
                .findFirst()
                .map(step -> step.outline().getAfter())
                .orElse(null);
    SagaView before = after == null ? null : fleetView.saga(after);
    return before != null && !before.isCommitted();
  }

  /**
   * With {@code hold}, the first file waits for an approval, and the others behind it. Chains each
   * file to the one before. A file without {@code sql} has been sent already, and only anchors the
   * chain.
   */
  static ObjectNode submit(Call call) throws IOException, InterruptedException {
    Body body =
        call.body(
            SagaRoutes.BODY_BYTES, "the request is larger than 32 MiB; send fewer files at a time");
    Options options = SagaRoutes.options(body);
    boolean outOfOrder = body.flag("outOfOrder");
    Options first = Options.newBuilder(options).setHold(body.flag("hold")).build();
    List<Submit> submits = new ArrayList<>();
    Migration before = null;
    for (Body file : body.objects("files")) {
      Migration migration = migration(file);
      Migrating migrating = new Migrating(migration, before, outOfOrder);
      boolean steps = file.flag("steps");
      file.text("sql")
          .map(Call::affordable)
          .ifPresent(
              sql ->
                  submits.add(
                      new Submit(
                          Submissions.idOf(migration.getName()),
                          sql,
                          submits.isEmpty() ? first : options,
                          steps,
                          null,
                          null,
                          0L,
                          migrating)));
      file.end();
      before = migration;
    }
    body.end();
    submits.forEach(submit -> Call.valid(() -> Submissions.plan(submit)));
    call.askAll(submits, "them with lockstep migrate --list");
    call.http().status(202);
    return list(call);
  }

  static ObjectNode mark(Call call) throws IOException, InterruptedException {
    Body body = call.body(SagaRoutes.BODY_BYTES, "the request is larger than 32 MiB");
    MigrationStatus status =
        Call.constant(
            new MigrationStatus[] {
              MigrationStatus.BASELINE, MigrationStatus.IMPORTED, MigrationStatus.MARKED
            },
            "state",
            body.required("state"));
    List<Migration> migrations =
        body.objects("files").stream().map(MigrationRoutes::migration).toList();
    body.end();
    call.askAll(
        IntStream.iterate(0, from -> from < migrations.size(), from -> from + MARKS_AT_ONCE)
            .mapToObj(
                from ->
                    new Mark(
                        migrations.subList(from, Math.min(migrations.size(), from + MARKS_AT_ONCE)),
                        status))
            .toList(),
        "them with lockstep migrate --list");
    call.http().status(202);
    return list(call);
  }

  static ObjectNode foreign(Call call) throws InterruptedException {
    List<String> tables = call.http().queryParams("table");
    return FleetRoutes.probe(
        call, (probes, fleet) -> Histories.of(probes, call.view(), fleet, tables));
  }

  private static Migration migration(Body file) {
    return new Migration(
        file.required("key"),
        file.required("name"),
        file.required("rank"),
        file.required("checksum"));
  }
}
