package dev.lockstep.tenant;

import static java.util.Objects.requireNonNull;

import dev.lockstep.catalog.QualifiedNames;
import dev.lockstep.connection.Db;
import dev.lockstep.document.Commands;
import dev.lockstep.input.TenantPattern;
import dev.lockstep.input.Texts;
import dev.lockstep.ledger.Ledger;
import dev.lockstep.ledger.TenantLedger;
import dev.lockstep.node.Job;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.schemas.Tenancy;
import dev.lockstep.schemas.Tenant;
import dev.lockstep.schemas.TenantCensus;
import dev.lockstep.schemas.TenantState;
import java.sql.SQLException;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A node's tenants at one moment, each with its state. */
public final class Census {
  private static final int EXAMPLES = 5;

  /** A tenant, and what the ledger and the catalogs have said of it. */
  public record Entry(TenantState state, TenantLedger.Finding finding) {
    public String name() {
      return finding.name();
    }

    public boolean isLeftOut() {
      return state == TenantState.NEW
          || state == TenantState.BEHIND
          || state == TenantState.UNKNOWN;
    }

    /** For one that is behind or removed. */
    public boolean hasKnownVersion() {
      return finding.holds()
          && finding.progress().version() != TenantLedger.Progress.UNKNOWN.version();
    }

    /**
     * It has lost some of its tables, by hand or to a restore that is under way or has half failed.
     * Nobody can tell which.
     */
    boolean isDamaged() {
      return hasLapsed() && finding.sameSchema() && (finding.partlyThere() || finding.empty());
    }

    public boolean stopsSagas() {
      return state == TenantState.BARRED || isDamaged();
    }

    /** The ledger takes it for active, and it is not. */
    public boolean hasLapsed() {
      return (finding.mark() == TenantLedger.Mark.ACTIVE
              || finding.mark() == TenantLedger.Mark.AHEAD)
          && (state == TenantState.UNKNOWN || state == TenantState.MISSING);
    }
  }

  private final Tenancy tenancy;
  private final TenantPattern pattern;
  private final boolean founding;

  /** The founders are those whose history was imported, and no schema that has come since. */
  private final boolean imported;

  /** The last version that has run in the tenants, or is about to. */
  private final long lastVersion;

  private final Map<String, Entry> entries = new LinkedHashMap<>();

  /** The founders that are ahead were empty before their wave. */
  private boolean aheadBeganEmpty;

  /**
   * While {@code founding}, no script has run in the tenants yet, so any schema that matches is
   * level.
   */
  private Census(
      List<TenantLedger.Finding> findings, Tenancy tenancy, boolean founding, long lastVersion) {
    this.lastVersion = lastVersion;
    this.tenancy = tenancy;
    this.pattern = new TenantPattern(tenancy.getPattern());
    this.founding = founding;
    imported =
        tenancy.getPartial()
            && findings.stream()
                .anyMatch(
                    finding -> finding.mark() == TenantLedger.Mark.ACTIVE && !finding.empty());
    findings.forEach(
        finding ->
            state(finding)
                .ifPresent(state -> entries.put(finding.name(), new Entry(state, finding))));
  }

  /** As of the node's last commit. */
  public static Census take(Db db, Ledger ledger, Tenancy tenancy) throws SQLException {
    long last = ledger.tenants.lastVersion(db);
    boolean founding =
        tenancy.getSince() == 0 ? last == 0 : ledger.version(db) < tenancy.getSince();
    return new Census(ledger.tenants.find(db), tenancy, founding, last);
  }

  /** For a job that is yet to run its script. */
  static Census before(ScriptRun run, Db db) throws SQLException {
    Tenancy tenancy = requireNonNull(run.job.work().getTenancy());
    run.ledger.tenants.open(run.fence);
    Census census =
        new Census(
            run.ledger.tenants.find(db),
            tenancy,
            // An undo script is for the tenants that its trial has enrolled.
            run.job.row() != Job.Row.NO_TRIAL
                && (tenancy.getSince() == 0 || tenancy.getSince() == run.job.version()),
            run.job.version());
    census.aheadBeganEmpty =
        census.founding
            && !census.ahead().isEmpty()
            && !run.ledger.trial.isPartial(run.fence.acting, run.job);
    run.fence.showTenants(census.active().size() + census.ahead().size());
    return census;
  }

  public Collection<Entry> all() {
    return entries.values();
  }

  public Optional<Entry> find(String name) {
    return Optional.ofNullable(entries.get(name));
  }

  /** Those that are at the node's version. */
  public List<Entry> active() {
    return all().stream()
        .filter(entry -> entry.state() == TenantState.ACTIVE || entry.state() == TenantState.BARRED)
        .toList();
  }

  public List<Entry> ahead() {
    return all().stream().filter(entry -> entry.state() == TenantState.AHEAD).toList();
  }

  /** Those that sagas do not run in, and that someone should hear of. */
  public List<Entry> leftOut() {
    return all().stream()
        .filter(entry -> entry.isLeftOut() || entry.stopsSagas() || lacksVersions(entry))
        .toList();
  }

  /** The founders that the ledger does not have yet, as they are now. */
  public List<String> unenrolled() {
    return active().stream()
        .filter(
            entry -> entry.finding().mark() != TenantLedger.Mark.ACTIVE || !entry.finding().holds())
        .map(Entry::name)
        .toList();
  }

  /** The OIDs of the schemas that are or were tenants, by their names. */
  public Map<String, Long> schemas(Predicate<Entry> which) {
    Map<String, Long> schemas = new LinkedHashMap<>();
    all().stream()
        .filter(entry -> entry.finding().schema() != 0 && which.test(entry))
        .forEach(entry -> schemas.put(entry.name(), entry.finding().schema()));
    return schemas;
  }

  public boolean isFounding() {
    return founding;
  }

  /** Whether the log holds all that a tenant is made of. */
  public boolean canMakeTenants() {
    return !tenancy.getPartial() || tenancy.getBaseFrom() > 0;
  }

  /** Whether it is caught up after the next saga, without anyone's word. */
  public boolean catchesUp(Entry entry) {
    TenantLedger.Finding finding = entry.finding();
    // One that has failed to match the others would only fail again.
    boolean awaitsPerson =
        !finding.usable() || (finding.progress().mustMatch() && finding.problem() != null);
    return !awaitsPerson
        && (entry.state() == TenantState.BEHIND
            || (entry.state() == TenantState.NEW && canMakeTenants()));
  }

  /**
   * A qualified name with the pattern in the place of its tenant, so that all tenants' read the
   * same.
   */
  public String generalise(String name) {
    return QualifiedNames.schemaOf(name)
        .filter(entries::containsKey)
        .map(schema -> tenancy.getPattern() + QualifiedNames.afterSchema(name))
        .orElse(name);
  }

  public TenantCensus summary() {
    return summary(List.of());
  }

  /** {@code failed} are active ones that are being set behind. */
  TenantCensus summary(List<Entry> failed) {
    List<Entry> leftOut = Stream.concat(failed.stream(), leftOut().stream()).toList();
    List<Entry> gone =
        all().stream()
            .filter(entry -> entry.hasLapsed() && entry.state() == TenantState.MISSING)
            .toList();
    return new TenantCensus(
        (int) active().stream().filter(entry -> !entry.stopsSagas()).count()
            + ahead().size()
            - failed.size(),
        leftOut.size(),
        leftOut.stream()
            .limit(EXAMPLES)
            .map(
                entry ->
                    entry.name()
                        + " ("
                        + (catchesUp(entry) && entry.finding().problem() == null
                            ? word(entry) + ", and is caught up next"
                            : word(entry))
                        + ")")
            .toList(),
        gone.size(),
        gone.stream().limit(EXAMPLES).map(Entry::name).toList(),
        !failed.isEmpty()
            || all().stream()
                .anyMatch(entry -> catchesUp(entry) || entry.state() == TenantState.ADDING),
        founding
            ? (int) active().stream().filter(entry -> entry.finding().empty()).count()
                + (aheadBeganEmpty ? ahead().size() : 0)
            : 0,
        ahead().size(),
        List.of());
  }

  /** {@code version} is the node's. */
  public Tenant describe(Entry entry, String node, long version) {
    Long own =
        switch (entry.state()) {
          case ACTIVE, BARRED -> Long.valueOf(version);
          case AHEAD -> Long.valueOf(entry.finding().progress().version());
          case NEW, UNKNOWN -> null;
          case BEHIND, ADDING, MISSING ->
              Long.valueOf(entry.hasLapsed() ? version : entry.finding().progress().version());
          case REMOVED ->
              entry.hasKnownVersion() ? Long.valueOf(entry.finding().progress().version()) : null;
        };
    return new Tenant(entry.name(), entry.state(), own, advice(entry, node), entry.stopsSagas());
  }

  /** What is the matter with it, and what to do. */
  public @Nullable String advice(Entry entry, String node) {
    TenantLedger.Finding finding = entry.finding();
    String add = "lockstep tenant add " + Commands.quote(entry.name()) + " --on " + node;
    String remove = "lockstep tenant remove " + Commands.quote(entry.name());
    if (!finding.usable() && (entry.isLeftOut() || entry.stopsSagas())) {
      return "The worker's role lacks USAGE on its schema. Grant that, or run: " + remove;
    }
    return switch (entry.state()) {
      case ACTIVE, ADDING -> null;
      case AHEAD -> "It has the change of a trial, and is ahead on purpose.";
      case REMOVED ->
          !lacksVersions(entry)
              ? null
              : "It has missed the versions since its removal. To bring it back: "
                  + add
                  + ". If it is gone for good: "
                  + remove
                  + " --forget";
      case NEW ->
          canMakeTenants()
              ? "It is empty, and is caught up after the next saga, or now by: " + add
              : "It is empty, and the fleet has no script that makes a whole tenant; see lockstep tenant base --help";
      case BEHIND ->
          finding.problem() != null
              ? "It cannot catch up: " + finding.problem() + ". Once that is mended: " + add
              : (finding.mark() == TenantLedger.Mark.DUE
                      ? "It waits for its batch"
                      : "It is catching up")
                  + ". To go on now: "
                  + add;
      case UNKNOWN ->
          wasGivenUp(finding)
              ? "Sagas leave it out, because "
                  + finding.problem()
                  + ": "
                  + add
                  + " --adopt --at VERSION"
              : entry.isDamaged()
                  ? "Some of its tables were dropped or replaced outside Lockstep, so sagas abort. Once it is level: "
                      + add
                      + " --adopt; if it was restored, also give --at VERSION. To go on without it: "
                      + remove
                  : finding.empty()
                      ? "It has been emptied. Restore it and adopt it, or make it anew with: " + add
                      : (finding.mark() == null
                              ? "Lockstep has not made it, and does not know its version"
                              : "Its tables have been replaced, as by a restore, so its version is not known")
                          + ". If it is level: "
                          + add
                          + " --adopt; if it is older, also give --at VERSION";
      case BARRED ->
          tenancy.getPattern().isEmpty()
              ? "The fleet has lost its pattern. Give it again, with --tenants."
              : "It does not match the pattern "
                  + tenancy.getPattern()
                  + ". Correct --tenants, or run: "
                  + remove;
      case MISSING ->
          "Its schema was dropped or renamed"
              + (wasGivenUp(finding) ? ", and " + finding.problem() : "")
              + ". To forget it: "
              + remove;
    };
  }

  /** Empty for a schema that is no tenant. */
  private Optional<TenantState> state(TenantLedger.Finding finding) {
    TenantLedger.Mark mark = finding.mark();
    if (finding.schema() == 0) {
      return mark == TenantLedger.Mark.REMOVED
          ? Optional.empty()
          : Optional.of(
              mark == TenantLedger.Mark.ADDING ? TenantState.ADDING : TenantState.MISSING);
    }
    if (mark == TenantLedger.Mark.REMOVED && (finding.holds() || finding.sameSchema())) {
      return Optional.of(TenantState.REMOVED);
    }
    if ((mark == TenantLedger.Mark.BEHIND || mark == TenantLedger.Mark.DUE) && finding.holds()) {
      return Optional.of(TenantState.BEHIND);
    }
    if (mark == TenantLedger.Mark.AHEAD && finding.holds()) {
      return Optional.of(TenantState.AHEAD);
    }
    boolean matches = pattern.matches(finding.name());
    boolean isNew =
        finding.empty()
            && (mark == null
                || mark == TenantLedger.Mark.REMOVED
                || mark == TenantLedger.Mark.ADDING);
    if ((mark == TenantLedger.Mark.ACTIVE && finding.holds())
        || (founding && !imported && matches && !(isNew && tenancy.getPartial()))) {
      return Optional.of(matches && finding.usable() ? TenantState.ACTIVE : TenantState.BARRED);
    }
    return matches || mark == TenantLedger.Mark.ACTIVE
        ? Optional.of(isNew ? TenantState.NEW : TenantState.UNKNOWN)
        : Optional.empty();
  }

  /** Its state, and why it is behind if it is. */
  public String word(Entry entry) {
    String problem = entry.state() == TenantState.BEHIND ? entry.finding().problem() : null;
    return Texts.word(entry.state())
        + (problem != null
            ? ": " + Texts.clip(problem, 200)
            : entry.state() == TenantState.REMOVED ? ", and behind" : "");
  }

  private static boolean wasGivenUp(TenantLedger.Finding finding) {
    return finding.mark() == TenantLedger.Mark.LOST && finding.problem() != null;
  }

  private boolean lacksVersions(Entry entry) {
    return entry.state() == TenantState.REMOVED
        && entry.hasKnownVersion()
        && entry.finding().progress().version() < lastVersion;
  }
}
