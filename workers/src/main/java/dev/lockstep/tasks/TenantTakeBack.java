package dev.lockstep.tasks;

import static java.util.Objects.requireNonNull;

import dev.lockstep.connection.Db;
import dev.lockstep.connection.Replies;
import dev.lockstep.ledger.Ledger;
import dev.lockstep.ledger.TenantLedger;
import dev.lockstep.node.Job;
import dev.lockstep.node.Task;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.reason.Failures;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.FailedTarget;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Fault;
import dev.lockstep.schemas.Inspect;
import dev.lockstep.schemas.Inspected;
import dev.lockstep.schemas.TakeBack;
import dev.lockstep.schemas.TakenBack;
import dev.lockstep.schemas.TrialRow;
import dev.lockstep.scope.Faults;
import dev.lockstep.script.BatchCommits;
import dev.lockstep.script.ScriptErrors;
import dev.lockstep.script.TenantBatches;
import dev.lockstep.session.Sessions;
import dev.lockstep.tenant.Census;
import dev.lockstep.tenant.TenantScope;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Takes a trial's change back in the tenants that are ahead. One that is not level afterwards is
 * left out until a person adopts it, and keeps no other. It can be run again after any failure.
 */
final class TenantTakeBack {
  /** Several, so that one tenant's drift does not count against another. */
  private static final int PEERS = 3;

  private final NodeTasks node;
  private final Ledger ledger;
  private final Sessions sessions;
  private final TakeBack order;
  private final Faults faults = new Faults();

  TenantTakeBack(NodeTasks node, Ledger ledger, Sessions sessions, TakeBack order) {
    this.node = node;
    this.ledger = ledger;
    this.sessions = sessions;
    this.order = order;
  }

  /** {@code undo} is null if there is no undo script. */
  TakenBack run(@Nullable Job undo, Runnable copied) throws SQLException {
    // The undo script's temporary names are those of the script.
    Failure failure = order.getForget() ? null : node.cleanup().dropLeftovers(order.getSaga());
    if (failure == null && node.hasTrial(order)) {
      failure = undo == null ? null : undo(undo, copied);
      failure = failure == null ? node.failureOf(this::conclude, node::diagnose) : failure;
    }
    return new TakenBack(
        order.getSaga(),
        Inspected.newBuilder()
            .setCall(order.getInspect().getCall())
            .setFailure(
                failure != null && failure.getCause() == Cause.SCRIPT
                    ? TrialTasks.passing(failure)
                    : failure)
            .build(),
        node.cleanup().leftovers().contains(order.getSaga()),
        faults.list());
  }

  /** The fleet retries for a tenant that is locked. */
  private @Nullable Failure undo(Job job, Runnable copied) throws SQLException {
    ScriptRun run = node.begin(job, true);
    Failure failure =
        node.failureOf(
            db -> {
              TenantBatches batches =
                  new BatchCommits(run, sessions, db, copied).run(Duration.ZERO);
              for (Fault fault : batches.failed.list()) {
                giveUp(
                    db,
                    fault.getTargets().stream().map(FailedTarget::getTenant).toList(),
                    "whose undo script has failed ("
                        + Failures.describeAlone(fault.getFailure())
                        + ")");
              }
              if (batches.blocked.count() > 0 || batches.failed.areTooMany()) {
                throw new ScriptErrors.Explained(
                    batches.blocked.first().or(batches.failed::first).orElseThrow());
              }
            },
            error -> ScriptErrors.of(error, run));
    return failure != null ? failure : node.cleanup().on(new Task.Sweeping(job)).getFailure();
  }

  private void conclude(Db db) throws SQLException {
    Inspect inspect = order.getInspect();
    Census census = Census.take(db, ledger, requireNonNull(inspect.getTenancy()));
    giveUp(db, TenantScope.names(census.ahead()), "which no undo script has taken back");
    giveUp(
        db,
        TenantScope.names(
            census.all().stream()
                .filter(
                    entry -> entry.hasLapsed() && entry.finding().mark() == TenantLedger.Mark.AHEAD)
                .toList()),
        "and was renamed, dropped or restored before the cancel");
    Map<Boolean, List<Census.Entry>> undone =
        census.active().stream().collect(Collectors.partitioningBy(this::wasUndone));
    List<Census.Entry> tenants = requireNonNull(undone.get(true));
    Map<String, String> digests = Inventories.digests(db, tenants, inspect);
    // A job may have changed all the tenants alike meanwhile.
    Collection<String> level =
        Inventories.digests(
                db, requireNonNull(undone.get(false)).stream().limit(PEERS).toList(), inspect)
            .values();
    giveUp(
        db,
        TenantScope.names(
            tenants.stream()
                .filter(
                    tenant -> {
                      String digest = digests.get(tenant.name());
                      return !level.contains(digest)
                          && !tenant
                              .finding()
                              .schemaBefore(order.getUid())
                              .map(before -> before.equals(digest))
                              .orElse(level.isEmpty());
                    })
                .toList()),
        "after whose undo script its schema is not what it was; lockstep drift shows how");
    db.send(
        List.of(
            "BEGIN",
            "SET LOCAL synchronous_commit = on",
            ledger.tenants.marking(TenantScope.names(tenants), TenantLedger.Mark.ACTIVE, 0)
                + " AND state = 'active'",
            ledger.trial.deleting(order.getUid()),
            "COMMIT"),
        new Replies());
  }

  private boolean wasUndone(Census.Entry tenant) {
    return tenant.finding().progress().version() == order.getVersion();
  }

  /** Its rows may still have the change, which no comparison would show. */
  private void giveUp(Db db, List<String> tenants, String why) throws SQLException {
    if (tenants.isEmpty()) {
      return;
    }
    String problem =
        "it has had the change of trial "
            + ledger.trial.at(db, order.getVersion()).map(TrialRow::getId).orElse("")
            + ", "
            + why
            + ". Take that back by hand, with its rows, and adopt it with --at "
            + (order.getVersion() - 1);
    db.send(ledger.tenants.losing(tenants, problem));
    tenants.forEach(
        tenant -> faults.add(Failure.newBuilder(node.failure(problem)).setTenant(tenant).build()));
  }
}
