package dev.lockstep.probe;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.lockstep.document.FailureReport;
import dev.lockstep.document.LivePlanReport;
import dev.lockstep.document.LivePlanReportEntryBuilder;
import dev.lockstep.input.Refused;
import dev.lockstep.input.Secrets;
import dev.lockstep.reason.Failures;
import dev.lockstep.report.NodeReports;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Excuse;
import dev.lockstep.schemas.Forecast;
import dev.lockstep.schemas.Kind;
import dev.lockstep.schemas.LockNeed;
import dev.lockstep.schemas.LockRoom;
import dev.lockstep.schemas.Objection;
import dev.lockstep.schemas.Outlook;
import dev.lockstep.schemas.Plan;
import dev.lockstep.schemas.Question;
import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.Way;
import dev.lockstep.schemas.Work;
import dev.lockstep.state.NodeView;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The report of {@code plan --live}: every member's outlook on some scripts, put together. */
public final class LivePlans {
  private static final Duration PATIENCE = Duration.ofSeconds(100);

  /** The steps of a script, as its workers would get them. */
  public record Script(String name, List<Work> steps) {}

  private record Place(int work, int position) {}

  private record Said(String node, Forecast forecast) {}

  private final Map<Place, List<Said>> said = new HashMap<>();

  /** The nodes of one instance share its lock table. */
  private final Map<String, Map<String, Outlook>> instances = new LinkedHashMap<>();

  private LivePlans() {}

  public static LivePlanReport of(Inquirer fleet, List<Script> scripts) {
    List<NodeView> members =
        fleet.query(NodeReports::listed).stream().filter(NodeView::isMember).toList();
    List<Work> works = scripts.stream().flatMap(script -> script.steps().stream()).toList();
    if (members.isEmpty()) {
      throw new Refused(
          Objection.CONFLICT, "the fleet has no member to ask; lockstep nodes says why");
    }
    Map<String, Object> answers =
        works.isEmpty()
            ? Map.of()
            : fleet.ask(
                members.stream().filter(NodeView::up).map(NodeView::name).toList(),
                new Inquirer.Inquiry(Question.PLAN, List.of(), List.of(), null, "", works),
                PATIENCE);
    LivePlans plans = new LivePlans();
    List<FailureReport> silent = new ArrayList<>();
    for (NodeView member : works.isEmpty() ? List.<NodeView>of() : members) {
      Object answer = answers.get(member.name());
      if (answer instanceof Outlook outlook) {
        plans.take(member, outlook);
      } else {
        silent.add(
            requireNonNull(
                FailureReport.of(
                    Failures.of(
                        Cause.TRANSIENT,
                        member.name(),
                        answer instanceof Excuse excuse
                            ? excuse.getMessage()
                            : requireNonNullElse(
                                member.reason(), "its worker has not answered")))));
      }
    }
    List<LivePlanReport.Script> reports = new ArrayList<>();
    int first = 0;
    for (Script script : scripts) {
      reports.add(plans.report(script, first));
      first += script.steps().size();
    }
    return new LivePlanReport(
        reports.stream()
            .flatMap(script -> script.statements().stream())
            .anyMatch(entry -> !entry.obstacles().isEmpty()),
        reports,
        silent);
  }

  private void take(NodeView member, Outlook outlook) {
    outlook
        .getForecasts()
        .forEach(
            forecast ->
                said.computeIfAbsent(
                        new Place(forecast.getWork(), forecast.getPosition()),
                        place -> new ArrayList<>())
                    .add(new Said(member.name(), forecast)));
    // Without a server no fence is held, and so no instance has a number.
    Announced announced = requireNonNull(member.announced());
    instances
        .computeIfAbsent(
            announced.getServer() != 0 || announced.getSite() == null
                ? "" + announced.getServer()
                : announced.getSite().getAddress(),
            instance -> new LinkedHashMap<>())
        .put(member.name(), outlook);
  }

  private LivePlanReport.Script report(Script script, int first) {
    List<LivePlanReport.Entry> entries = new ArrayList<>();
    List<LivePlanReport.LockTable> tables = new ArrayList<>();
    for (int step = 0; step < script.steps().size(); step++) {
      Work work = script.steps().get(step);
      List<LivePlanReport.Obstacle> full = new ArrayList<>();
      for (Map<String, Outlook> instance : instances.values()) {
        weighLocks(instance, first + step, work.getPlan(), tables, full);
      }
      List<Statement> statements = work.getPlan().getStatements();
      for (int position = 0; position < statements.size(); position++) {
        if (statements.get(position).getKind() != Kind.SETTING) {
          entries.add(
              entry(
                      work,
                      statements.get(position),
                      said.getOrDefault(new Place(first + step, position), List.of()),
                      full)
                  .withStep(step + 1));
          full.clear();
        }
      }
    }
    return new LivePlanReport.Script(
        script.name(),
        entries,
        tables.stream()
            .max(
                Comparator.comparingDouble(
                    table -> (double) table.locks() / Math.max(1, table.room())))
            .orElse(null));
  }

  private static void weighLocks(
      Map<String, Outlook> instance,
      int work,
      Plan plan,
      List<LivePlanReport.LockTable> tables,
      List<LivePlanReport.Obstacle> full) {
    long locks =
        instance.values().stream()
            .flatMap(outlook -> outlook.getLocks().stream())
            .filter(need -> need.getWork() == work)
            .mapToLong(LockNeed::getLocks)
            .sum();
    LockRoom room = instance.values().iterator().next().getRoom();
    LockSpace space = new LockSpace(room.getSetting(), room.getSlots());
    long free = space.usable() - room.getUsed();
    List<String> nodes = List.copyOf(instance.keySet());
    if (locks > 0) {
      tables.add(new LivePlanReport.LockTable(nodes, locks, free, locks <= free));
    }
    if (locks > 0 && locks > free) {
      full.add(
          new LivePlanReport.Obstacle(
              nodes,
              null,
              "the tenants do not fit PostgreSQL's lock table: the transaction would take about "
                  + locks
                  + " locks, and there is room for "
                  + free
                  + ". It needs max_locks_per_transaction = "
                  + space.settingFor(locks + room.getUsed())
                  + ", and that is "
                  + space.setting(),
              LockSpace.wayOn(plan, "N")));
    }
  }

  private static LivePlanReport.Entry entry(
      Work work, Statement statement, List<Said> all, List<LivePlanReport.Obstacle> ofStep) {
    Map<List<@Nullable String>, List<String>> obstacles = new LinkedHashMap<>();
    all.forEach(
        each ->
            each.forecast()
                .getObstacles()
                .forEach(
                    failure ->
                        obstacles
                            .computeIfAbsent(
                                Arrays.asList(
                                    failure.getTenant(), failure.getMessage(), failure.getHint()),
                                same -> new ArrayList<>())
                            .add(each.node())));
    LivePlanReportEntryBuilder entry =
        LivePlanReportEntryBuilder.builder()
            .line(statement.getLine())
            .sql(Secrets.mask(work.getSql().substring(statement.getStart(), statement.getEnd())))
            .way(
                all.stream()
                    .map(each -> each.forecast().getWay())
                    .max(Comparator.naturalOrder())
                    .orElse(Way.AS_WRITTEN))
            .disk(all.stream().mapToLong(each -> each.forecast().getDisk()).max().orElse(0))
            .obstacles(
                Stream.concat(
                        ofStep.stream(),
                        obstacles.entrySet().stream()
                            .map(
                                each ->
                                    new LivePlanReport.Obstacle(
                                        each.getValue(),
                                        each.getKey().get(0),
                                        requireNonNull(each.getKey().get(1)),
                                        each.getKey().get(2))))
                    .toList());
    all.stream()
        .max(Comparator.comparingLong(each -> each.forecast().getSize()))
        .ifPresent(
            largest -> {
              Forecast forecast = largest.forecast();
              entry
                  .table(forecast.getTable())
                  .node(forecast.getTable() == null ? null : largest.node())
                  .tenant(forecast.getTenant())
                  .bytes(forecast.getSize())
                  .rows(forecast.getRows())
                  .rowsChanged(forecast.getReached())
                  .lock(forecast.getLock());
            });
    return entry.build();
  }
}
