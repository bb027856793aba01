package dev.lockstep.tasks;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.lockstep.connection.Db;
import dev.lockstep.input.Texts;
import dev.lockstep.ledger.TenantLedger;
import dev.lockstep.reason.Failures;
import dev.lockstep.schemas.AlterTenant;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.ChangeTenant;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Tenancy;
import dev.lockstep.schemas.TenantAction;
import dev.lockstep.schemas.TenantState;
import dev.lockstep.schemas.TrialRow;
import dev.lockstep.tenant.Census;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Does what a request about tenants asks, and says why where it does not. It can be run again after
 * any failure.
 */
final class TenantChanges {

  private final TenantSteps steps;
  private final TenantLedger ledger;
  private final ChangeTenant order;
  private final AlterTenant request;
  private final Supplier<CatchUpSlice.Source> changes;
  private final Map<String, Long> peers = new LinkedHashMap<>();
  private long longestFailure;

  TenantChanges(TenantSteps steps, ChangeTenant order, Supplier<CatchUpSlice.Source> changes) {
    this.steps = steps;
    this.ledger = steps.ledger().tenants;
    this.order = order;
    this.request = order.getRequest();
    this.changes = changes;
  }

  @Nullable Failure run() throws SQLException, InterruptedException {
    AtomicReference<Census> taken = new AtomicReference<>();
    Failure failure =
        steps.take(
            db -> {
              if (!request.getName().isEmpty() || !ledger.batching) {
                ledger.claimDue(db, request.getName());
              }
              taken.set(Census.take(db, steps.ledger(), order.getTenancy()));
            });
    if (failure != null) {
      return failure;
    }
    Census census = requireNonNull(taken.get());
    peers.putAll(TenantActivation.peers(census));
    dropAbandoned(census);
    if (request.getAction() == TenantAction.REMOVE || request.getAction() == TenantAction.FORGET) {
      return about(request.getName(), steps.take(this::remove));
    }
    if (!request.getName().isEmpty()) {
      return add(census, request.getName());
    }
    List<Failure> failures = new ArrayList<>();
    for (Census.Entry entry : census.all()) {
      if (!steps.isInterrupted()
          && (request.getAdopt()
              ? entry.state() == TenantState.UNKNOWN && !entry.finding().empty()
              : census.catchesUp(entry))) {
        Optional.ofNullable(add(census, entry.name())).ifPresent(failures::add);
      }
    }
    if (failures.size() > 1) {
      failures
          .get(0)
          .setDetail(
              Texts.count(failures.size(), "tenant")
                  + " failed: "
                  + Texts.names(failures.stream().map(Failure::getTenant).toList()));
    }
    return failures.stream().findFirst().orElse(null);
  }

  /**
   * A node does one request at a time, so any other hidden schema is one that could not be dropped.
   */
  private void dropAbandoned(Census census) throws SQLException, InterruptedException {
    for (Census.Entry entry : census.all()) {
      boolean isResumed =
          entry.state() == TenantState.ADDING
              && request.getAction() == TenantAction.ADD
              && entry.name().equals(request.getName());
      if (entry.finding().mark() == TenantLedger.Mark.ADDING && !isResumed) {
        var unused = TenantCatchUp.dropHidden(steps, entry.name());
      }
    }
  }

  private @Nullable Failure add(Census census, String name)
      throws SQLException, InterruptedException {
    Census.Entry entry = census.find(name).orElse(null);
    TenantState state = entry == null ? TenantState.MISSING : entry.state();
    boolean exists = state != TenantState.MISSING && state != TenantState.ADDING;
    if (state == TenantState.ACTIVE
        || state == TenantState.AHEAD
        || (state == TenantState.BEHIND
            && requireNonNull(entry).finding().mark() == TenantLedger.Mark.DUE)) {
      return null;
    }
    if (entry != null && exists && !entry.finding().usable()) {
      return refusal(name, "the worker's role lacks USAGE on its schema", null);
    }
    if (entry != null && state == TenantState.BARRED) {
      return refusal(name, "scripts cannot run in it", census.advice(entry, steps.names().node()));
    }
    if (request.getAdopt()) {
      return entry == null || !exists
          ? refusal(name, "there is no such schema to adopt", "Without --adopt it is made.")
          : adopt(entry);
    }
    if (entry != null
        && (state == TenantState.ADDING
            || ((state == TenantState.BEHIND || state == TenantState.REMOVED)
                && entry.hasKnownVersion()))) {
      return catchUp(
          name,
          entry.finding().progress(),
          exists ? TenantCatchUp.Start.FILLED : TenantCatchUp.Start.HIDDEN);
    }
    if (entry != null && exists && !entry.finding().empty()) {
      return refusal(
          name,
          "the schema exists, and Lockstep does not know its version",
          "If it is level, give --adopt. If it is older, also give --at VERSION.");
    }
    if (!census.canMakeTenants() && !request.getAsIs()) {
      return refusal(
          name,
          "the tenants began before the fleet's log, or some of their migrations were only recorded, so the log cannot make a whole tenant",
          "Give the fleet a script that makes one, with lockstep tenant base. Or make the schema yourself, and give --adopt.");
    }
    Tenancy tenancy = order.getTenancy();
    return catchUp(
        name,
        new TenantLedger.Progress(
            Math.max(0, tenancy.getBaseFrom() - 1),
            tenancy.getBaseTo(),
            tenancy.getBaseFrom() > 0 || census.isFounding(),
            true),
        exists ? TenantCatchUp.Start.EMPTY : TenantCatchUp.Start.HIDDEN);
  }

  private @Nullable Failure adopt(Census.Entry entry) throws SQLException, InterruptedException {
    long claimed = requireNonNullElse(request.getAt(), 0L);
    long version = steps.ledger().version(steps.fence().acting);
    if (claimed > version) {
      return refusal(entry.name(), "--at is above the node's version, " + version, null);
    }
    if (peers.isEmpty() && !request.getAsIs()) {
      return refusal(
          entry.name(),
          "the node has no tenant to compare it with",
          "lockstep drift compares it with the other nodes' tenants. Then give --as-is too.");
    }
    TenantLedger.Progress before = entry.finding().progress();
    boolean known =
        (entry.state() == TenantState.BEHIND || entry.state() == TenantState.REMOVED)
            && entry.hasKnownVersion();
    if (known && claimed > before.version() && !request.getAsIs()) {
      return refusal(
          entry.name(),
          "the ledger knows that it is at version " + before.version(),
          "Without --adopt it is given the later versions. If you have applied them by hand, give --as-is too.");
    }
    // A request that is repeated must not run again what the first has applied.
    boolean resumes = known && entry.state() == TenantState.BEHIND && before.version() >= claimed;
    return catchUp(
        entry.name(),
        new TenantLedger.Progress(
            resumes ? before.version() : claimed,
            resumes ? before.baseUntil() : 0,
            true,
            resumes && before.isNew()),
        TenantCatchUp.Start.FILLED);
  }

  private @Nullable Failure catchUp(
      String name, TenantLedger.Progress from, TenantCatchUp.Start start)
      throws SQLException, InterruptedException {
    long began = System.nanoTime();
    try (CatchUpSlice.Source source = changes.get()) {
      Failure failure =
          new TenantCatchUp(
                  steps,
                  order,
                  source,
                  name,
                  start,
                  from,
                  new TenantActivation(steps, order, changes, peers))
              .run();
      longestFailure =
          failure == null ? longestFailure : Math.max(longestFailure, System.nanoTime() - began);
      return about(name, failure);
    }
  }

  /** How long a tenant may have been locked in vain. */
  Duration longestFailure() {
    return Duration.ofNanos(longestFailure);
  }

  private void remove(Db db) throws SQLException {
    db.execute(
        "SET lock_timeout = 0; BEGIN ISOLATION LEVEL READ COMMITTED; "
            + TenantLedger.CHANGE_ROSTER);
    long version = steps.ledger().version(db);
    Optional<TrialRow> whole = steps.wholeTrial(db, version);
    if (whole.isPresent()) {
      throw TenantSteps.onTrial("the node has become", whole.get());
    }
    boolean forgets = request.getAction() == TenantAction.FORGET;
    Census census = Census.take(db, steps.ledger(), order.getTenancy());
    Census.Entry entry = census.find(request.getName()).orElse(null);
    List<String> name = List.of(request.getName());
    if (entry != null) {
      db.send(
          switch (entry.state()) {
            // Before the first script nobody knows what it has. An import may yet say what the
            // others have.
            case ACTIVE, BARRED ->
                ledger.writing(
                    name,
                    TenantLedger.Mark.REMOVED,
                    census.isFounding() || forgets
                        ? TenantLedger.Progress.UNKNOWN
                        : TenantLedger.Progress.level(version));
            case BEHIND, REMOVED ->
                ledger.writing(
                    name,
                    TenantLedger.Mark.REMOVED,
                    forgets || !entry.hasKnownVersion()
                        ? TenantLedger.Progress.UNKNOWN
                        : entry.finding().progress());
            case AHEAD ->
                throw TenantSteps.onTrial(
                    "it is", steps.ledger().trial.at(db, version + 1).orElseThrow());
            case NEW, UNKNOWN ->
                ledger.writing(name, TenantLedger.Mark.REMOVED, TenantLedger.Progress.UNKNOWN);
            case MISSING -> ledger.forgetting(name);
            case ADDING -> "SELECT";
          });
    }
    db.execute("SET LOCAL synchronous_commit = on; COMMIT");
  }

  private Failure refusal(String tenant, String message, @Nullable String hint) {
    return Failure.newBuilder(Failures.of(Cause.SCRIPT, steps.names().node(), message))
        .setTenant(tenant)
        .setHint(hint)
        .build();
  }

  private static @Nullable Failure about(String tenant, @Nullable Failure failure) {
    return failure == null ? null : Failure.newBuilder(failure).setTenant(tenant).build();
  }
}
