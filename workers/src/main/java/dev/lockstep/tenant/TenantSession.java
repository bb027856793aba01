package dev.lockstep.tenant;

import dev.lockstep.connection.Db;
import dev.lockstep.connection.Replies;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.plan.Groups;
import dev.lockstep.plan.Plans;
import dev.lockstep.schemas.IndexBuild;
import dev.lockstep.schemas.Kind;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.schemas.Work;
import dev.lockstep.session.Sessions;
import dev.lockstep.sql.Sql;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Leads one connection from tenant to tenant, so that each meets the script as a new session would.
 */
public final class TenantSession {
  /**
   * A table is big from 1 MB, but one transaction goes through all tenants' tables. Below this size
   * a swap would hold the locks for longer than the plain statement.
   */
  private static final int LEAST_BIG_KILOBYTES = 128;

  private static final Pattern PLAIN_PATH =
      Pattern.compile("(?:(?:\"[\\w$]+\"|[a-z_][a-z_0-9]*)(?:, ?(?!$)|$))+");

  /** What is done in each tenant. */
  public interface Visit {
    void in(Census.Entry tenant) throws SQLException;
  }

  private final ScriptRun run;
  private final List<String> reset;
  private final String afterTenant;
  private final boolean leavesTraces;

  /** The rest of the search path as SET takes it, if that alone will do. */
  private final @Nullable String plainPath;

  /** The connection must have its own search path still. */
  public TenantSession(ScriptRun run, Sessions sessions, Db db, int tenants) throws SQLException {
    this(run, sessions.resetInTransaction(), db, tenants);
  }

  private TenantSession(ScriptRun run, List<String> reset, Db db, int tenants) throws SQLException {
    this.run = run;
    this.reset = reset;
    String path = db.texts("SELECT pg_catalog.current_setting('search_path')").get(0);
    boolean sizesMatter =
        run.statements().stream()
            .anyMatch(
                statement ->
                    statement.getTreatment() == Treatment.ONLINE || statement.getGuard() != null);
    afterTenant =
        Db.literal(path.isBlank() ? "" : ", " + path)
            + ", false)"
            + (!sizesMatter
                ? ""
                : ", pg_catalog.set_config('lockstep.big_table', coalesce(nullif(pg_catalog.current_setting('lockstep.big_table', true), ''), '"
                    + Math.max(LEAST_BIG_KILOBYTES, 1024 / Math.max(1, tenants))
                    + "kB'), false)");
    leavesTraces = leavesTraces(run.job.work());
    plainPath =
        !sizesMatter && PLAIN_PATH.matcher(path).matches()
            ? path.replaceAll("(?<![^ ,])(\\w+)(?![^ ,])", "\"$1\"")
            : null;
  }

  /**
   * The statement that leads a transaction into one of so many tenants, for a look that is rolled
   * back.
   */
  public static String entering(ScriptRun run, Db db, String schema, int tenants)
      throws SQLException {
    return new TenantSession(run, List.of(), db, tenants).enter(schema);
  }

  /** Whether a script can leave settings, temporary objects or deferred triggers behind. */
  public static boolean leavesTraces(Work work) {
    return Plans.has(work.getPlan(), Kind.AFTER_WRITES)
        || !Sql.of(work).map(Sql::command).allMatch(Groups::leavesNoTrace);
  }

  /** Outside a transaction: in each of these tenants, with its progress shown. */
  public static void inEach(
      List<Census.Entry> tenants, ScriptRun run, Sessions sessions, Db db, Visit visit)
      throws SQLException {
    TenantSession session = new TenantSession(run, sessions, db, tenants.size());
    try {
      for (int i = 0; i < tenants.size(); i++) {
        String name = tenants.get(i).name();
        run.watch.reportTenant(
            IndexBuild.newBuilder()
                .setPhase("")
                .setTenant(name)
                .setTenantNumber(i + 1)
                .setTenants(tenants.size())
                .build());
        List<String> statements = new ArrayList<>(i == 0 ? List.of() : session.reset());
        statements.add(session.enter(name));
        db.send(statements, new Replies());
        visit.in(tenants.get(i));
      }
      run.leaveTenant();
    } finally {
      run.watch.reportTenant(null);
    }
  }

  public boolean leavesTraces() {
    return leavesTraces;
  }

  /**
   * Returns the statement to run first. It fails for a schema that is gone, which a search path
   * would skip in silence.
   */
  public String enter(String schema) {
    String statement =
        "SELECT pg_catalog.set_config('search_path', "
            + Db.literal(Db.name(schema))
            + "::pg_catalog.regnamespace || "
            + afterTenant;
    run.enterTenant(schema, statement);
    return statement;
  }

  /**
   * The same in a third of the time, for a transaction that afterwards makes sure that the schema
   * is there.
   */
  public String enterUnchecked(String schema) {
    if (plainPath == null) {
      return enter(schema);
    }
    String statement = "SET search_path = " + Db.name(schema) + ", " + plainPath;
    run.enterTenant(schema, statement);
    return statement;
  }

  /**
   * The statements that undo what the script has done to the session. A transaction can run them.
   */
  public List<String> reset() {
    return !leavesTraces ? List.of() : reset;
  }
}
