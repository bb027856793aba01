package dev.lockstep.operation;

import dev.lockstep.connection.Db;
import dev.lockstep.schemas.Kind;
import dev.lockstep.session.RaisedError;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.IntStream;

/** CREATE DATABASE: made and filled under a temporary name, and renamed in the transaction. */
public final class CreateDatabase implements Operation {
  static final ObjectType TYPE =
      new ObjectType(
          2,
          """
          SELECT datname, pg_catalog.format('DROP DATABASE IF EXISTS %I WITH (FORCE)', datname), datdba, 0 FROM pg_catalog.pg_database
          """);

  private static final String OWNER = "OWNER TO ";

  @Override
  public ObjectType leftoverType() {
    return TYPE;
  }

  static boolean exists(Db db, String name) throws SQLException {
    return db.exists("SELECT FROM pg_catalog.pg_database WHERE datname = ?::name", name);
  }

  /**
   * Whether an earlier attempt made all of the plan's databases. If not, what it left is dropped.
   */
  public static boolean keepOrDrop(ScriptRun run, Db db) throws SQLException {
    boolean whole = true;
    for (int position : positions(run)) {
      whole &= exists(db, run.names.temporary(run.job, position));
    }
    for (int position : whole ? List.<Integer>of() : positions(run)) {
      Leftovers.dropDatabase(db, run.names.unfinished(run.job, position));
      Leftovers.dropDatabase(db, run.names.temporary(run.job, position));
    }
    return whole;
  }

  @Override
  public void stage(ScriptRun run, Db db) throws SQLException {
    if (!run.followsChanges() && exists(db, run.target().getName())) {
      throw new RaisedError(
          "42P04", "database " + Db.name(run.target().getName()) + " already exists");
    }
    run.execute(db);
    // What goes into it may need its owner's rights. The owner waits if the script is yet to
    // create that role, or if we could then no longer rename or drop the database.
    for (String clause : run.target().getDeferred()) {
      if (clause.startsWith(OWNER)
          && db.exists(
              "SELECT WHERE pg_catalog.pg_has_role(current_user, pg_catalog.to_regrole(?)::oid, 'USAGE')",
              clause.substring(OWNER.length()))) {
        db.send("ALTER DATABASE " + run.names.unfinished(run.job, run.position()) + " " + clause);
      }
    }
  }

  /**
   * Marks all the databases as whole, in one transaction that also makes their contents durable.
   */
  public static void finish(ScriptRun run, Db db) throws SQLException {
    StringBuilder renames = new StringBuilder("BEGIN; SET LOCAL synchronous_commit = local");
    for (int position : positions(run)) {
      renames
          .append("; ALTER DATABASE ")
          .append(run.names.unfinished(run.job, position))
          .append(" RENAME TO ")
          .append(run.names.temporary(run.job, position));
    }
    db.execute(renames + "; COMMIT");
  }

  @Override
  public void applyInTransaction(ScriptRun run, Db db) throws SQLException {
    if (!exists(db, run.temporary())) {
      throw RaisedError.unstaged();
    }
    String name = Db.name(run.target().getName());
    // Nobody has business in it yet, but a monitor that visits every database would hold up the
    // rename.
    run.watch.awaitClients(run.temporary(), true);
    db.send("ALTER DATABASE " + run.temporary() + " RENAME TO " + name);
    run.watch.awaitClients(null, false);
    for (String clause : run.target().getDeferred()) {
      db.send("ALTER DATABASE " + name + " " + clause);
    }
  }

  private static List<Integer> positions(ScriptRun run) {
    return IntStream.range(0, run.statements().size())
        .filter(i -> run.statements().get(i).getKind() == Kind.CREATE_DATABASE)
        .boxed()
        .toList();
  }
}
