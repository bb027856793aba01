package dev.lockstep.tenant;

import static java.util.Objects.requireNonNull;

import dev.lockstep.connection.Db;
import dev.lockstep.ledger.TenantLedger;
import dev.lockstep.node.Job;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.plan.Plans;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.TenantCensus;
import dev.lockstep.schemas.TenantState;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.schemas.Wave;
import dev.lockstep.scope.Faults;
import dev.lockstep.scope.Waves;
import dev.lockstep.session.Diagnosis;
import dev.lockstep.session.RaisedError;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Which of a node's tenants a job is for, and what the ledger says of them afterwards. Waves,
 * batches and the tenants that are left out all choose here.
 */
public final class TenantScope {
  /** The tenants of one transaction, and the statements by which it tells the ledger. */
  public record Portion(TenantScope scope, List<Census.Entry> tenants, List<String> marks) {}

  public final Census census;
  private final ScriptRun run;
  private final Job job;
  private final TenantLedger ledger;

  /** Why the script must not run in each of some tenants. */
  private final Map<String, String> excluded = new HashMap<>();

  private TenantScope(ScriptRun run, Census census) {
    this.run = run;
    this.census = census;
    job = run.job;
    ledger = run.ledger.tenants;
    job.work().getExclusions().stream()
        .filter(exclusion -> exclusion.getNode().equals(run.names.node()))
        .forEach(
            exclusion ->
                exclusion.getTenants().forEach(name -> excluded.put(name, exclusion.getProblem())));
  }

  public static TenantScope of(ScriptRun run, Db db) throws SQLException {
    return new TenantScope(run, Census.before(run, db));
  }

  public static List<String> names(List<Census.Entry> tenants) {
    return tenants.stream().map(Census.Entry::name).toList();
  }

  /** Throws if a tenant keeps the script from running. */
  public TenantScope requireNoObstacle() throws RaisedError {
    requireAllIfAsked();
    for (Census.Entry entry : barred()) {
      throw obstacle(entry, "the script cannot run in this tenant");
    }
    return this;
  }

  /** The same for a job that goes on past such tenants. */
  public Faults obstacles() throws RaisedError {
    requireAllIfAsked();
    Faults faults = new Faults();
    for (Census.Entry entry : barred()) {
      Failure failure =
          Diagnosis.of(
              obstacle(entry, "the script cannot run in this tenant"), run.names.node(), run.watch);
      failure.setTenant(entry.name());
      faults.add(failure);
    }
    run.leaveTenant();
    return faults;
  }

  /** Those in which the script is yet to run. */
  public List<Census.Entry> due() {
    if (job.row() == Job.Row.NO_TRIAL && job.isByTenant()) {
      return census.ahead();
    }
    Wave wave = job.work().getWave();
    // The first rehearsal is of them all, so that no trial begins that could not end.
    return job.row() == Job.Row.TRIAL
            && job.isByTenant()
            && (!job.isRehearsal() || requireNonNull(wave).getNumber() > 1)
        ? inWave()
        : runnable();
  }

  /** Those of the job's wave that are not ahead yet. */
  public List<Census.Entry> inWave() {
    Set<String> chosen =
        Waves.tenants(
            requireNonNull(job.work().getWave()),
            run.names.node(),
            names(Stream.concat(census.active().stream(), census.ahead().stream()).toList()),
            !job.isRehearsal());
    return runnable().stream().filter(entry -> chosen.contains(entry.name())).toList();
  }

  /** Those that are left for the batches of a job that has committed. */
  public List<Census.Entry> awaitingBatches() {
    // A founder that has come since the wave's own transaction has no row that could be marked.
    Set<String> unenrolled = Set.copyOf(census.unenrolled());
    return job.row() != Job.Row.VERSION
        ? due().stream().filter(entry -> !unenrolled.contains(entry.name())).toList()
        : census.all().stream()
            .filter(
                entry ->
                    entry.state() == TenantState.BEHIND
                        && entry.finding().mark() == TenantLedger.Mark.DUE
                        && entry.finding().progress().version() == job.version() - 1)
            .toList();
  }

  /** Of the job's own transaction, in which it has made this scope. */
  public Portion own() throws RaisedError {
    List<Census.Entry> due = requireNoObstacle().due();
    if (Plans.has(job.work().getPlan(), Treatment.AUTOCOMMIT)
        && !due.stream().allMatch(tenant -> tenant.finding().hasStepOf(job.uid()))) {
      // A tenant has come since the step ran in the others.
      throw RaisedError.unstaged();
    }
    long before = job.version() - 1;
    List<String> marks = new ArrayList<>();
    mark(
        marks,
        census.all().stream().filter(Census.Entry::hasLapsed).toList(),
        TenantLedger.Mark.LOST,
        before);
    List<String> unenrolled = census.unenrolled();
    if (!unenrolled.isEmpty()) {
      marks.add(ledger.enrolling(unenrolled));
    }
    if (job.row() == Job.Row.VERSION) {
      mark(marks, census.ahead(), TenantLedger.Mark.ACTIVE, 0);
      census.active().stream()
          .filter(entry -> excluded.containsKey(entry.name()))
          .collect(Collectors.groupingBy(entry -> requireNonNull(excluded.get(entry.name()))))
          .forEach(
              (problem, tenants) ->
                  marks.add(
                      ledger.settingBehind(
                          names(tenants),
                          TenantLedger.Mark.ACTIVE,
                          TenantLedger.Progress.level(before),
                          problem)));
      mark(marks, job.isBatched() ? due : List.of(), TenantLedger.Mark.DUE, before);
    } else if (job.isByTenant() && !job.isBatched()) {
      mark(marks, due, TenantLedger.Mark.AHEAD, job.version());
    }
    return new Portion(this, job.isBatched() ? List.of() : due, marks);
  }

  /**
   * Of a transaction that holds the roster. One of these that has changed since the census is left
   * alone.
   */
  public Portion batch(Db db, List<Census.Entry> wanted) throws SQLException {
    Map<String, TenantLedger.Finding> now =
        ledger.find(db, names(wanted)).stream()
            .collect(Collectors.toMap(TenantLedger.Finding::name, finding -> finding));
    List<Census.Entry> tenants =
        wanted.stream()
            .filter(
                entry ->
                    now.containsKey(entry.name()) && entry.finding().isStill(now.get(entry.name())))
            .toList();
    List<String> marks = new ArrayList<>();
    // One that is taken back keeps the trial's version until it has been compared.
    mark(
        marks,
        job.isRehearsal() ? List.of() : tenants,
        job.row() == Job.Row.TRIAL ? TenantLedger.Mark.AHEAD : TenantLedger.Mark.ACTIVE,
        job.row() == Job.Row.VERSION ? 0 : job.version());
    return new Portion(this, tenants, marks);
  }

  /**
   * As the tenants are once the job's own transaction has committed. A rehearsal sets none behind,
   * and only does not count those that fail.
   */
  public TenantCensus summary(Faults more) {
    Set<String> failing = new HashSet<>(excluded.keySet());
    more.list()
        .forEach(fault -> fault.getTargets().forEach(target -> failing.add(target.getTenant())));
    List<Census.Entry> failed =
        census.active().stream()
            .filter(entry -> !entry.stopsSagas() && failing.contains(entry.name()))
            .toList();
    boolean setsBehind = job.row() == Job.Row.VERSION && !job.isRehearsal();
    TenantCensus summary =
        census.summary(
            !setsBehind
                ? List.of()
                : failed.stream()
                    .map(
                        entry ->
                            new Census.Entry(
                                TenantState.BEHIND,
                                entry
                                    .finding()
                                    .withProblem(excluded.getOrDefault(entry.name(), ""))))
                    .toList());
    summary.setActive(summary.getActive() - (setsBehind ? 0 : failed.size()));
    Wave wave = job.work().getWave();
    if (job.row() != Job.Row.VERSION && wave != null && job.isByTenant()) {
      summary.setAhead(
          summary.getAhead() + (job.isRehearsal() || job.isBatched() ? 0 : due().size()));
      summary.setNamed(
          wave.getTenants().stream()
              .filter(
                  name ->
                      !failing.contains(name)
                          && census
                              .find(name)
                              .filter(
                                  entry ->
                                      entry.state() == TenantState.ACTIVE
                                          || entry.state() == TenantState.AHEAD)
                              .isPresent())
              .toList());
    }
    return summary;
  }

  private List<Census.Entry> runnable() {
    return census.active().stream()
        .filter(entry -> !excluded.containsKey(entry.name()) && !isBarred(entry))
        .toList();
  }

  private List<Census.Entry> barred() {
    return census.all().stream()
        .filter(entry -> isBarred(entry) && !excluded.containsKey(entry.name()))
        .toList();
  }

  /** A version that is decided may be from the time of another pattern. */
  private boolean isBarred(Census.Entry entry) {
    return entry.stopsSagas() && !(run.decided && entry.finding().usable());
  }

  private void requireAllIfAsked() throws RaisedError {
    for (Census.Entry entry :
        run.options().getRequireAll() && !run.decided
            ? census.leftOut()
            : List.<Census.Entry>of()) {
      if (!entry.stopsSagas()) {
        throw obstacle(entry, "--require-all was given, and this tenant is " + census.word(entry));
      }
    }
  }

  private RaisedError obstacle(Census.Entry entry, String message) {
    run.failIn(entry.name());
    return new RaisedError(Cause.SCRIPT, null, message, census.advice(entry, run.names.node()));
  }

  private void mark(
      List<String> marks, List<Census.Entry> tenants, TenantLedger.Mark mark, long version) {
    if (!tenants.isEmpty()) {
      marks.add(ledger.marking(names(tenants), mark, version));
    }
  }
}
