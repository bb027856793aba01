package dev.lockstep.plan;

import java.util.Optional;

/** Recognises, by their first words, the statements that the planner treats specially. */
public final class Heads {
  private Heads() {}

  static boolean begins(Sql sql) {
    return sql.is(0, "begin") || sql.is(0, "start", "transaction");
  }

  static boolean setsTransactionMode(Sql sql) {
    return sql.is(0, "set", "transaction") && !sql.is(2, "snapshot");
  }

  static boolean commits(Sql sql) {
    return sql.isAny(0, "commit", "end");
  }

  static boolean rollsBackToSavepoint(Sql sql) {
    return sql.is(0, "rollback") && sql.findOutside("to") > 0;
  }

  static boolean isSavepoint(Sql sql) {
    return sql.isAny(0, "savepoint", "release") || rollsBackToSavepoint(sql);
  }

  static boolean addsEnumValue(Sql sql) {
    return sql.is(0, "alter", "type") && sql.is(sql.afterQualifiedName(2), "add", "value");
  }

  /**
   * Statements that could run users' code. The others must not be wrapped in a transaction, or need
   * not be.
   */
  static boolean mayRunRoutine(Sql sql) {
    return !(begins(sql)
        || commits(sql)
        || isSavepoint(sql)
        || sql.isAny(0, "set", "vacuum", "reindex", "cluster")
        || sql.is(0, "create", "event")
        || sql.find("index", "concurrently") > 0
        || (sql.is(0, "alter") && sql.is(sql.size() - 1, "concurrently")));
  }

  /** Only the plain cases; PostgreSQL finds the others. */
  static boolean cannotBePrepared(Sql sql) {
    return sql.isAny(0, "notify", "listen", "unlisten")
        || (sql.is(0, "create")
            && sql.isAny(sql.isAny(1, "global", "local") ? 2 : 1, "temp", "temporary"))
        || sql.is(0, "refresh", "materialized", "view", "concurrently");
  }

  /** The last part of the name of the table whose rows the statement writes. */
  static Optional<String> writtenTable(Sql sql) {
    return sql.isAny(0, "insert", "update", "delete", "merge", "copy")
        ? Optional.of(
            sql.value(
                sql.afterQualifiedName(sql.past(sql.isAny(1, "into", "from") ? 2 : 1, "only")) - 1))
        : Optional.empty();
  }

  static boolean refusesPendingTriggers(Sql sql) {
    return sql.is(0, "truncate")
        || (sql.isAny(0, "alter", "drop") && sql.is(1, "table"))
        || (sql.is(0, "create") && sql.is(sql.past(1, "unique"), "index"));
  }

  static boolean configuresRole(Sql sql) {
    return sql.is(0, "alter")
        && sql.isAny(1, "role", "user")
        && sql.isAny(sql.is(3, "in", "database") ? 6 : 3, "set", "reset");
  }

  /** Statements whose result, and not just their success, depends on which indexes there are. */
  static boolean consultsIndexes(Sql sql) {
    return sql.find("on", "conflict") > 0
        || (sql.is(0, "create")
            && (sql.find("including", "indexes") > 0 || sql.find("including", "all") > 0));
  }

  public static boolean reindexesConcurrently(Sql sql) {
    return sql.is(0, "reindex") && sql.find("concurrently") > 0;
  }

  /** Statements that refuse a transaction but change no schema. */
  public static boolean isUpkeep(Sql sql) {
    if (sql.is(0, "reindex")) {
      int kind = sql.is(1, "(") ? sql.findOutside(")") + 1 : 1;
      return reindexesConcurrently(sql) || sql.isAny(kind, "schema", "database", "system");
    }
    if (sql.is(0, "cluster")) {
      return sql.size() == 1 || sql.isAny(sql.size() - 1, "verbose", ")");
    }
    return sql.is(0, "vacuum");
  }

  /** Statements about databases, roles and tablespaces, which belong to the server. */
  static boolean isServerWide(Sql sql) {
    if (sql.isAny(0, "create", "alter", "drop")) {
      return isServerObject(sql, 1);
    }
    if (sql.is(0, "comment", "on") || sql.is(0, "security", "label")) {
      return isServerObject(sql, sql.findOutside("on") + 1);
    }
    if (sql.isAny(0, "grant", "revoke")) {
      int on = sql.findOutside("on");
      // A table may be called "database": then no name stands between it and TO or FROM.
      return on < 0
          || (sql.isAny(on + 1, "database", "tablespace", "parameter")
              && sql.isName(on + 2)
              && !sql.isAny(on + 2, "to", "from"));
    }
    return false;
  }

  private static boolean isServerObject(Sql sql, int kind) {
    boolean mapping = sql.is(kind, "user", "mapping") && sql.isAny(kind + 2, "for", "if");
    return sql.isAny(kind, "database", "tablespace", "role", "user", "group") && !mapping;
  }

  static boolean renamesServerObject(Sql sql) {
    return sql.is(0, "alter") && isServerObject(sql, 1) && sql.is(3, "rename", "to");
  }
}
