package dev.lockstep.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonProperty;
import dev.lockstep.document.DriftReport;
import dev.lockstep.document.FleetReport;
import dev.lockstep.document.PlanReport;
import dev.lockstep.document.SagaReport;
import dev.lockstep.document.ScriptReport;
import dev.lockstep.document.TenantRequestReport;
import dev.lockstep.document.TenantsReport;
import dev.lockstep.hazard.Review;
import dev.lockstep.input.Heap;
import dev.lockstep.input.Limits;
import dev.lockstep.input.Refused;
import dev.lockstep.plan.DownParts;
import dev.lockstep.plan.Planner;
import dev.lockstep.probe.Tenants;
import dev.lockstep.query.JournalView;
import dev.lockstep.recorder.Recorder;
import dev.lockstep.recorder.WholeJournal;
import dev.lockstep.replay.JournalCheck;
import dev.lockstep.replay.Recording;
import dev.lockstep.replay.Replay;
import dev.lockstep.replay.ReplayReport;
import dev.lockstep.report.NodeReports;
import dev.lockstep.report.PlanReports;
import dev.lockstep.report.ScriptReports;
import dev.lockstep.request.Approval;
import dev.lockstep.request.FilesRequest;
import dev.lockstep.request.FleetApi;
import dev.lockstep.request.HistoryName;
import dev.lockstep.request.JoinRequest;
import dev.lockstep.request.LivePlanRequest;
import dev.lockstep.request.MarkRequest;
import dev.lockstep.request.NewNode;
import dev.lockstep.request.NewTenant;
import dev.lockstep.request.SagaQuery;
import dev.lockstep.request.StoppedBackfills;
import dev.lockstep.request.SubmitRequest;
import dev.lockstep.schemas.Objection;
import dev.lockstep.schemas.Outline;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.Planned;
import dev.lockstep.schemas.TenantState;
import java.io.IOException;
import java.net.URLEncoder;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Every route under {@code /v1}, by method and path. A test holds openapi.json to this list. */
public final class Routes {
  private static final String FLEET = "/v1/fleets/{fleet}";
  private static final String TOO_LARGE = "the request is larger than 32 MiB";

  interface Answer {
    Object to(Call call) throws Exception;
  }

  private record Fleets(List<FleetReport.Summary> fleets) {}

  private record PlanRequest(
      @JsonProperty(required = true) String sql, boolean steps, boolean online) {}

  static final Map<String, Answer> ALL =
      Map.ofEntries(
          Map.entry("GET /v1/fleets", Routes::fleets),
          Map.entry("POST /v1/plan", Routes::plan),
          Map.entry("GET /v1/user", call -> call.caller().describe()),
          change("POST /sagas", Permission.SUBMIT, Routes::submit),
          read(
              "/sagas",
              call ->
                  call.api()
                      .sagas(
                          new SagaQuery(
                              call.state(Phase.values()),
                              call.text("search"),
                              call.flag("fold"),
                              call.text("behind"),
                              call.number("offset", 0),
                              call.limit(50)))),
          read(
              "/sagas/{id}",
              call ->
                  call.waiting(
                      wait ->
                          call.api()
                              .saga(call.id(), wait, call.number("since", FleetApi.TO_THE_END)))),
          read("/sagas/{id}/script", Routes::script),
          change(
              "POST /sagas/{id}/cancel",
              Permission.READ,
              call -> ofOwnSaga(call).cancel(call.id())),
          change("POST /sagas/{id}/approve", Permission.APPROVE, Routes::approve),
          change(
              "POST /sagas/{id}/pause",
              Permission.READ,
              call -> ofOwnSaga(call).steerBackfill(call.id(), true)),
          change("POST /sagas/{id}/resume", Permission.READ, Routes::resume),
          read("/sagas/{id}/replay", Routes::replay),
          read("/sagas/{id}/export", call -> recording(call).toJson()),
          read("/replay", Routes::replayAll),
          read(
              "/migrations",
              call ->
                  call.api().history(HistoryName.of(call.flag("shared"), call.text("history")))),
          change(
              "POST /migrations",
              Permission.SUBMIT,
              call ->
                  call.api()
                      .migrate(
                          call.scripts(
                              FilesRequest.class, TOO_LARGE + "; send fewer files at a time"))),
          change(
              "POST /migrations/marks",
              Permission.SUBMIT,
              call -> call.api().mark(call.scripts(MarkRequest.class, TOO_LARGE))),
          change(
              "POST /migrations/undo",
              Permission.SUBMIT,
              call ->
                  call.api()
                      .undo(
                          call.scripts(
                              FilesRequest.class, TOO_LARGE + "; undo fewer files at a time"))),
          read(
              "/migrations/foreign",
              call ->
                  call.api().toolHistories(call.http().queryParams("table"), call.flag("shared"))),
          read("/nodes", call -> call.api().nodes()),
          change(
              "POST /nodes",
              Permission.MANAGE,
              call -> call.api().addNode(call.body(NewNode.class))),
          change(
              "POST /nodes/{node}/pause",
              Permission.MANAGE,
              call -> call.api().pauseNode(call.node())),
          change(
              "POST /nodes/{node}/resume",
              Permission.MANAGE,
              call -> call.api().resumeNode(call.node(), call.body(JoinRequest.class))),
          change(
              "POST /nodes/{node}/url",
              Permission.MANAGE,
              call -> call.api().moveNode(call.node(), call.body(NewNode.Url.class).url())),
          change(
              "DELETE /nodes/{node}",
              Permission.MANAGE,
              call -> call.api().removeNode(call.node(), call.flag("forget"))),
          read("/tenants", Routes::tenants),
          change(
              "POST /tenants",
              Permission.MANAGE,
              call -> awaited(call, call.api().addTenant(call.body(NewTenant.class)).request())),
          change(
              "DELETE /tenants/{tenant}",
              Permission.MANAGE,
              call ->
                  awaited(
                      call,
                      call.api()
                          .removeTenant(
                              call.http().pathParam("tenant"),
                              call.text("node"),
                              call.flag("forget"))
                          .request())),
          read("/tenant-requests/{request}", Routes::tenantRequest),
          read("/version", Routes::version),
          read(
              "/revision",
              call -> call.waiting(wait -> call.api().revision(call.number("since", -1), wait))),
          read(
              "/changes",
              call ->
                  call.waiting(
                      wait -> call.api().changes(call.number("after", 0), call.limit(100), wait))),
          // It changes nothing, but the nodes evaluate parts of the scripts.
          route(
              "POST /plan",
              Permission.SUBMIT,
              200,
              call -> call.api().plan(call.scripts(LivePlanRequest.class, TOO_LARGE))),
          route(
              "POST /preview",
              Permission.SUBMIT,
              200,
              call ->
                  call.api().preview(call.scripts(SubmitRequest.class, Limits.SCRIPT_TOO_LARGE))),
          read("/drift", Routes::drift),
          read("/doctor", call -> call.api().doctor()));

  private Routes() {}

  public static Set<String> names() {
    return ALL.keySet();
  }

  private static Map.Entry<String, Answer> read(String path, Answer answer) {
    return route("GET " + path, Permission.READ, 200, answer);
  }

  private static Map.Entry<String, Answer> change(String name, Permission needed, Answer answer) {
    return route(name, needed, 202, answer);
  }

  private static Map.Entry<String, Answer> route(
      String name, Permission needed, int status, Answer answer) {
    return Map.entry(
        name.replace(" ", " " + FLEET),
        call -> {
          call.caller().require(needed, call.fleet());
          call.http().status(status);
          return answer.to(call);
        });
  }

  private static Fleets fleets(Call call) {
    JournalView view = call.orchestrator().view();
    return new Fleets(
        view.fleets().stream()
            .filter(
                name ->
                    call.caller().may(Permission.READ, name)
                        && view.query(name, fleet -> !fleet.nodes().isEmpty()))
            .map(name -> view.query(name, NodeReports::summary))
            .toList());
  }

  private static PlanReport plan(Call call) throws IOException {
    PlanRequest request = call.scripts(PlanRequest.class, Limits.SCRIPT_TOO_LARGE);
    return Refused.unlessValid(
        () -> {
          DownParts.refuse(Heap.require(request.sql()));
          return PlanReports.of(
              request.sql(),
              Planner.plan(request.sql(), request.steps(), request.online()),
              new Review());
        });
  }

  private static SagaReport submit(Call call) throws IOException {
    SagaReport saga = call.api().submit(call.scripts(SubmitRequest.class, Limits.SCRIPT_TOO_LARGE));
    call.http()
        .header(
            "Location",
            "/v1/fleets/"
                + call.fleet()
                + "/sagas/"
                + URLEncoder.encode(saga.id(), UTF_8).replace("+", "%20"));
    return saga;
  }

  /** Whoever may submit may steer their own sagas. */
  private static FleetApi ofOwnSaga(Call call) {
    User caller = call.caller();
    boolean isOwn =
        !caller.name().isEmpty() && call.api().outline(call.id()).getUser().equals(caller.name());
    caller.require(
        isOwn && caller.may(Permission.SUBMIT, call.fleet())
            ? Permission.SUBMIT
            : Permission.APPROVE,
        call.fleet());
    return call.api();
  }

  private static SagaReport resume(Call call) {
    SagaReport saga = ofOwnSaga(call).saga(call.id(), Duration.ZERO, FleetApi.TO_THE_END);
    Optional<Planned> sent =
        StoppedBackfills.needsNewSaga(saga)
            ? call.orchestrator()
                .view()
                .submitOf(call.fleet(), call.api().outline(call.id()).getNumber())
            : Optional.empty();
    if (sent.isEmpty()) {
      return call.api().steerBackfill(call.id(), false);
    }
    call.caller().require(Permission.SUBMIT, call.fleet());
    return StoppedBackfills.resume(call.api(), saga, sent.get().getSubmit());
  }

  private static ScriptReport script(Call call) {
    Outline outline = call.api().outline(call.id());
    return call.orchestrator()
        .view()
        .submitOf(call.fleet(), outline.getNumber())
        .map(planned -> ScriptReports.of(outline, planned))
        .orElseThrow(
            () ->
                new Refused(
                    Objection.UNKNOWN,
                    "saga "
                        + call.id()
                        + " ran without this server, so its script was never submitted here"));
  }

  private static ReplayReport replay(Call call) {
    int until = (int) call.number("until", Replay.END, Integer.MAX_VALUE);
    Replay replay = new Replay(recording(call));
    return replay.report(until).withScript(until == Replay.END ? replay.script() : null);
  }

  private static Recording recording(Call call) {
    return Recorder.of(
        call.orchestrator().log(),
        call.orchestrator().view(),
        call.fleet(),
        call.api().outline(call.id()).getId());
  }

  private static JournalCheck replayAll(Call call) {
    call.api().withNodes();
    return call.inTurn(() -> WholeJournal.check(call.orchestrator().log(), call.fleet()));
  }

  /**
   * A wave that was overlooked would approve the change for the whole fleet, so it may stand in
   * either place.
   */
  private static SagaReport approve(Call call) throws IOException {
    Approval body = call.body(Approval.class);
    List<String> given = call.http().queryParams("to");
    List<String> to =
        given.isEmpty()
            ? body.to()
            : given.stream().flatMap(list -> Stream.of(list.split(",", -1))).toList();
    return call.api()
        .approve(
            call.id(),
            new Approval(Optional.ofNullable(call.text("ifState")).orElse(body.ifState()), to));
  }

  private static TenantsReport tenants(Call call) {
    Tenants.Filter filter =
        new Tenants.Filter(
            call.text("node"),
            call.text("name"),
            call.state(TenantState.values()),
            call.text("search"),
            call.number("offset", 0),
            call.number("limit", Long.MAX_VALUE));
    return call.api().tenants(filter);
  }

  private static TenantRequestReport tenantRequest(Call call) {
    String id = call.http().pathParam("request");
    return awaited(call, id.matches("\\d{1,18}") ? Long.parseLong(id) : -1);
  }

  private static TenantRequestReport awaited(Call call, long request) {
    return call.waiting(wait -> call.api().tenantRequest(request, wait));
  }

  private static FleetReport.Version version(Call call) {
    String trial = call.http().queryParam("trial");
    return call.waiting(
        wait ->
            call.api()
                .version(
                    call.number("atLeast", trial == null ? 0 : Long.MAX_VALUE),
                    trial,
                    call.number("wave", 0),
                    wait));
  }

  private static DriftReport drift(Call call) {
    List<String> ignore = call.http().queryParams("ignore");
    DriftReport report = call.api().drift(ignore);
    call.orchestrator().drift().note(call.fleet(), ignore, report);
    return report;
  }
}
