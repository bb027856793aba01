package dev.lockstep.tasks;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.connection.Db;
import dev.lockstep.connection.Replies;
import dev.lockstep.input.Digests;
import dev.lockstep.input.Limits;
import dev.lockstep.input.Problem;
import dev.lockstep.ledger.TenantLedger;
import dev.lockstep.node.Job;
import dev.lockstep.operation.Leftovers;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.plan.Plans;
import dev.lockstep.reason.Failures;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Change;
import dev.lockstep.schemas.ChangeTenant;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Label;
import dev.lockstep.schemas.Options;
import dev.lockstep.schemas.Plan;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.schemas.Work;
import dev.lockstep.scope.Faults;
import dev.lockstep.script.ScriptErrors;
import dev.lockstep.script.TenantReplay;
import dev.lockstep.session.RaisedError;
import dev.lockstep.tenant.OtherSchemas;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Brings one tenant to its node's version, beside the sagas, and makes it active.
 *
 * <p>A schema that Lockstep makes is hidden under another name until then. Each transaction gives
 * it its real name and hides it again, so a script that asks for its schema gets the right answer,
 * and nobody else sees it. The same transaction notes the progress in the ledger.
 */
final class TenantCatchUp {
  private static final String BEGIN = "BEGIN ISOLATION LEVEL READ COMMITTED";

  /** Of versions, and of their characters, that are read ahead and may share a transaction. */
  private static final int BATCH = 32;

  private static final int BATCH_CHARACTERS = 1 << 20;

  private static final String HAS_A_BIG_TABLE =
      "SELECT FROM pg_catalog.pg_depend WHERE refclassid = 'pg_catalog.pg_namespace'::pg_catalog.regclass AND refobjid = ?::bigint::oid AND classid = 'pg_catalog.pg_class'::pg_catalog.regclass HAVING pg_catalog.sum(pg_catalog.pg_relation_size(objid)) >= 1048576";

  /** Where a tenant begins. */
  enum Start {
    /** There is no schema, or only the hidden one. */
    HIDDEN,
    /** The application has made the schema, and nothing in it. */
    EMPTY,
    FILLED
  }

  private final TenantSteps steps;
  private final TenantLedger ledger;
  private final ChangeTenant order;
  private final CatchUpSlice.Source changes;
  private final String name;
  private final boolean hidden;
  private final Start start;
  private final TenantActivation activation;
  private TenantLedger.Progress progress;
  private long schema;

  /** The last version that was read, and those up to it that the tenant lacks. */
  private long read;

  private final List<Change> lacking = new ArrayList<>();

  /** The script that is running, for the line of an error. */
  private @Nullable ScriptRun running;

  /** Whether it has a table that must not be locked for as long as a script would take. */
  private boolean big;

  /** The last version has left objects under temporary names. */
  private boolean sweepDue;

  /** What the ledger is to say if the last step has failed in a script. */
  private @Nullable String scriptProblem;

  private boolean active;

  TenantCatchUp(
      TenantSteps steps,
      ChangeTenant order,
      CatchUpSlice.Source changes,
      String name,
      Start start,
      TenantLedger.Progress from,
      TenantActivation activation) {
    this.start = start;
    this.activation = activation;
    this.steps = steps;
    this.ledger = steps.ledger().tenants;
    this.order = order;
    this.changes = changes;
    this.name = name;
    hidden = start == Start.HIDDEN;
    progress = from;
    read = from.version();
  }

  static @Nullable Failure dropHidden(TenantSteps steps, String name)
      throws SQLException, InterruptedException {
    // Its foreign keys may lock shared tables.
    return steps.take(
        db ->
            db.execute(
                "BEGIN; SET LOCAL lock_timeout = 500; DROP SCHEMA IF EXISTS "
                    + hiddenName(name)
                    + " CASCADE; "
                    + steps.ledger().tenants.forgetting(List.of(name))
                    + "; COMMIT"));
  }

  @Nullable Failure run() throws SQLException, InterruptedException {
    Failure failure = steps.take(this::findOrMakeSchema);
    // A catch-up that was cut short may have staged another version.
    sweepDue = big;
    while (failure == null && !active) {
      failure =
          steps.take(
              db -> {
                running = null;
                scriptProblem = null;
                if (sweepDue) {
                  new Leftovers(steps.names()).drop(db, Limits.NO_SAGA);
                  sweepDue = false;
                }
                if (lacking.isEmpty()) {
                  readAhead(steps.ledger().version(db));
                }
                if (!lacking.isEmpty()) {
                  applyNext(db);
                } else {
                  activate(db);
                }
              },
              this::failure);
    }
    if (failure != null && !steps.isInterrupted()) {
      String problem = requireNonNullElse(scriptProblem, Failures.describeAlone(failure));
      // What cannot be dropped now is dropped before the node's next request.
      var unused =
          hidden
              ? dropHidden(steps, name)
              : steps.take(db -> db.send(ledger.notingProblem(name, problem)));
    }
    return failure;
  }

  private static String hiddenName(String name) {
    return "lockstep_new_" + Digests.of(name, 24);
  }

  private void findOrMakeSchema(Db db) throws SQLException {
    String find = "SELECT oid FROM pg_catalog.pg_namespace WHERE nspname = ?::name";
    if (hidden && !db.exists(find, hiddenName(name))) {
      if (db.exists(
          "SELECT FROM lockstep.tenants WHERE node = ? AND name = ? AND state = 'adding'",
          steps.names().node(),
          name)) {
        throw new RaisedError(
            "3F000",
            "the schema "
                + hiddenName(name)
                + ", in which it was being made, has been dropped; ask again");
      }
      db.execute(
          "BEGIN; CREATE SCHEMA "
              + hiddenName(name)
              + "; "
              + ledger.writing(List.of(name), TenantLedger.Mark.ADDING, progress)
              + "; COMMIT");
    }
    schema =
        db.first(find, row -> row.getLong(1), hidden ? hiddenName(name) : name)
            .orElseThrow(() -> new RaisedError("3F000", "its schema has been dropped"));
    big = start == Start.FILLED && db.exists(HAS_A_BIG_TABLE, schema);
    if (start == Start.EMPTY) {
      if (db.exists(
          "SELECT FROM pg_catalog.pg_depend WHERE refclassid = 'pg_catalog.pg_namespace'::pg_catalog.regclass AND refobjid = ?::bigint::oid AND deptype = 'n' LIMIT 1",
          schema)) {
        throw new RaisedError("55000", "someone else has begun to fill its schema");
      }
      db.send(ledger.writing(List.of(name), TenantLedger.Mark.BEHIND, progress));
    }
  }

  private void readAhead(long last) throws RaisedError {
    for (long characters = 0;
        read < last && lacking.size() < BATCH && characters < BATCH_CHARACTERS; ) {
      Change change;
      try {
        change = changes.version(read + 1);
      } catch (Problem e) {
        throw new RaisedError(Cause.TRANSIENT, null, String.valueOf(e.getMessage()), null);
      }
      Work work = change.getWork();
      Label label = work.getLabel();
      if (change.getRecovered()
          && (label == null
              || label.getPerTenant()
              || label.getScriptDigest().isEmpty()
              || (label.getTenantBase() && read < progress.baseUntil()))) {
        throw new RaisedError(
            Cause.SCRIPT,
            null,
            "no ledger has the script of version "
                + change.getVersion()
                + ", because that spells a password out or an earlier release has run it",
            "For new tenants, give the fleet a script that makes one, with lockstep tenant base. Bring any other level yourself, and give --adopt --as-is.");
      }
      read = change.getVersion();
      if (work.getTenancy() != null
          || (work.getOptions().getTenantBase() && read <= progress.baseUntil())) {
        lacking.add(hidden ? TenantReplay.unbatched(change) : change);
        characters += work.getSql().length();
      }
    }
  }

  /** Those that can share the next transaction. */
  private List<Change> nextBatch() {
    int size = 1;
    while (size < lacking.size()
        && TenantReplay.canBeFollowed(lacking.get(size - 1).getWork())
        && !runsBeforehand(lacking.get(size))
        && !stages(lacking.get(0))) {
      size++;
    }
    return lacking.subList(0, size);
  }

  /** A crash may lose a hidden schema's transaction, together with what it notes. */
  private void applyNext(Db db) throws SQLException {
    List<Change> batch = nextBatch();
    boolean stages = stages(batch.get(0));
    if (runsBeforehand(batch.get(0))) {
      TenantReplay.runBeforehand(
          begin(batch.get(0)), steps.sessions(), db, hidden ? hiddenName(name) : name);
    }
    db.send(Stream.concat(Stream.of(BEGIN), unhiding()).toList(), new Replies());
    apply(db, batch);
    TenantLedger.Progress reached = progress.at(batch.get(batch.size() - 1).getVersion());
    db.send(
        hidden
            ? List.of(
                "ALTER SCHEMA " + Db.name(name) + " RENAME TO " + hiddenName(name),
                ledger.marking(List.of(name), TenantLedger.Mark.ADDING, reached.version()),
                "SET LOCAL synchronous_commit = off",
                "COMMIT")
            : List.of(ledger.writing(List.of(name), TenantLedger.Mark.BEHIND, reached), "COMMIT"),
        new Replies());
    progress = reached;
    batch.clear();
    sweepDue = stages;
  }

  private boolean runsBeforehand(Change change) {
    return Plans.commitsByItself(change.getWork().getPlan()) || stages(change);
  }

  /**
   * A concurrent build waits for every other tenant's transactions, which a small tenant is not
   * worth.
   */
  private boolean stages(Change change) {
    Plan plan = change.getWork().getPlan();
    return big && (Plans.has(plan, Treatment.STAGED) || Plans.has(plan, Treatment.ONLINE));
  }

  private void apply(Db db, List<Change> batch) throws SQLException {
    OtherSchemas others = OtherSchemas.beforeCatchUp(steps.fence(), db, order.getTenancy(), schema);

    List<ScriptRun> runs = new ArrayList<>();
    for (int i = 0; i < batch.size(); i++) {
      runs.add(begin(batch.get(i)));
      TenantReplay.apply(
          runs.get(i), steps.sessions(), db, name, stages(batch.get(i)), i == batch.size() - 1);
    }
    running = batch.size() == 1 ? running : null;

    others.requireUnchanged(runs, blamed -> running = blamed);
    running = null;
  }

  /**
   * No saga looks at the tenants until this ends. One may have committed while it waited for that,
   * and is applied here, or a queue of sagas would always be a version ahead.
   */
  private void activate(Db db) throws SQLException {
    Optional<Change> init = progress.isNew() ? activation.initScript() : Optional.empty();
    db.execute(
        "SET lock_timeout = 0; SET statement_timeout = 0; "
            + BEGIN
            + "; "
            + TenantLedger.CHANGE_ROSTER);
    long version = steps.ledger().version(db);
    Optional<Change> trial = activation.trial(db, version, progress.isNew());
    if (version < progress.baseUntil()) {
      throw new RaisedError(Cause.TRANSIENT, null, "the node has not committed the base yet", null);
    }
    readAhead(version);
    List<Change> further = Stream.concat(init.stream(), trial.stream()).toList();
    if (read < version
        || (!lacking.isEmpty()
            && (nextBatch().size() < lacking.size()
                || runsBeforehand(lacking.get(0))
                || (!further.isEmpty()
                    && !TenantReplay.canBeFollowed(lacking.get(lacking.size() - 1).getWork()))))) {
      return;
    }
    if (hidden) {
      db.send(unhiding().toList(), new Replies());
    }
    if (!lacking.isEmpty()) {
      apply(db, lacking);
    }
    for (Change change : further) {
      TenantReplay.beginAnother(steps.sessions(), db);
      apply(db, List.of(change));
    }
    if (progress.mustMatch() && !order.getRequest().getAsIs()) {
      activation.requireMatch(db, name, schema, hidden);
    }
    db.send(
        List.of(ledger.enrolling(List.of(name)), "SET LOCAL synchronous_commit = on", "COMMIT"),
        new Replies());
    active = true;
  }

  private Stream<String> unhiding() {
    return hidden
        ? Stream.of("ALTER SCHEMA " + hiddenName(name) + " RENAME TO " + Db.name(name))
        : Stream.empty();
  }

  private ScriptRun begin(Change change) {
    Work work = change.getWork();
    work.setStagedOnline(stages(change) && Plans.has(work.getPlan(), Treatment.ONLINE));
    work.setOptions(
        Options.newBuilder(work.getOptions()).setTenantBase(false).setTenantInit(false).build());
    steps.watch().allowFor(work.getSql());
    running =
        new ScriptRun(
            Job.decided(
                stages(change) ? Limits.NO_SAGA : Math.abs(change.getSaga()),
                change.getVersion(),
                work,
                false),
            steps.names(),
            steps.fence(),
            steps.watch(),
            steps.ledger(),
            true);
    return running;
  }

  private Failure failure(SQLException error) {
    if (running == null) {
      return steps.diagnose(error);
    }
    Failure failure = ScriptErrors.of(error, running);
    scriptProblem = Faults.problem(running.job.version(), running.job.work().getId(), failure);
    failure.setMessage(
        (running.job.version() == order.getTenancy().getInitAt()
                ? "the init script of new tenants: "
                : "version " + running.job.version() + " (" + running.job.work().getId() + "): ")
            + failure.getMessage());
    return failure;
  }
}
