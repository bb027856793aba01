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
  public ObjectType leaves() {
    return TYPE;
  }

  static boolean exists(Db db, String name) throws SQLException {
    return db.exists("SELECT FROM pg_catalog.pg_database WHERE datname = ?::name", name);
  }

  /**
   * Whether an earlier attempt made all of the plan's databases. If not, what it left is dropped.
   */
  public static boolean keepOrDrop(ScriptPass pass, Db db) throws SQLException {
    boolean whole = true;
    for (int position : positions(pass)) {
      whole &= exists(db, pass.names.temporary(pass.job, position));
    }
    for (int position : whole ? List.<Integer>of() : positions(pass)) {
      Leftovers.dropDatabase(db, pass.names.unfinished(pass.job, position));
      Leftovers.dropDatabase(db, pass.names.temporary(pass.job, position));
    }
    return whole;
  }

  @Override
  public void stage(ScriptPass pass, Db db) throws SQLException {
    if (!pass.followsChanges() && exists(db, pass.target().getName())) {
      throw new RaisedError(
          "42P04", "database " + Db.name(pass.target().getName()) + " already exists");
    }
    pass.execute(db);
    // What goes into it may need its owner's rights. The owner waits if the script is yet to
    // create that role, or if we could then no longer rename or drop the database.
    for (String clause : pass.target().getDeferred()) {
      if (clause.startsWith(OWNER)
          && db.exists(
              "SELECT WHERE pg_catalog.pg_has_role(current_user, pg_catalog.to_regrole(?)::oid, 'USAGE')",
              clause.substring(OWNER.length()))) {
        db.send(
            "ALTER DATABASE " + pass.names.unfinished(pass.job, pass.position()) + " " + clause);
      }
    }
  }

  /**
   * Marks all the databases as whole, in one transaction that also makes their contents durable.
   */
  public static void finish(ScriptPass pass, Db db) throws SQLException {
    StringBuilder renames = new StringBuilder("BEGIN; SET LOCAL synchronous_commit = local");
    for (int position : positions(pass)) {
      renames
          .append("; ALTER DATABASE ")
          .append(pass.names.unfinished(pass.job, position))
          .append(" RENAME TO ")
          .append(pass.names.temporary(pass.job, position));
    }
    db.execute(renames + "; COMMIT");
  }

  @Override
  public void commit(ScriptPass pass, Db db) throws SQLException {
    if (!exists(db, pass.temporary())) {
      throw RaisedError.unstaged();
    }
    String name = Db.name(pass.target().getName());
    // Nobody has business in it yet, but a monitor that visits every database would hold up the
    // rename.
    pass.watch.awaitClients(pass.temporary(), true);
    db.send("ALTER DATABASE " + pass.temporary() + " RENAME TO " + name);
    pass.watch.awaitClients(null, false);
    for (String clause : pass.target().getDeferred()) {
      db.send("ALTER DATABASE " + name + " " + clause);
    }
  }

  private static List<Integer> positions(ScriptPass pass) {
    return IntStream.range(0, pass.statements().size())
        .filter(i -> pass.statements().get(i).getKind() == Kind.CREATE_DATABASE)
        .boxed()
        .toList();
  }
}
