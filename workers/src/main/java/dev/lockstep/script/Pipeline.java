package dev.lockstep.script;

import dev.lockstep.connection.Db;
import dev.lockstep.connection.Replies;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.schemas.Statement;
import dev.lockstep.session.Fence;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Gathers a transaction's statements, the script's and Lockstep's own, so that they share round
 * trips: each one is time under lock. After an error PostgreSQL skips the rest, and the run is left
 * at the statement that failed.
 */
final class Pipeline {
  private record Origin(int position, @Nullable String tenant) {}

  private final ScriptRun run;
  private final Db db;
  private final List<String> statements = new ArrayList<>();
  private final List<Origin> origins = new ArrayList<>();
  private int characters;
  private String failed = "";

  Pipeline(ScriptRun run, Db db) {
    this.run = run;
    this.db = db;
  }

  static boolean canShare(Statement statement) {
    return statement.getEnd() - statement.getStart() <= Db.CHARACTERS_AT_A_TIME;
  }

  /** Adds the run's current statement, as written. */
  void addCurrent() throws SQLException {
    add(run.textWithSecrets(), run.position());
  }

  /** Its error is that of the run's current statement. */
  void addInPlaceOfCurrent(String sql) throws SQLException {
    add(sql, run.position());
  }

  void addOwn(String sql) throws SQLException {
    add(sql, ScriptRun.NOWHERE);
  }

  void addOwn(List<String> several) throws SQLException {
    for (String sql : several) {
      addOwn(sql);
    }
  }

  /** Whether this is the statement whose error was thrown. */
  boolean failedAt(String sql) {
    return failed.equals(sql);
  }

  /** Runs what has been gathered. Returns the last statement's command tag. */
  String flush() throws SQLException {
    if (statements.isEmpty()) {
      return "";
    }
    run.watch.check();
    Replies replies = new Replies();
    try {
      db.send(statements, replies);
    } catch (SQLException e) {
      // The driver's objection to a new encoding comes after the last reply, and has no line.
      boolean placed = replies.count() < statements.size();
      failed = placed ? statements.get(replies.count()) : "";
      Origin origin = placed ? origins.get(replies.count()) : new Origin(ScriptRun.NOWHERE, null);
      run.failAt(origin.position(), failed);
      run.failIn(origin.tenant());
      throw e;
    }
    statements.clear();
    origins.clear();
    characters = 0;
    checkUndisturbed();
    return replies.tag(replies.count() - 1);
  }

  /** A statement that has caught a cancel may have skipped its work. */
  void checkUndisturbed() throws SQLException {
    if (!db.inTransaction()) {
      throw new Fence.Lost("a statement has ended the script's transaction");
    }
    run.watch.check();
  }

  private void add(String sql, int position) throws SQLException {
    if (statements.size() == Db.STATEMENTS_AT_A_TIME
        || characters + sql.length() > Db.CHARACTERS_AT_A_TIME) {
      flush();
    }
    statements.add(sql);
    origins.add(new Origin(position, run.tenant()));
    characters += sql.length();
  }
}
