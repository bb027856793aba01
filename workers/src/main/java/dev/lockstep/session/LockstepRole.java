package dev.lockstep.session;

import dev.lockstep.connection.Db;
import dev.lockstep.schemas.Cause;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;

/**
 * A role named {@code lockstep}. For it the {@code "$user"} of the search path is the ledger's
 * schema, where a script's unqualified objects would land, out of the sight of drift.
 */
public final class LockstepRole {
  /** An expression that hides {@code "$user"} while that role is the current one, and only then. */
  public static final String SEARCH_PATH =
      """
      pg_catalog.set_config('search_path', CASE WHEN current_user = 'lockstep'
        THEN pg_catalog.replace(pg_catalog.current_setting('search_path'), '$user', '$hidden_user')
        ELSE pg_catalog.replace(pg_catalog.current_setting('search_path'), '$hidden_user', '$user') END, false)
      """;

  /** What the ledger's schema holds apart from the ledger. */
  public static final String STRANGERS =
      """
      SELECT (pg_catalog.pg_identify_object(classid, objid, 0)).identity FROM pg_catalog.pg_depend
      WHERE refclassid = 'pg_catalog.pg_namespace'::pg_catalog.regclass AND refobjid = pg_catalog.to_regnamespace('lockstep')
        AND deptype = 'n' AND objid IS DISTINCT FROM pg_catalog.to_regclass('lockstep.applied')
        AND objid IS DISTINCT FROM pg_catalog.to_regclass('lockstep.recorded_migrations')
        AND objid IS DISTINCT FROM pg_catalog.to_regclass('lockstep.tenants')
        AND objid IS DISTINCT FROM pg_catalog.to_regclass('lockstep.serverless')
        AND objid IS DISTINCT FROM pg_catalog.to_regclass('lockstep.backfills')
      """;

  private LockstepRole() {}

  /** Code can set the search path where Lockstep does not see it, so the result is checked too. */
  public static void requireNoneAdded(Fence fence, Db transaction) throws SQLException {
    List<String> added = new ArrayList<>(transaction.texts(STRANGERS));
    added.removeAll(added.isEmpty() ? List.of() : fence.acting.texts(STRANGERS));
    if (!added.isEmpty()) {
      throw new RaisedError(
          Cause.SCRIPT,
          "0A000",
          "the script puts " + added.get(0) + " into the ledger's schema",
          "For the role lockstep, \"$user\" in the search path is that schema. Name the object's own schema.");
    }
  }
}
