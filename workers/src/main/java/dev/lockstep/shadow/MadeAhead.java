package dev.lockstep.shadow;

import static java.util.Objects.requireNonNull;

import dev.lockstep.connection.Db;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.plan.Traits;
import dev.lockstep.schemas.ActionKind;
import dev.lockstep.schemas.Alteration;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.session.RaisedError;
import dev.lockstep.sql.Name;
import dev.lockstep.sql.ObjectKind;
import dev.lockstep.sql.Sql;
import dev.lockstep.sql.Thing;
import java.sql.SQLException;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The types and sequences that the script creates and a copy needs. They are made under their own
 * names, so that the script's expressions find them, and set aside in the same transaction.
 */
final class MadeAhead {
  private static final String TYPE =
      "SELECT oid FROM pg_catalog.pg_type WHERE oid = pg_catalog.to_regtype(?) AND typtype IN ('e', 'c', 'd')";
  private static final String SEQUENCE = "SELECT pg_catalog.to_regclass(?)::oid";

  private final Workshop workshop;
  private final ScriptRun run;
  private final Map<Integer, Long> made = new LinkedHashMap<>();

  MadeAhead(Workshop workshop) {
    this.workshop = workshop;
    run = workshop.run;
  }

  /** The positions of the statements that make what those on these tables name. */
  static Set<Integer> neededBy(ScriptRun run, Set<String> tables) {
    Set<Integer> needed = new HashSet<>();
    Set<String> named = new HashSet<>();
    for (int position = run.statements().size() - 1; position >= 0; position--) {
      Statement statement = run.statements().get(position);
      Sql sql = run.sql(position);
      boolean makes =
          Traits.makesTypeOrSequence(sql.command()) && named.contains(thing(sql).name().last());
      if (makes
          || (statement.getTreatment() == Treatment.ONLINE
              && tables.contains(requireNonNull(statement.getAlteration()).getTable()))) {
        named.addAll(sql.names());
        // A string may stand for an object, as in nextval('name').
        sql.literals()
            .forEach(
                text -> named.add(text.substring(text.lastIndexOf('.') + 1).replace("\"", "")));
        needed.addAll(makes ? Set.of(position) : Set.of());
      }
    }
    return needed;
  }

  /** Runs the current statement. */
  void make(Db db) throws SQLException {
    run.execute(db);
    Thing thing = thing(run.sql());
    made.put(
        run.position(),
        db.first(
                thing.kind() == ObjectKind.SEQUENCE ? SEQUENCE : TYPE,
                row -> row.getLong(1),
                thing.name().quoted())
            .orElseThrow(
                () ->
                    new RaisedError(
                        Cause.SCRIPT,
                        "0A000",
                        "an online change cannot use a range or a base type that the same step creates",
                        "Make it in an earlier saga.")));
  }

  void setAside(Db db) throws SQLException {
    for (Map.Entry<Integer, Long> object : made.entrySet()) {
      boolean isSequence = thing(run.sql(object.getKey())).kind() == ObjectKind.SEQUENCE;
      String alter = isSequence ? "SEQUENCE" : "TYPE";
      String name = "SELECT ?::bigint::oid::pg_catalog." + (isSequence ? "regclass" : "regtype");
      for (String clause :
          List.of(
              "RENAME TO " + run.temporary("made/" + object.getKey()),
              isSequence ? "OWNED BY NONE" : "OWNER TO CURRENT_USER",
              "SET SCHEMA " + workshop.schema)) {
        db.send("ALTER " + alter + " " + db.texts(name, object.getValue()).get(0) + " " + clause);
      }
    }
  }

  /**
   * In the vote, in place of the current statement. Returns false unless it creates a type that is
   * there already. The copy has values of that very type, so it cannot be made again.
   */
  boolean claimType(Db db) throws SQLException {
    Sql sql = run.sql();
    String own = run.temporary("made/" + run.position());
    if (thing(sql).kind() == ObjectKind.SEQUENCE
        || !db.exists("SELECT WHERE pg_catalog.to_regtype(?) IS NOT NULL", workshop.name(own))) {
      return false;
    }
    Name name = thing(sql).name();
    String schema =
        Db.name(name.schema().orElse(db.texts("SELECT coalesce(current_schema, '')").get(0)));
    db.send("ALTER TYPE " + workshop.name(own) + " SET SCHEMA " + schema);
    db.send("ALTER TYPE " + schema + "." + own + " RENAME TO " + Db.name(name.last()));
    return true;
  }

  /**
   * In the vote, after a statement on a stand-in: the real sequences go on where the copy's
   * stopped.
   */
  void advanceSequences(Db db, Exchange exchange, Alteration statement) throws SQLException {
    if (statement.getActions().stream()
        .anyMatch(action -> action.getKind() == ActionKind.ADD_COLUMN)) {
      db.sendAll(
          db.texts(
              """
              SELECT pg_catalog.format('SELECT pg_catalog.setval(%s, last_value, is_called) FROM %s', objid, drawn)
              FROM pg_catalog.pg_depend JOIN pg_catalog.pg_sequence ON seqrelid = objid, pg_catalog.to_regclass(? || refobjsubid) drawn
              WHERE refclassid = 'pg_catalog.pg_class'::pg_catalog.regclass AND classid = refclassid AND refobjid = ? AND drawn IS NOT NULL
              """,
              workshop.drawn(run.position()), exchange.standIn()));
    }
    if (statement.getActions().stream()
        .noneMatch(action -> List.of(Calls.of(action).bare()).contains("nextval"))) {
      return;
    }
    for (int position = 0; position < run.position(); position++) {
      Sql sql = run.sql(position);
      String ahead = workshop.name(run.temporary("made/" + position));
      if (Traits.makesTypeOrSequence(sql.command())
          && thing(sql).kind() == ObjectKind.SEQUENCE
          && db.exists("SELECT WHERE pg_catalog.to_regclass(?) IS NOT NULL", ahead)) {
        db.exists(
            "SELECT pg_catalog.setval(?::pg_catalog.regclass, last_value, is_called) FROM " + ahead,
            thing(sql).name().quoted());
      }
    }
  }

  private static Thing thing(Sql sql) {
    return sql.effects().creates().get(0);
  }
}
