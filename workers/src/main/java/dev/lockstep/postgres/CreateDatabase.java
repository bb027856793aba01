package dev.lockstep.postgres;

import dev.lockstep.schemas.Kind;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.IntStream;

/** CREATE DATABASE: made and filled under a temporary name, and renamed in the transaction. */
final class CreateDatabase {
  private static final String OWNER = "OWNER TO ";

  private CreateDatabase() {}

  static boolean exists(Db db, String name) throws SQLException {
    return db.exists("SELECT FROM pg_catalog.pg_database WHERE datname = ?::name", name);
  }

  /**
   * Whether an earlier attempt made all of the plan's databases. If not, what it left is dropped.
   */
  static boolean keepOrDrop(Run run, Db db) throws SQLException {
    boolean whole = true;
    for (int position : positions(run)) {
      whole &= exists(db, run.identity.temporary(run.job, position));
    }
    for (int position : whole ? List.<Integer>of() : positions(run)) {
      Leftovers.dropDatabase(db, run.identity.unfinished(run.job, position));
      Leftovers.dropDatabase(db, run.identity.temporary(run.job, position));
    }
    return whole;
  }

  static void stage(Run run, Db db) throws SQLException {
    if (!run.followsChanges() && exists(db, run.target().getName())) {
      throw new Objected(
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
        db.send(
            "ALTER DATABASE " + run.identity.unfinished(run.job, run.position()) + " " + clause);
      }
    }
  }

  /**
   * Marks all the databases as whole, in one transaction that also makes their contents durable.
   */
  static void finish(Run run, Db db) throws SQLException {
    StringBuilder renames = new StringBuilder("BEGIN; SET LOCAL synchronous_commit = local");
    for (int position : positions(run)) {
      renames
          .append("; ALTER DATABASE ")
          .append(run.identity.unfinished(run.job, position))
          .append(" RENAME TO ")
          .append(run.identity.temporary(run.job, position));
    }
    db.execute(renames + "; COMMIT");
  }

  static void rename(Run run, Db db) throws SQLException {
    if (!exists(db, run.temporary())) {
      throw Objected.unstaged();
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

  private static List<Integer> positions(Run run) {
    return IntStream.range(0, run.statements().size())
        .filter(i -> run.statements().get(i).getKind() == Kind.CREATE_DATABASE)
        .boxed()
        .toList();
  }
}
