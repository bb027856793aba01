package dev.lockstep.tasks;

import dev.lockstep.connection.Db;
import dev.lockstep.input.Problem;
import dev.lockstep.ledger.Ledger;
import dev.lockstep.ledger.LedgerHistory;
import dev.lockstep.ledger.RunLedger;
import dev.lockstep.ledger.TrialLedger;
import dev.lockstep.node.Task;
import dev.lockstep.operation.Leftovers;
import dev.lockstep.reason.Failures;
import dev.lockstep.schemas.Adopt;
import dev.lockstep.schemas.Advanced;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Consulted;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Recite;
import dev.lockstep.schemas.Recited;
import dev.lockstep.schemas.RecordedMigration;
import dev.lockstep.schemas.Tenancy;
import dev.lockstep.schemas.Transcribe;
import dev.lockstep.session.Attempts;
import dev.lockstep.session.Diagnosis;
import dev.lockstep.session.Fence;
import dev.lockstep.session.NodeNames;
import dev.lockstep.session.RaisedError;
import dev.lockstep.tenant.Census;
import java.sql.SQLException;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The tasks that are about the ledger itself, and run no script. */
public final class LedgerTasks {
  private static final Logger LOG = LoggerFactory.getLogger(LedgerTasks.class);

  /** Keeps the rows, under a name that no node can have. */
  private static final String SET_ASIDE =
      "UPDATE lockstep.%s SET node = node || '@' || pg_catalog.to_char(pg_catalog.now() AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS.US') WHERE %s; ";

  private static final String RENAME =
      "UPDATE lockstep.applied SET node = %s, fleet_id = %s WHERE node = %s; ";
  private static final String IN_USE = "pg_catalog.strpos(node, '@') = 0";

  private static final String TRANSCRIBE =
      """
      INSERT INTO lockstep.recorded_migrations (node, fleet_id, version, revision, key, name, rank, checksum, status)
      SELECT ?, ?, ?, ?, * FROM ROWS FROM (pg_catalog.unnest(?::text[]), pg_catalog.unnest(?::text[]), pg_catalog.unnest(?::text[]),
        pg_catalog.unnest(?::text[]), pg_catalog.unnest(?::text[]))
      ON CONFLICT (node, key) DO UPDATE SET (fleet_id, version, revision, name, rank, checksum, status) =
        (excluded.fleet_id, excluded.version, excluded.revision, excluded.name, excluded.rank, excluded.checksum, excluded.status)
      RETURNING true
      """;

  private final NodeNames names;
  private final Fence fence;
  private final Ledger ledger;
  private final Attempts attempts;

  /**
   * Where the first delivery of marks that failed began. No later one may claim a higher revision.
   */
  private long completeUpTo = Long.MAX_VALUE;

  LedgerTasks(NodeNames names, Fence fence, Ledger ledger, Attempts attempts) {
    this.names = names;
    this.fence = fence;
    this.ledger = ledger;
    this.attempts = attempts;
  }

  /** After a failure the first task that needs the ledger tries again, and reports it. */
  public void open(@Nullable Tenancy tenancy) throws SQLException {
    try {
      ledger.open(fence);
      if (ledger.tenants.exists(fence.acting)) {
        fence.acting.execute(ledger.tenants.restamping());
      }
      if (tenancy != null && tenancy.getPartial() && tenancy.getSince() == 0) {
        // Their history has just been imported. A schema that comes or is restored later was no
        // part of that.
        ledger.tenants.open(fence);
        fence.acting.execute(
            ledger.tenants.enrolling(Census.take(fence.acting, ledger, tenancy).unenrolled()));
      }
    } catch (SQLException e) {
      if (fence.db.isClosed()) {
        throw e;
      }
      warn("the ledger cannot be created", e);
    }
  }

  /** {@code largest} is the size of the largest work that the log would take. */
  public Recited recite(Recite order, int largest) throws SQLException {
    return new LedgerHistory(names, fence.acting).recite(order, largest);
  }

  Consulted on(Task.Consulting task) throws SQLException {
    return new LedgerHistory(names, fence.acting).consult(task.order());
  }

  /** After a failure the next announcement shows the older revision, and they are sent again. */
  Task.Done on(Task.RecordingMarks task) throws SQLException {
    Transcribe order = task.order();
    List<RecordedMigration> all = order.getMigrations();
    boolean written =
        attempts.<Boolean>run(
            db ->
                ledger.open(fence).hasLabels()
                    && db.exists(
                        TRANSCRIBE,
                        names.node(),
                        names.fleetId(),
                        all.get(0).getVersion(),
                        Math.min(completeUpTo, all.get(0).getRevision()),
                        column(all, each -> each.getMigration().getKey()),
                        column(all, each -> each.getMigration().getName()),
                        column(all, each -> each.getMigration().getRank()),
                        column(all, each -> each.getMigration().getChecksum()),
                        column(all, each -> each.getStatus().name().toLowerCase(Locale.ROOT))),
            error -> warn("the ledger cannot record which migrations are applied", error));
    completeUpTo = written ? completeUpTo : Math.min(completeUpTo, order.getSince());
    return Task.Done.DONE;
  }

  public Advanced adopt(Adopt order, CatchUpSlice.Source changes) throws SQLException {
    List<String> gids = Survey.gids(fence);
    Failure failure =
        !gids.isEmpty()
            ? Failures.of(
                Cause.SCRIPT,
                names.node(),
                "it holds the prepared transaction '"
                    + gids.get(0)
                    + "', which must be ended first")
            : attempts.clean(
                db -> {
                  ledger.open(fence);
                  new Leftovers(names).dropInherited(db);
                  LedgerHistory history = new LedgerHistory(names, fence.acting);
                  db.execute(
                      "BEGIN; SET LOCAL synchronous_commit = on; "
                          + (order.getKeep() ? keeping(history, order) : settingAside(history))
                          + tenantRows(history, order)
                          + new RunLedger(names.node()).forgetting(fence.acting));
                  if (!order.getKeep()) {
                    copyHistory(db, order.getVersion(), changes);
                  }
                  db.execute("COMMIT");
                });
    return Advanced.newBuilder()
        .setCall(order.getCall())
        .setVersion(0L)
        .setFailure(failure)
        .build();
  }

  private String tenantRows(LedgerHistory history, Adopt order) throws SQLException {
    if (!ledger.tenants.exists(fence.acting)) {
      return "";
    }
    String from =
        history.meant(order.getInherited()).map(LedgerHistory.Last::node).orElse(names.node());
    return !order.getKeep()
        ? ledger.tenants.forgettingVersions()
        : from.equals(names.node()) ? "" : ledger.tenants.inheriting(from);
  }

  /** The recorded migrations get revision 0, so that the fleet sends them again as its own. */
  private String keeping(LedgerHistory history, Adopt order) throws SQLException {
    String node = Db.literal(names.node());
    String fleetId = Db.literal(names.fleetId());
    String source =
        history.meant(order.getInherited()).map(LedgerHistory.Last::node).orElse(names.node());
    String from = Db.literal(source);

    return (from.equals(node)
            ? ""
            : SET_ASIDE.formatted("applied", "node IN (" + node + ", " + ledger.trial.name() + ")"))
        + RENAME.formatted(node, fleetId, from)
        + RENAME.formatted(ledger.trial.name(), fleetId, new TrialLedger(source).name())
        + (history.recordsMigrations()
            ? "UPDATE lockstep.recorded_migrations SET fleet_id = %s, revision = 0 WHERE fleet_id = %s AND %s; "
                .formatted(fleetId, Db.literal(history.fleetId()), IN_USE)
            : "");
  }

  /** Rows of another name would mislead a later copy of this node back to that one. */
  private String settingAside(LedgerHistory history) {
    return SET_ASIDE.formatted("applied", IN_USE + " OR node = " + ledger.trial.name())
        + (history.recordsMigrations() ? SET_ASIDE.formatted("recorded_migrations", IN_USE) : "");
  }

  /**
   * So that it is a copy of the history, as every member is. Before the first version, a row says
   * only whose node it is.
   */
  private void copyHistory(Db db, long upTo, CatchUpSlice.Source changes) throws SQLException {
    if (upTo == 0) {
      db.execute(
          "INSERT INTO lockstep.applied (node, version, fleet_id, saga, rerun) VALUES (%s, 0, %s, '', false)"
              .formatted(Db.literal(names.node()), Db.literal(names.fleetId())));
    }
    try {
      for (long version = 1; version <= upTo; version++) {
        db.send(ledger.copying(changes.version(version)));
      }
    } catch (Problem e) {
      throw new RaisedError(Cause.TRANSIENT, null, String.valueOf(e.getMessage()), null);
    }
  }

  private static String[] column(
      List<RecordedMigration> all, Function<RecordedMigration, String> field) {
    return all.stream().map(field).toArray(String[]::new);
  }

  private boolean warn(String what, SQLException error) {
    LOG.warn("node {}: {}: {}", names.node(), what, Diagnosis.message(error));
    return false;
  }
}
