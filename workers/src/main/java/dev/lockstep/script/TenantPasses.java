package dev.lockstep.script;

import static java.util.Objects.requireNonNull;

import dev.lockstep.connection.Db;
import dev.lockstep.ledger.TenantLedger;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.session.RaisedError;
import dev.lockstep.session.Sessions;
import dev.lockstep.tenant.Census;
import dev.lockstep.tenant.LockTable;
import dev.lockstep.tenant.OtherSchemas;
import dev.lockstep.tenant.TenantScope;
import dev.lockstep.tenant.TenantSession;
import java.sql.SQLException;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A job's script in each of some tenants, all in one transaction. */
final class TenantPasses {
  private static final String SIZES =
      """
      SELECT relnamespace, pg_catalog.max(pg_catalog.pg_relation_size(oid)) FROM pg_catalog.pg_class
      WHERE relname = ANY (ARRAY(SELECT (pg_catalog.parse_ident(name))[1] FROM pg_catalog.unnest(?::text[]) name)::name[]) GROUP BY 1
      """;

  final TenantScope scope;
  final List<Census.Entry> tenants;
  private final ScriptRun run;
  private final Db db;
  private final Pipeline pipeline;
  private final TenantLedger ledger;

  private final TenantSession session;
  private final Map<Long, String> immediate;
  private final List<String> sharedImmediate;

  /** Null for a version that is decided, which is not judged again. */
  private final @Nullable OtherSchemas others;

  /**
   * It takes no lock that the application would notice. {@code choice} is asked once nobody can
   * join or leave the tenants.
   */
  TenantPasses(
      ScriptRun run,
      Sessions sessions,
      Db db,
      Pipeline pipeline,
      Db.Attempt<TenantScope.Portion> choice)
      throws SQLException {
    this.run = run;
    this.db = db;
    this.pipeline = pipeline;
    ledger = run.ledger.tenants;

    pipeline.addOwn(TenantLedger.KEEP_ROSTER);
    pipeline.flush();
    TenantScope.Portion portion = choice.make();
    scope = portion.scope();
    tenants =
        run.job.work().getStagedOnline() ? portion.tenants() : largestFirst(portion.tenants());
    session = new TenantSession(run, sessions, db, tenants.size());
    immediate =
        session.leavesTraces() && tenants.size() > 1 ? ConstraintTimings.immediate(db) : Map.of();
    Set<Long> schemas =
        immediate.isEmpty() ? Set.of() : Set.copyOf(scope.census.schemas(any -> true).values());
    sharedImmediate =
        immediate.entrySet().stream()
            .filter(each -> !schemas.contains(each.getKey()))
            .map(Map.Entry::getValue)
            .toList();
    others =
        run.decided
            ? null
            : OtherSchemas.beforeVote(
                run, db, tenants.stream().mapToLong(tenant -> tenant.finding().schema()).toArray());
    pipeline.addOwn(portion.marks());
  }

  /** {@code afterAnother} is whether a script has run in this transaction already. */
  void run(ScriptPass pass, boolean afterAnother) throws SQLException {
    LockTable locks = new LockTable(run, db, tenants.size());
    for (int done = 0; done < tenants.size(); done++) {
      if (locks.isDue(done)) {
        pipeline.flush();
        locks.check(done);
      }
      Census.Entry tenant = tenants.get(done);
      String entering = session.enterUnchecked(tenant.name());
      if (done > 0 && session.leavesTraces()) {
        pipeline.addOwn(session.reset());
        pipeline.addOwn("SET CONSTRAINTS ALL DEFERRED");
        pipeline.addOwn(Stream.ofNullable(immediate.get(tenant.finding().schema())).toList());
        pipeline.addOwn(sharedImmediate);
        pass.setTimeouts();
      } else {
        pipeline.addOwn(entering);
      }
      try {
        pass.run(
            (done > 0 || afterAnother) && session.leavesTraces() ? new ConstraintTimings() : null);
      } catch (RaisedError e) {
        if (e.isUnstaged()) {
          // What was staged on a shared table is gone once the first tenant has taken it.
          requireOthersUnchanged();
        }
        throw e;
      }
      if (session.leavesTraces()) {
        // Later, a deferred trigger's code would find the tables of another tenant.
        pipeline.addOwn("SET CONSTRAINTS ALL IMMEDIATE");
      }
      if (done == 0 && tenants.size() > 1 && others != null) {
        pipeline.flush();
        run.leaveTenant();
        others.requireUnchangedSoFar(run);
      }
    }
    run.leaveTenant();
  }

  /** Once the session is Lockstep's again. */
  void conclude() throws SQLException {
    db.send(ledger.following(TenantScope.names(tenants)));
    if (db.exists(
        "SELECT FROM pg_catalog.unnest(?::text[]) name WHERE pg_catalog.to_regnamespace(pg_catalog.quote_ident(name)) IS NULL",
        (Object) tenants.stream().map(Census.Entry::name).toArray(String[]::new))) {
      // The search path has then led the script to another schema.
      throw new RaisedError(
          Cause.TRANSIENT,
          null,
          "a tenant's schema was dropped or renamed while the script ran",
          null);
    }
    requireOthersUnchanged();
  }

  private void requireOthersUnchanged() throws SQLException {
    if (others != null) {
      others.requireUnchanged(List.of(run), blamed -> {});
    }
  }

  /**
   * A round that finds a big table is released, and should not have locked thousands of small ones
   * by then.
   */
  private List<Census.Entry> largestFirst(List<Census.Entry> all) throws SQLException {
    String[] tables =
        run.statements().stream()
            .filter(statement -> statement.getTreatment() == Treatment.ONLINE)
            .map(statement -> requireNonNull(statement.getAlteration()).getTable())
            .distinct()
            .toArray(String[]::new);
    if (tables.length == 0) {
      return all;
    }
    Map<Long, Long> sizes = new HashMap<>();
    db.list(SIZES, row -> Map.entry(row.getLong(1), row.getLong(2)), (Object) tables)
        .forEach(size -> sizes.put(size.getKey(), size.getValue()));
    return all.stream()
        .sorted(
            Comparator.comparingLong(tenant -> -sizes.getOrDefault(tenant.finding().schema(), 0L)))
        .toList();
  }
}
