package dev.lockstep.scratch;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.connection.Db;
import dev.lockstep.input.Problem;
import dev.lockstep.input.Refused;
import dev.lockstep.input.Secrets;
import dev.lockstep.input.Texts;
import dev.lockstep.output.Stop;
import dev.lockstep.schemas.CopyData;
import dev.lockstep.session.Diagnosis;
import dev.lockstep.sql.Command;
import dev.lockstep.sql.Definition;
import dev.lockstep.sql.InstanceCommand;
import dev.lockstep.sql.Lexer;
import dev.lockstep.sql.Maintenance;
import dev.lockstep.sql.SessionCommand;
import dev.lockstep.sql.Sql;
import java.sql.SQLException;
import java.util.List;
import java.util.function.Predicate;

/** Runs a script on the scratch database as psql would, in one transaction where it can be one. */
public final class ScriptPlayer {
  private ScriptPlayer() {}

  /** A statement has failed. */
  public static final class Failed extends Problem {
    public final String sqlstate;

    private Failed(String name, String script, Sql sql, SQLException cause) {
      super(
          name
              + " fails on the scratch database at line "
              + sql.line()
              + ": "
              + Secrets.maskAbout(sql.text(), Diagnosis.message(cause))
              + Texts.line(script, sql.line() - 1)
                  .map(line -> "\n  " + sql.line() + " | " + line)
                  .orElse(""),
          cause);
      sqlstate = requireNonNullElse(cause.getSQLState(), "");
    }
  }

  /** The session is then as new. {@code name} is what a failure calls the script. */
  public static void play(Db db, String name, String script, boolean noTransaction)
      throws SQLException {
    play(db, name, script, noTransaction, sql -> true);
    db.send("DISCARD ALL");
    db.send(ScratchDatabase.OWN_ZONE);
  }

  /** Only the statements that are wanted. The session stays as they leave it. */
  public static void play(
      Db db, String name, String script, boolean noTransaction, Predicate<Sql> wanted)
      throws SQLException {
    List<Sql> statements = statements(name, script).stream().filter(wanted).toList();
    boolean wraps = !noTransaction && statements.stream().noneMatch(ScriptPlayer::standsAlone);
    if (wraps) {
      db.send("BEGIN");
    }
    for (Sql sql : statements) {
      try {
        CopyData data = sql.data();
        if (data == null) {
          db.send(sql.text());
        } else {
          db.copyIn(sql.text(), script.substring(data.getStart(), data.getEnd()));
        }
        if (wraps && sql.start() == statements.get(statements.size() - 1).start()) {
          db.send("COMMIT");
        }
      } catch (SQLException e) {
        throw new Failed(name, script, sql, e);
      }
    }
    if (db.inTransaction()) {
      db.send("ROLLBACK");
    }
  }

  /** {@code name} is what a failure to read it calls the script. */
  public static List<Sql> statements(String name, String script) {
    try {
      return Lexer.statements(script).toList();
    } catch (Refused unreadable) {
      throw new Problem(name + ": " + Stop.of(unreadable).getMessage(), unreadable);
    }
  }

  private static boolean standsAlone(Sql sql) {
    Command command = sql.command();
    return command instanceof SessionCommand.Begin
        || command instanceof Maintenance
        || command instanceof InstanceCommand
        || (command instanceof Definition.CreateIndex index && index.concurrently())
        || (command instanceof Definition.Drop drop && drop.concurrently());
  }
}
