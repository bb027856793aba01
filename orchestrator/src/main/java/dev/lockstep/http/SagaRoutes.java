package dev.lockstep.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.log.Codec;
import dev.lockstep.input.Limits;
import dev.lockstep.hazard.Review;
import dev.lockstep.plan.DownParts;
import dev.lockstep.plan.Planner;
import dev.lockstep.query.PlanReports;
import dev.lockstep.query.Reports;
import dev.lockstep.query.SagaFilter;
import dev.lockstep.query.ScriptReports;
import dev.lockstep.schemas.Approve;
import dev.lockstep.schemas.ApproveIf;
import dev.lockstep.schemas.Cancel;
import dev.lockstep.schemas.CommitMode;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.IndexBuild;
import dev.lockstep.schemas.Options;
import dev.lockstep.schemas.Outline;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.RequestRepeated;
import dev.lockstep.schemas.Submit;
import dev.lockstep.state.Facts;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.SagaView;
import java.io.IOException;
import java.net.URLEncoder;
import java.time.Duration;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.function.Function;

/** The routes under {@code /sagas}. */
final class SagaRoutes {
  /** Room for the largest script with JSON's escapes. */
  static final int BODY_BYTES = 4 * Limits.SCRIPT_BYTES;

  private static final long REPLICA_TIMEOUT = Duration.ofSeconds(30).toMillis();

  /** With less time to retry, a saga might give up before it had waited as long as it may. */
  private static final long TIME_TO_GROW = Duration.ofMinutes(1).toMillis();

  private SagaRoutes() {}

  static ObjectNode submit(Call call) throws IOException, InterruptedException {
    String fleet = call.fleet();
    Body body = call.body(BODY_BYTES, Limits.SCRIPT_TOO_LARGE);
    Submit submit =
        new Submit(
            body.text("id").orElse(UUID.randomUUID().toString()),
            Call.affordable(body.required("sql")),
            options(body),
            body.flag("steps"),
            body.text("after").orElse(null),
            body.text("resume").orElse(null),
            body.text("at").map(SagaRoutes::time).orElse(0L),
            null,
            body.text("undo").map(Call::affordable).orElse(null));
    submit.getOptions().setDryRun(body.flag("dryRun"));
    submit.getOptions().setHold(body.flag("hold"));
    submit.getOptions().setTenantBase(body.flag("tenantBase"));
    body.end();
    call.plan(submit);
    Entry answer = call.ask(submit, submit.getId());
    call.http()
        .status(202)
        .header(
            "Location",
            "/v1/fleets/"
                + fleet
                + "/sagas/"
                + URLEncoder.encode(submit.getId(), UTF_8).replace("+", "%20"));
    ObjectNode report =
        report(call, submit.getId())
            .put("repeated", !Facts.of(answer, RequestRepeated.class).isEmpty());
    for (Object fact : answer.getFacts()) {
      if (fact instanceof RequestRepeated repeated && !repeated.getIgnored().isEmpty()) {
        repeated.getIgnored().forEach(report.putArray("ignored")::add);
        report
            .withArray("warnings")
            .add(
                "the id "
                    + submit.getId()
                    + " was submitted before with another "
                    + String.join(" and ", repeated.getIgnored())
                    + "; this is that first saga, unchanged. To run the script otherwise, cancel it and choose a new id");
      }
    }
    return report;
  }

  static ObjectNode cancel(Call call) throws InterruptedException {
    String id = known(call);
    boolean isOwn =
        !call.caller().name().isEmpty()
            && call.query(
                fleetView -> find(fleetView, id).outline().getUser().equals(call.caller().name()));
    call.caller()
        .require(
            isOwn && call.caller().may(Permission.SUBMIT, call.fleet())
                ? Permission.SUBMIT
                : Permission.APPROVE,
            call.fleet());
    return decide(call, Cancel::new);
  }

  static ObjectNode approve(Call call) throws InterruptedException {
    Optional<String> state = call.parameter("ifState");
    return decide(call, id -> state.isPresent() ? new ApproveIf(id, state.get()) : new Approve(id));
  }

  private static long time(String text) {
    String iso =
        text.strip()
            .toUpperCase(Locale.ROOT)
            .replaceFirst(" ", "T")
            .replaceFirst(" ?UTC$", "Z")
            .replace(" ", "")
            .replaceFirst("([+-]\\d\\d)(\\d\\d)$", "$1:$2");
    try {
      return Math.max(1, java.time.OffsetDateTime.parse(iso).toInstant().toEpochMilli());
    } catch (java.time.DateTimeException | ArithmeticException e) {
      throw new Denied(
          400,
          (iso.matches("[\\d-]{10}(T[\\d:.]+)?")
                  ? "the time has no zone"
                  : "the time cannot be read")
              + "; write it like 2030-01-31T02:00Z or 2030-01-31T03:00+01:00");
    }
  }

  private static ObjectNode decide(Call call, Function<String, Object> request)
      throws InterruptedException {
    String id = call.http().pathParam("id");
    call.ask(request.apply(id), id);
    call.http().status(202);
    return report(call, id);
  }

  /**
   * With {@code wait}, answers once the saga has ended; with {@code since} too, once it has
   * changed.
   */
  static ObjectNode saga(Call call) throws InterruptedException {
    long since = call.number("since", Long.MAX_VALUE, Long.MAX_VALUE);
    String id = known(call);
    call.await(
        fleetView ->
            find(fleetView, id).hasEnded()
                || Reports.revision(fleetView, find(fleetView, id)) > since);
    return report(call, id);
  }

  static ObjectNode list(Call call) throws InterruptedException {
    Phase phase =
        call.parameter("state")
            .map(state -> Call.constant(Phase.values(), "state", state))
            .orElse(null);
    long offset = call.number("offset", 0, Long.MAX_VALUE);
    int limit = (int) call.number("limit", 50, Call.PAGE);
    String fleet = call.currentFleet();
    SagaFilter filter =
        new SagaFilter(
            phase,
            call.parameter("search").orElse(null),
            call.flag("fold"),
            call.parameter("behind")
                .map(id -> call.query(fleetView -> find(fleetView, id).number()))
                .orElse(null));
    return call.view().list(fleet, filter, offset, limit);
  }

  static ObjectNode script(Call call) throws InterruptedException {
    String id = known(call);
    Outline outline = call.query(fleetView -> find(fleetView, id).outline());
    return call.view()
        .submitOf(call.fleet(), outline.getNumber())
        .map(planned -> ScriptReports.of(outline, planned))
        .orElseThrow(
            () ->
                new Denied(
                    404,
                    "saga " + id + " was recovered from a ledger, so the log lacks its script"));
  }

  static Options options(Body body) {
    Options options = Codec.defaultOptions();
    body.text("commit")
        .ifPresent(mode -> options.setCommit(Call.constant(CommitMode.values(), "commit", mode)));
    Optional<Long> lockTimeout = body.millis("lockTimeout");
    lockTimeout.ifPresent(options::setLockTimeout);
    body.millis("lockBudget").ifPresent(options::setLockBudget);
    body.millis("retryFor").ifPresent(options::setRetryFor);
    body.millis("statementTimeout").ifPresent(options::setStatementTimeout);
    options.setRequireAll(body.flag("requireAll"));
    options.setUrgent(body.flag("urgent"));
    options.setGrowingWaits(lockTimeout.isEmpty() && options.getRetryFor() >= TIME_TO_GROW);
    options.setOnline(body.flag("online"));
    options.setShared(body.flag("shared"));
    options.setCanary(body.texts("canary").stream().distinct().sorted().toList());
    Optional<Long> replicaTimeout = body.millis("replicaTimeout");
    if (body.flag("awaitReplicas")) {
      options.setAwaitReplicas(Math.max(1, replicaTimeout.orElse(REPLICA_TIMEOUT)));
    } else if (replicaTimeout.isPresent()) {
      throw new Denied(400, "--replica-timeout goes with --await-replicas");
    }
    return options;
  }

  /** The id in the path. If it is not known yet, the journal is read to its end first. */
  static String known(Call call) throws InterruptedException {
    String id = call.http().pathParam("id");
    if (!call.query(fleetView -> fleetView.saga(id) != null)) {
      call.currentFleet();
    }
    return id;
  }

  static ObjectNode report(Call call, String id) {
    ObjectNode report =
        call.query(fleetView -> call.view().describe(fleetView, find(fleetView, id)));
    long step = call.query(fleetView -> Reports.reached(fleetView, find(fleetView, id)).number());
    for (JsonNode node : report.path("nodes")) {
      if (Set.of("staging", "sweeping").contains(node.path("state").asText())) {
        call.backend()
            .orchestrator()
            .progress(call.fleet(), node.path("name").asText(), step)
            .ifPresent(
                build ->
                    ((ObjectNode) node)
                        .putObject("build")
                        .put("phase", build.getPhase())
                        .put("percent", build.getPercent())
                        .put("rows", build.getRows())
                        .put("secondsLeft", build.getSecondsLeft())
                        .setAll(place(build)));
      }
    }
    return report;
  }

  private static ObjectNode place(IndexBuild build) {
    return build.getTenant() == null
        ? Reports.object()
        : Reports.object()
            .put("tenant", build.getTenant())
            .put("tenantNumber", build.getTenantNumber())
            .put("tenants", build.getTenants());
  }

  static ObjectNode plan(Call call) throws IOException {
    Body body = call.body(BODY_BYTES, Limits.SCRIPT_TOO_LARGE);
    String sql = Call.affordable(body.required("sql"));
    boolean steps = body.flag("steps");
    boolean online = body.flag("online");
    body.end();
    return Call.valid(
        () -> {
          DownParts.refuse(sql);
          return PlanReports.of(sql, Planner.plan(sql, steps, online), new Review());
        });
  }

  static SagaView find(FleetView fleetView, String id) {
    SagaView saga = fleetView.saga(id);
    if (saga == null) {
      throw new Denied(404, "fleet " + fleetView.name() + " has no saga " + id);
    }
    return saga;
  }
}
