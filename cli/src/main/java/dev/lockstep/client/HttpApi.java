package dev.lockstep.client;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.document.DoctorReport;
import dev.lockstep.document.DriftReport;
import dev.lockstep.document.FleetReport;
import dev.lockstep.document.HistoryReport;
import dev.lockstep.document.LivePlanReport;
import dev.lockstep.document.NodeReport;
import dev.lockstep.document.SagaReport;
import dev.lockstep.document.TenantRequestReport;
import dev.lockstep.document.TenantsReport;
import dev.lockstep.document.ToolHistoriesReport;
import dev.lockstep.follow.Client;
import dev.lockstep.input.Names;
import dev.lockstep.input.Problem;
import dev.lockstep.input.Texts;
import dev.lockstep.probe.Tenants;
import dev.lockstep.replay.JournalCheck;
import dev.lockstep.replay.Recording;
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
import dev.lockstep.request.SubmitRequest;
import java.net.URLEncoder;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One fleet's API on a server. */
public final class HttpApi implements FleetApi {
  final HttpConnection connection;
  private final String fleet;

  public HttpApi(String server, String fleet, @Nullable String token) {
    connection = new HttpConnection(server, token);
    this.fleet = "/v1/fleets/" + fleet;
  }

  public static String encode(String text) {
    return URLEncoder.encode(text, UTF_8).replace("+", "%20");
  }

  public Recording export(String id) {
    return Recording.read(get(saga(id) + "/export", JsonNode.class));
  }

  /** It takes as long as the journal is. */
  public JournalCheck replayAll() {
    return connection.call("GET", fleet + "/replay", null, JournalCheck.class, Duration.ZERO);
  }

  /** A client that outlasts a restart of this server, once that has answered. */
  public Client client() {
    return new Client(this, connection::wasReached);
  }

  @Override
  public SagaReport submit(SubmitRequest request) {
    return post("/sagas", request, SagaReport.class);
  }

  @Override
  public SagaReport saga(String id, Duration wait, long since) {
    return get(
        saga(id) + query("wait", wait, "since", since == TO_THE_END ? null : since),
        SagaReport.class);
  }

  @Override
  public SagaReport.Page sagas(SagaQuery query) {
    return get(
        "/sagas"
            + query(
                "state",
                query.state(),
                "search",
                query.search(),
                "fold",
                query.fold(),
                "behind",
                query.behind(),
                "offset",
                query.offset(),
                "limit",
                query.limit()),
        SagaReport.Page.class);
  }

  @Override
  public SagaReport cancel(String id) {
    return post(saga(id) + "/cancel", Map.of(), SagaReport.class);
  }

  @Override
  public SagaReport approve(String id, Approval approval) {
    // An earlier release would not read the body, and would approve it for the whole fleet.
    SagaReport saga = approval.to() == null ? null : saga(id, Duration.ZERO, TO_THE_END);
    if (saga != null && saga.wave() == null && !saga.canary().isEmpty()) {
      throw new Problem("this server knows no waves; upgrade it");
    }
    return post(
        saga(id) + "/approve" + query("ifState", approval.ifState()),
        new Approval(null, approval.to()),
        SagaReport.class);
  }

  @Override
  public SagaReport steerBackfill(String id, boolean pause) {
    return post(saga(id) + (pause ? "/pause" : "/resume"), Map.of(), SagaReport.class);
  }

  @Override
  public HistoryReport history(HistoryName which) {
    return get(
        "/migrations" + query("shared", which.shared(), "history", which.given()),
        HistoryReport.class);
  }

  @Override
  public HistoryReport migrate(FilesRequest request) {
    return post("/migrations", request, HistoryReport.class);
  }

  @Override
  public HistoryReport undo(FilesRequest request) {
    return post("/migrations/undo", request, HistoryReport.class);
  }

  @Override
  public HistoryReport mark(MarkRequest request) {
    return post("/migrations/marks", request, HistoryReport.class);
  }

  @Override
  public ToolHistoriesReport toolHistories(List<String> tables, boolean shared) {
    return get(
        "/migrations/foreign" + query("table", tables, "shared", shared),
        ToolHistoriesReport.class);
  }

  @Override
  public FleetReport nodes() {
    return get("/nodes", FleetReport.class);
  }

  @Override
  public NodeReport addNode(NewNode request) {
    return post("/nodes", request, NodeReport.class);
  }

  @Override
  public NodeReport moveNode(String name, String url) {
    return post(node(name) + "/url", new NewNode.Url(url), NodeReport.class);
  }

  @Override
  public NodeReport pauseNode(String name) {
    return post(node(name) + "/pause", Map.of(), NodeReport.class);
  }

  @Override
  public NodeReport resumeNode(String name, JoinRequest request) {
    return post(node(name) + "/resume", request, NodeReport.class);
  }

  @Override
  public NodeReport removeNode(String name, boolean forget) {
    return delete(node(name) + query("forget", forget), NodeReport.class);
  }

  @Override
  public TenantsReport tenants(Tenants.Filter filter) {
    return get(
        "/tenants"
            + query(
                "node",
                filter.node(),
                "name",
                filter.name(),
                "state",
                filter.state(),
                "search",
                filter.search(),
                "offset",
                filter.offset(),
                "limit",
                filter.limit() == Long.MAX_VALUE ? null : filter.limit()),
        TenantsReport.class);
  }

  @Override
  public TenantRequestReport addTenant(NewTenant request) {
    return post("/tenants", request, TenantRequestReport.class);
  }

  @Override
  public TenantRequestReport removeTenant(String name, @Nullable String node, boolean forget) {
    return delete(
        "/tenants/" + encode(name) + query("node", node, "forget", forget ? true : null),
        TenantRequestReport.class);
  }

  @Override
  public TenantRequestReport tenantRequest(long request, Duration wait) {
    return get("/tenant-requests/" + request + query("wait", wait), TenantRequestReport.class);
  }

  @Override
  public FleetReport.Version version(
      long atLeast, @Nullable String trial, long wave, Duration wait) {
    return get(
        "/version" + query("atLeast", atLeast, "trial", trial, "wave", wave, "wait", wait),
        FleetReport.Version.class);
  }

  @Override
  public FleetReport.Revision revision(long since, Duration wait) {
    return get("/revision" + query("since", since, "wait", wait), FleetReport.Revision.class);
  }

  @Override
  public FleetReport.Changes changes(long after, int limit, Duration wait) {
    return get(
        "/changes" + query("after", after, "limit", limit, "wait", wait),
        FleetReport.Changes.class);
  }

  @Override
  public DriftReport drift(List<String> ignore) {
    return get("/drift" + query("ignore", ignore), DriftReport.class);
  }

  @Override
  public LivePlanReport plan(LivePlanRequest request) {
    return post("/plan", request, LivePlanReport.class);
  }

  @Override
  public DoctorReport doctor() {
    return get("/doctor", DoctorReport.class);
  }

  private <T> T get(String path, Class<T> answer) {
    return connection.call("GET", fleet + path, null, answer);
  }

  private <T> T post(String path, Object body, Class<T> answer) {
    return connection.call("POST", fleet + path, body, answer);
  }

  private <T> T delete(String path, Class<T> answer) {
    return connection.call("DELETE", fleet + path, null, answer);
  }

  private static String saga(String id) {
    return "/sagas/" + encode(id);
  }

  private static String node(String name) {
    return "/nodes/" + Names.require("node", name);
  }

  /** Takes names and values in turn. A null is left out, and a list repeats its name. */
  private static String query(@Nullable Object... parameters) {
    StringJoiner query = new StringJoiner("&", "?", "").setEmptyValue("");
    for (int i = 0; i < parameters.length; i += 2) {
      for (Object value :
          parameters[i + 1] instanceof List<?> several
              ? several
              : Stream.ofNullable(parameters[i + 1]).toList()) {
        query.add(
            parameters[i]
                + "="
                + encode(
                    value instanceof Duration wait
                        ? Math.max(0, wait.toMillis()) + "ms"
                        : value instanceof Enum<?> constant
                            ? Texts.word(constant)
                            : value.toString()));
      }
    }
    return query.toString();
  }
}
