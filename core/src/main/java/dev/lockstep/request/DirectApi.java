package dev.lockstep.request;

import static java.util.Objects.requireNonNull;

import dev.lockstep.document.DoctorReport;
import dev.lockstep.document.DriftReport;
import dev.lockstep.document.FleetReport;
import dev.lockstep.document.HistoryReport;
import dev.lockstep.document.LivePlanReport;
import dev.lockstep.document.NodeReport;
import dev.lockstep.document.PreviewReport;
import dev.lockstep.document.SagaReport;
import dev.lockstep.document.TenantRequestReport;
import dev.lockstep.document.TenantsReport;
import dev.lockstep.document.ToolHistoriesReport;
import dev.lockstep.engine.Engine;
import dev.lockstep.fleet.TenantScripts;
import dev.lockstep.input.Ignored;
import dev.lockstep.input.Names;
import dev.lockstep.input.Problem;
import dev.lockstep.input.Refused;
import dev.lockstep.log.Log;
import dev.lockstep.probe.Checkups;
import dev.lockstep.probe.Drift;
import dev.lockstep.probe.Histories;
import dev.lockstep.probe.Inquirer;
import dev.lockstep.probe.LivePlans;
import dev.lockstep.probe.Tenants;
import dev.lockstep.reason.Code;
import dev.lockstep.report.GroupLines;
import dev.lockstep.report.MigrationReports;
import dev.lockstep.report.NodeReports;
import dev.lockstep.report.SagaFilter;
import dev.lockstep.report.SagaReports;
import dev.lockstep.report.TrialReports;
import dev.lockstep.schemas.AlterNode;
import dev.lockstep.schemas.AlterTenant;
import dev.lockstep.schemas.Cancel;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.NodeAction;
import dev.lockstep.schemas.Objection;
import dev.lockstep.schemas.Outline;
import dev.lockstep.schemas.Planned;
import dev.lockstep.schemas.Refusal;
import dev.lockstep.schemas.RequestRepeated;
import dev.lockstep.schemas.SteerBackfill;
import dev.lockstep.schemas.Submit;
import dev.lockstep.schemas.TenantAction;
import dev.lockstep.schemas.TenantRequestNoted;
import dev.lockstep.schemas.TenantState;
import dev.lockstep.scope.Waves;
import dev.lockstep.state.Facts;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.HistoryKeys;
import dev.lockstep.state.NodeView;
import dev.lockstep.state.SagaStage;
import dev.lockstep.state.SagaView;
import dev.lockstep.submission.RecordRoom;
import dev.lockstep.submission.SubmitOption;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.UUID;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Answers one sender's requests from a fleet's engine. A server has one behind its routes, and a
 * run without a server calls it itself.
 */
public final class DirectApi implements FleetApi {
  /** For an open round to end, so that the answer to a pause shows the node as paused. */
  private static final Duration LEAVING = Duration.ofSeconds(5);

  private static final String OF_MIGRATIONS = "them with lockstep migrate --list";

  /** Bounds how many requests hold the nodes' schemas in memory at once. */
  public interface Probing {
    <T> T inTurn(Supplier<T> question);
  }

  private final Engine engine;
  private final Probing probing;
  private final Hosts hosts;
  private final Engine.Sender sender;
  private final String fleet;

  public DirectApi(Engine engine, Hosts hosts, Probing probing, Engine.Sender sender) {
    this.probing = probing;
    this.engine = engine;
    this.hosts = hosts;
    this.sender = sender;
    fleet = engine.log().fleet();
  }

  @Override
  public SagaReport submit(SubmitRequest request) {
    Planned planned = planned(request);
    String id = planned.getSubmit().getId();
    List<RequestRepeated> repeated = Facts.of(decide(planned, id), RequestRepeated.class);
    List<String> ignored = repeated.isEmpty() ? List.of() : repeated.get(0).getIgnored();
    SagaReport saga = report(id).withRepeated(!repeated.isEmpty()).withIgnored(ignored);
    return ignored.isEmpty()
        ? saga
        : saga.warning(
            Stream.of(
                "the id "
                    + id
                    + " was submitted before with another "
                    + String.join(" and ", ignored)
                    + "; this is that first saga, unchanged. To run the script otherwise, cancel it and choose a new id"));
  }

  public PreviewReport preview(SubmitRequest request) {
    Planned planned = planned(request);
    withNodes();
    PreviewReport preview = Preview.of(engine, planned, sender.user());
    List<String> canaries = Waves.names(planned.getSubmit().getOptions().getCanaryTenants());
    if (!canaries.isEmpty()) {
      Preview.requireCanaries(
          canaries, tenants(new Tenants.Filter(null, null, TenantState.ACTIVE)));
    }
    return preview;
  }

  private Planned planned(SubmitRequest request) {
    String id = Objects.requireNonNullElseGet(request.id(), () -> UUID.randomUUID().toString());
    return Door.plan(
        engine, request.options().toSubmit(SubmitOption.Use.SUBMIT, id, request.sql()));
  }

  @Override
  public SagaReport saga(String id, Duration wait, long since) {
    outline(id);
    engine.await(
        wait,
        view -> find(view, id).hasEnded() || SagaReports.revision(view, find(view, id)) > since);
    return report(id);
  }

  /** For an id that is not known yet, the engine catches up first. */
  public Outline outline(String id) {
    if (!engine.query(view -> view.saga(id) != null)) {
      engine.catchUp();
    }
    return engine.query(view -> find(view, id).outline());
  }

  @Override
  public SagaReport.Page sagas(SagaQuery query) {
    engine.catchUp();
    SagaFilter filter =
        new SagaFilter(
            query.state(),
            query.fold(),
            query.behind() == null ? null : outline(query.behind()).getNumber());
    if (query.search() == null) {
      return engine.read(
          index ->
              SagaReports.page(
                  index,
                  index.sagas().page(filter, query.offset(), query.limit()),
                  index.sagas().count(filter),
                  engine.liveness()::progress));
    }
    String wanted = query.search().strip().toLowerCase(Locale.ROOT);
    // The engine is read for one saga at a time, so that a long search keeps no request waiting.
    List<Long> found =
        engine.read(index -> index.sagas().page(filter, 0, Integer.MAX_VALUE)).stream()
            .filter(saga -> engine.read(index -> index.textOf(saga)).contains(wanted))
            .toList();
    return engine.read(
        index ->
            SagaReports.page(
                index,
                found.stream().skip(query.offset()).limit(query.limit()).toList(),
                found.size(),
                engine.liveness()::progress));
  }

  @Override
  public SagaReport cancel(String id) {
    decide(new Cancel(id), id);
    return report(id);
  }

  @Override
  public SagaReport approve(String id, Approval approval) {
    decide(approval.intent(id), id);
    return report(id);
  }

  boolean isResumed(String id) {
    return engine.query(
        fleet -> Optional.ofNullable(fleet.saga(id)).map(SagaView::resumedBy).isPresent());
  }

  @Override
  public SagaReport steerBackfill(String id, boolean pause) {
    decide(new SteerBackfill(id, pause), id);
    return report(id);
  }

  @Override
  public HistoryReport history(HistoryName which) {
    boolean ofTenants = hasTenants() && !which.shared();
    return engine.query(view -> MigrationReports.of(view, ofTenants, which.name()));
  }

  @Override
  public HistoryReport migrate(FilesRequest request) {
    return queue(request, SubmitOption.Use.MIGRATE);
  }

  @Override
  public HistoryReport undo(FilesRequest request) {
    return queue(request, SubmitOption.Use.UNDO);
  }

  @Override
  public HistoryReport mark(MarkRequest request) {
    HistoryName which = HistoryName.of(request.shared(), request.history());
    decideAll(request.marks(keyPrefix(which)), OF_MIGRATIONS);
    return history(which);
  }

  @Override
  public ToolHistoriesReport toolHistories(List<String> tables, boolean shared) {
    return probing.inTurn(() -> Histories.of(withNodes(), tables, !shared && hasTenants()));
  }

  @Override
  public FleetReport nodes() {
    engine.catchUp();
    return engine.query(
        view ->
            NodeReports.nodes(
                view, engine.hasServer(), node -> engine.liveness().tenants(fleet, node)));
  }

  @Override
  public NodeReport addNode(NewNode request) {
    String name = nodeName(request.name());
    AlterNode intent = request.intent();
    engine.catchUp();
    Runnable hosting =
        Refused.unlessValid(
            () -> {
              engine.query(
                  view ->
                      RecordRoom.requireForNodes(view, List.of(name), engine.log().recordBytes()));
              return hosts.prepare(
                  fleet, name, request.url(), engine.has(name, NodeView::isActive));
            });
    if (request.from() != null) {
      String member = nodeName(request.from());
      probing.inTurn(
          () -> {
            MemberCopy.make(engine, hosts, request, member);
            return member;
          });
    }
    decide(intent, "node " + name);
    hosting.run();
    return node(name);
  }

  @Override
  public NodeReport moveNode(String name, String url) {
    String node = nodeName(name);
    engine.catchUp();
    if (engine.query(NodeReports::listed).stream().noneMatch(each -> each.name().equals(node))) {
      throw new Refused(Code.UNKNOWN_NODE.with(fleet, node).refusal(Objection.UNKNOWN));
    }
    return Refused.unlessValid(
        () -> {
          hosts.move(fleet, node, url);
          return node(node);
        });
  }

  @Override
  public NodeReport pauseNode(String name) {
    return leave(name, NodeAction.PAUSE);
  }

  @Override
  public NodeReport resumeNode(String name, JoinRequest request) {
    decide(request.intent(nodeName(name), NodeAction.RESUME), "node " + name);
    return node(name);
  }

  @Override
  public NodeReport removeNode(String name, boolean forget) {
    NodeReport removed = leave(name, NodeAction.REMOVE);
    return forget ? leave(name, NodeAction.FORGET) : removed;
  }

  @Override
  public TenantsReport tenants(Tenants.Filter filter) {
    if (!hasTenants()) {
      throw new Refused(Code.NO_TENANTS.with(fleet).refusal(Objection.UNKNOWN));
    }
    if (filter.node() != null && !engine.has(filter.node(), any -> true)) {
      throw new Refused(Code.UNKNOWN_NODE_NAME.with(fleet).refusal(Objection.UNKNOWN));
    }
    return probing.inTurn(() -> Tenants.of(withNodes(), filter));
  }

  @Override
  public TenantRequestReport addTenant(NewTenant request) {
    AlterTenant intent = request.intent();
    if (request.at() != null
        && !request.all()
        && tenants(new Tenants.Filter(request.node(), request.name(), TenantState.ACTIVE)).count()
            > 0) {
      throw new Refused(
          Objection.CONFLICT,
          "tenant "
              + request.name()
              + " is active, so nothing is replayed in it; if its rows were restored from an older dump, remove it first");
    }
    return alter(intent);
  }

  @Override
  public TenantRequestReport removeTenant(String name, @Nullable String node, boolean forget) {
    return alter(
        new AlterTenant(
            Tenants.homeOf(name, tenants(new Tenants.Filter(node, name, null))),
            name,
            forget ? TenantAction.FORGET : TenantAction.REMOVE,
            false,
            null,
            false));
  }

  @Override
  public TenantRequestReport tenantRequest(long request, Duration wait) {
    engine.catchUp();
    engine.await(
        wait,
        view ->
            !view.exists()
                || view.tenantRequests().stream().noneMatch(each -> each.getCall() == request));
    return engine
        .read(index -> index.tenantRequest(request))
        .orElseThrow(
            () -> new Refused(Objection.UNKNOWN, "fleet " + fleet + " has no such request"));
  }

  @Override
  public FleetReport.Version version(
      long atLeast, @Nullable String trial, long wave, Duration wait) {
    engine.catchUp();
    engine.await(
        wait,
        view ->
            view.confirmed() >= atLeast
                || (wave > 0
                    && TrialReports.visible(view)
                        .filter(
                            saga -> saga.is(SagaStage.ON_TRIAL) && saga.wave().getNumber() > wave)
                        .isPresent())
                || (trial != null
                    && !trial.equals(TrialReports.visible(view).map(SagaView::id).orElse(""))));
    return engine.query(
        view ->
            new FleetReport.Version(
                view.confirmed(),
                TrialReports.visible(view).map(TrialReports::trial).orElse(null)));
  }

  /** It asks the log, so an answer also shows that the view is current. */
  @Override
  public FleetReport.Revision revision(long since, Duration wait) {
    Function<FleetView, FleetReport.Revision> revision =
        view ->
            new FleetReport.Revision(
                view.exists() ? view.intentsRead() + view.outcomesRead() : 0,
                view.exists() && !view.nodes().isEmpty());
    engine.catchUp();
    engine.await(wait, view -> revision.apply(view).revision() != since);
    return engine.query(revision);
  }

  @Override
  public FleetReport.Changes changes(long after, int limit, Duration wait) {
    engine.catchUp();
    engine.await(wait, view -> view.confirmed() > after);
    return engine.read(index -> index.changes(after, limit));
  }

  @Override
  public DriftReport drift(List<String> ignore) {
    Refused.unlessValid(() -> Ignored.require(ignore));
    return probing.inTurn(() -> new Drift(withNodes(), ignore).report());
  }

  @Override
  public LivePlanReport plan(LivePlanRequest request) {
    Inquirer nodes = withNodes();
    List<LivePlans.Script> scripts = request.planned(engine);
    return probing.inTurn(() -> LivePlans.of(nodes, scripts));
  }

  @Override
  public DoctorReport doctor() {
    return probing.inTurn(() -> Checkups.of(withNodes()));
  }

  /** The engine, once it is current and is seen to have nodes to ask. */
  public Inquirer withNodes() {
    engine.catchUp();
    if (engine.query(NodeReports::listed).isEmpty()) {
      throw new Refused(Objection.UNKNOWN, "fleet " + fleet + " has no nodes; check --fleet");
    }
    return engine;
  }

  private HistoryReport queue(FilesRequest request, SubmitOption.Use use) {
    HistoryName which = request.which();
    List<Planned> files =
        request.submits(use, keyPrefix(which)).stream().map(this::planFile).toList();
    for (Planned file : files) {
      engine
          .query(view -> TenantScripts.objection(view, file))
          .ifPresent(
              unfit -> {
                throw naming(file.getSubmit(), unfit);
              });
    }
    decideAll(files, OF_MIGRATIONS);
    return history(which);
  }

  private Planned planFile(Submit submit) {
    try {
      return Door.plan(engine, submit);
    } catch (Refused refused) {
      throw requireNonNull(submit.getMigrating()).getGroup().isEmpty()
          ? refused
          : naming(submit, refused.refusal());
    }
  }

  /** Of the history that a request means. */
  private String keyPrefix(HistoryName which) {
    return HistoryKeys.prefix(hasTenants() && !which.shared(), which.name());
  }

  private boolean hasTenants() {
    engine.catchUp();
    return engine.query(view -> NodeReports.pattern(view) != null);
  }

  private NodeReport leave(String name, NodeAction action) {
    decide(new AlterNode(nodeName(name), action, false, List.of(), false), "node " + name);
    engine.await(LEAVING, view -> requireNonNull(view.node(name)).leaving() == null);
    return node(name);
  }

  private NodeReport node(String name) {
    return engine.query(
        view -> NodeReports.node(view, requireNonNull(view.node(name)), engine.hasServer()));
  }

  private static String nodeName(String name) {
    return Refused.unlessValid(() -> Names.require("node", name));
  }

  private TenantRequestReport alter(AlterTenant intent) {
    return tenantRequest(
        Facts.of(decide(intent, "it with lockstep tenant list"), TenantRequestNoted.class)
            .get(0)
            .getRequest()
            .getCall(),
        Duration.ZERO);
  }

  private SagaReport report(String id) {
    return engine.read(
        index -> SagaReports.of(index, find(index.fleet(), id), engine.liveness()::progress));
  }

  private static SagaView find(FleetView view, String id) {
    SagaView saga = view.saga(id);
    if (saga == null) {
      throw new Refused(Objection.UNKNOWN, "fleet " + view.name() + " has no saga " + id);
    }
    return saga;
  }

  private Entry decide(Object request, String subject) {
    return decideAll(List.of(request), subject).get(0);
  }

  /** Throws the first refusal. {@code subject} is what to ask about if no answer comes. */
  private List<Entry> decideAll(List<?> requests, String subject) {
    List<Entry> entries;
    try {
      entries = engine.decide(requests, sender);
    } catch (Log.Unavailable e) {
      throw new Problem(
          "the log has not answered in time, and the request may still take effect; ask about "
              + subject,
          e);
    }
    for (Entry entry : entries) {
      for (Refusal refusal : Facts.of(entry, Refusal.class)) {
        throw refusal.getLine() != null
                && entry.getInput() instanceof Planned planned
                && planned.getSubmit().getMigrating() != null
            ? naming(planned.getSubmit(), refusal)
            : new Refused(refusal);
      }
    }
    return entries;
  }

  /** A line alone would not say which of several files it is in. */
  private static Refused naming(Submit submit, Refusal refusal) {
    GroupLines lines = new GroupLines(submit.getMigrating());
    Optional<GroupLines.Place> place = lines.locate(refusal.getLine());
    return new Refused(
        refusal.getObjection(),
        place.map(GroupLines.Place::line).orElse(refusal.getLine()),
        place.map(GroupLines.Place::file).orElse(submit.getId())
            + ": "
            + lines.reword(refusal.getMessage()));
  }
}
