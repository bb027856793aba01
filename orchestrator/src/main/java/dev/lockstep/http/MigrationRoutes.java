package dev.lockstep.http;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.fleet.TenantScripts;
import dev.lockstep.probe.Histories;
import dev.lockstep.query.MigrationReports;
import dev.lockstep.query.NodeReports;
import dev.lockstep.schemas.Mark;
import dev.lockstep.schemas.Migrating;
import dev.lockstep.schemas.Migration;
import dev.lockstep.schemas.MigrationStatus;
import dev.lockstep.schemas.Options;
import dev.lockstep.schemas.Planned;
import dev.lockstep.schemas.Refusal;
import dev.lockstep.schemas.Submit;
import dev.lockstep.state.TenantMigrations;
import dev.lockstep.submission.Submissions;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** The routes under {@code /migrations}. */
final class MigrationRoutes {
  /** Keeps each intent small. */
  private static final int MARKS_AT_ONCE = 200;

  private MigrationRoutes() {}

  static ObjectNode list(Call call) throws InterruptedException {
    return list(call, keyPrefix(call, call.flag("shared")));
  }

  /** Of the history that a request means. */
  private static String keyPrefix(Call call, boolean shared) throws InterruptedException {
    return shared
            || !call.view().query(call.currentFleet(), fleet -> NodeReports.pattern(fleet) != null)
        ? ""
        : TenantMigrations.PREFIX;
  }

  private static ObjectNode list(Call call, String prefix) {
    return call.query(fleet -> MigrationReports.of(fleet, prefix));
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
    String undo = body.text("undo").map(Call::affordable).orElse(null);
    String prefix = keyPrefix(call, options.getShared());
    Options first = Options.newBuilder(options).setHold(body.flag("hold")).build();
    List<Submit> submits = new ArrayList<>();
    Migration before = null;
    for (Body file : body.objects("files")) {
      Migration migration = migration(file, prefix);
      Migrating migrating = new Migrating(migration, before, outOfOrder, false);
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
                          migrating,
                          undo)));
      file.end();
      before = migration;
    }
    body.end();
    if (!options.getCanary().isEmpty() && submits.size() != 1) {
      throw new Denied(400, "a canary tries one file at a time");
    }
    return queue(call, submits, prefix);
  }

  /** Takes the files newest first, each with its down part as {@code sql}. */
  static ObjectNode undo(Call call) throws IOException, InterruptedException {
    Body body =
        call.body(
            SagaRoutes.BODY_BYTES, "the request is larger than 32 MiB; undo fewer files at a time");
    Options options = SagaRoutes.options(body);
    String prefix = keyPrefix(call, options.getShared());
    List<Submit> submits = new ArrayList<>();
    Migration before = null;
    for (Body file : body.objects("files")) {
      Migration migration = migration(file, prefix);
      submits.add(
          new Submit(
              Submissions.idOf("undo " + migration.getName()),
              Call.affordable(file.required("sql")),
              options,
              file.flag("steps"),
              null,
              null,
              0L,
              new Migrating(migration, before, false, true),
              null));
      file.end();
      before = migration;
    }
    body.end();
    return queue(call, submits, prefix);
  }

  private static ObjectNode queue(Call call, List<Submit> submits, String prefix)
      throws InterruptedException {
    for (Submit submit : submits) {
      Planned planned = call.plan(submit);
      Optional<Refusal> unfit =
          call.query(fleetView -> TenantScripts.objection(fleetView, planned));
      if (unfit.isPresent()) {
        throw new Denied(
            Refusal.newBuilder(unfit.get())
                .setMessage(submit.getId() + ": " + unfit.get().getMessage())
                .build());
      }
    }
    call.askAll(submits, "them with lockstep migrate --list");
    call.http().status(202);
    return list(call, prefix);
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
    String prefix = keyPrefix(call, body.flag("shared"));
    List<Migration> migrations =
        body.objects("files").stream().map(file -> migration(file, prefix)).toList();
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
    return list(call, prefix);
  }

  static ObjectNode foreign(Call call) throws InterruptedException {
    List<String> tables = call.http().queryParams("table");
    boolean ofTenants = !keyPrefix(call, call.flag("shared")).isEmpty();
    return FleetRoutes.probe(call, fleet -> Histories.of(fleet, tables, ofTenants));
  }

  private static Migration migration(Body file, String keyPrefix) {
    return new Migration(
        keyPrefix + file.required("key"),
        file.required("name"),
        file.required("rank"),
        file.required("checksum"));
  }
}
