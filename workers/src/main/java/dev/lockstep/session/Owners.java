package dev.lockstep.session;

import dev.lockstep.connection.Db;
import java.sql.SQLException;
import java.util.List;

/**
 * Runs a statement that only an object's owner may run. A script can make objects under any role
 * that the login role may set, and whoever cleans up has no script to tell which.
 */
public final class Owners {
  public static final String DENIED = "42501";

  private static final String ROLE =
      """
      SELECT rolname FROM pg_catalog.pg_roles r
      WHERE pg_catalog.pg_has_role(session_user, r.oid, ?) AND pg_catalog.pg_has_role(r.oid, ?::bigint::oid, 'USAGE')
        AND coalesce(pg_catalog.has_schema_privilege(r.oid, nullif(?::bigint, 0)::oid, 'USAGE'), true)
      ORDER BY r.oid <> ?::bigint::oid, rolsuper, rolname LIMIT 1
      """;

  private Owners() {}

  /**
   * For a transaction, where a refusal cannot be tried first: the statement, in a role that may run
   * it.
   */
  public static List<String> inTransaction(Db db, String statement, long owner, long schema)
      throws SQLException {
    List<String> role =
        db.exists("SELECT WHERE pg_catalog.pg_has_role(?::bigint::oid, 'USAGE')", owner)
            ? List.of()
            : roles(db, owner, schema);
    return role.isEmpty()
        ? List.of(statement)
        : List.of("SET ROLE " + Db.name(role.get(0)), statement, "RESET ROLE");
  }

  private static List<String> roles(Db db, long owner, long schema) throws SQLException {
    return db.texts(ROLE, db.majorVersion() >= 16 ? "SET" : "MEMBER", owner, schema, owner);
  }

  /** {@code owner} and {@code schema} are OIDs; the schema is 0 for an object of the server. */
  public static void send(Db db, String statement, long owner, long schema) throws SQLException {
    try {
      db.send(statement);
    } catch (SQLException e) {
      List<String> role = DENIED.equals(e.getSQLState()) ? roles(db, owner, schema) : List.of();
      if (role.isEmpty()) {
        throw e;
      }
      db.send("SET ROLE " + Db.name(role.get(0)));
      try {
        db.send(statement);
      } finally {
        if (!db.isClosed()) {
          db.send("RESET ROLE");
        }
      }
    }
  }
}
