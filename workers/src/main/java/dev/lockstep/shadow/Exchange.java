package dev.lockstep.shadow;

import static java.util.Objects.requireNonNull;

import dev.lockstep.connection.Db;
import dev.lockstep.input.Texts;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.operation.Table;
import dev.lockstep.schemas.Cause;
import dev.lockstep.session.NodeNames;
import dev.lockstep.session.RaisedError;
import dev.lockstep.shadow.Blueprint.Phase;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Replaces one table twice within a transaction: first with an empty stand-in, on which the script
 * then runs as written, and at last with the copy. So PostgreSQL itself says what the result must
 * be, and the copy is compared with that.
 */
final class Exchange {
  /** Changes with a grant or a new view, which the weak lock does not keep out. */
  private static final String STAMP =
      """
      SELECT pg_catalog.concat(
        ARRAY(SELECT xmin::text FROM pg_catalog.pg_class WHERE oid = ANY (ids) ORDER BY oid),
        ARRAY(SELECT xmin::text FROM pg_catalog.pg_attribute WHERE attrelid = ANY (ids) AND attnum > 0 ORDER BY attrelid, attnum),
        ARRAY(SELECT xmin::text FROM pg_catalog.pg_depend WHERE refclassid = 'pg_catalog.pg_class'::pg_catalog.regclass AND refobjid = ANY (ids)
          AND classid IN ('pg_catalog.pg_rewrite'::pg_catalog.regclass, 'pg_catalog.pg_proc'::pg_catalog.regclass, 'pg_catalog.pg_policy'::pg_catalog.regclass)
          AND pg_catalog.pg_describe_object(classid, objid, 0) !~ 'lockstep_tmp_' ORDER BY 1))
      FROM (VALUES (?::bigint[]::oid[])) given (ids)
      """;

  /**
   * A session keeps the array type of a variable such as {@code orders[]} until its function's row
   * changes. PostgreSQL records no dependency for that, so any function that may have one is
   * touched. A tenant's table is not looked for in other tenants.
   */
  private static final String RECOMPILING =
      """
      SELECT format('ALTER ROUTINE %s SECURITY %s', p.oid::regprocedure, CASE WHEN prosecdef THEN 'DEFINER' ELSE 'INVOKER' END)
      FROM pg_class c, regexp_replace(relname, '(\\W)', '\\\\\\1', 'g') name, pg_proc p
      WHERE c.oid = ANY (?::bigint[]::oid[]) AND p.oid >= 16384 AND (NOT ? OR pronamespace = relnamespace)
        AND prolang = (SELECT oid FROM pg_language WHERE lanname = 'plpgsql') AND pronamespace::regnamespace::text !~ '^lockstep_'
        AND prosrc ~* format('[\\s."](%1$s"?(%%rowtype)?\\s*(\\[\\s*\\]|array\\M)|_%1$s"?\\s*[;:=])', name)
      """;

  final String spelled;
  final Table table;
  private final ScriptRun run;
  private final String standIn;
  private final String tombstone;
  private final String mark;
  private @Nullable Blueprint original;
  private List<String> stamp = List.of();
  private long standInOid;

  Exchange(ScriptRun run, String spelled, Table table) {
    this.run = run;
    this.spelled = spelled;
    this.table = table;
    standIn = run.temporary(table.oid() + "/stand-in");
    tombstone = run.names.keyed(NodeNames.TOMBSTONE, run.job, table.oid() + "/table");
    mark = ProvenKeys.mark(run);
  }

  /** The stem of the names of the schemas in which a table's copy is built. */
  static String home(ScriptRun run, long table) {
    return run.temporary(table + "/copy");
  }

  Blueprint original() {
    return requireNonNull(original);
  }

  long standIn() {
    return standInOid;
  }

  /** Does what needs no blocking lock. The settings are {@link Pinned}, here and below. */
  void prepare(Db db) throws SQLException {
    original = Blueprint.read(db, table.oid(), standIn, tombstone, mark);
    stamp = db.texts(STAMP, original.oids());
    send(db, original.statements(Phase.SCHEMA, Phase.EXILE, Phase.TABLE, Phase.INDEX));
    send(db, db.texts(RECOMPILING, original.oids(), run.isPerTenant()));
  }

  /** Once the table is locked. */
  void requireAsPrepared(Db db) throws SQLException {
    if (!db.texts(STAMP, original().oids()).equals(stamp)) {
      throw new RaisedError(
          Cause.TRANSIENT,
          null,
          "table " + table.ownName() + " was changed while the swap waited for its lock",
          null);
    }
  }

  /**
   * Puts the stand-in in the table's place, and returns its blueprint. {@code again} is whether an
   * exchange of another table may have changed what is on this one.
   */
  Blueprint open(Db db, boolean again, boolean keepsOld) throws SQLException {
    Blueprint old = again ? Blueprint.read(db, table.oid(), standIn, tombstone, mark) : original();
    // PostgreSQL refuses the drop if anything still depends on the old table.
    String drop = "DROP TABLE " + old.members().get(0).gone();
    List<String> then =
        keepsOld
            ? Stream.concat(
                    Stream.of(
                        "SAVEPOINT lockstep_drop",
                        drop,
                        "ROLLBACK TO lockstep_drop",
                        "RELEASE lockstep_drop"),
                    old.statements(Phase.SEAL).stream())
                .toList()
            : List.of(drop);
    Blueprint made = replace(db, old, standIn, tombstone, then);
    standInOid = made.members().get(0).oid();
    return made;
  }

  /** The stand-in, as the script has left it. */
  Blueprint model(Db db) throws SQLException {
    return Blueprint.read(db, standInOid, home(run, table.oid()), standIn, mark);
  }

  /** Puts the copy in the stand-in's place, and returns its blueprint. */
  Blueprint close(Db db, Blueprint model) throws SQLException {
    return replace(
        db,
        model,
        home(run, table.oid()),
        standIn,
        List.of("DROP TABLE " + model.members().get(0).gone()));
  }

  private Blueprint replace(Db db, Blueprint old, String coming, String going, List<String> then)
      throws SQLException {
    send(
        db,
        Stream.concat(old.statements(Phase.LEAVE, Phase.ARRIVE).stream(), then.stream()).toList());
    long oid =
        db.list("SELECT ?::regclass::oid", row -> row.getLong(1), old.members().get(0).name())
            .get(0);
    Blueprint made = Blueprint.read(db, oid, coming, going, mark);
    requireSame(old, made, Phase.TABLE, Phase.INDEX, Phase.ARRIVE);
    return made;
  }

  void requireSame(Blueprint wanted, Blueprint made, Phase... phases) throws Unfit {
    Optional<String> difference = wanted.difference(made, phases);
    if (difference.isPresent()) {
      throw new Unfit(
          spelled,
          "this would not come out as it is: "
              + Texts.clip(
                  difference
                      .get()
                      .replaceAll("lockstep_(tmp|old)_\\w+\\.", "")
                      .replaceAll("\\s+", " "),
                  300),
          "Drop that object at the start of the script, and make it again at its end");
    }
  }

  private void send(Db db, List<String> statements) throws SQLException {
    try {
      db.sendAll(statements);
    } catch (SQLException e) {
      throw Unfit.from(spelled, e, "Remove what PostgreSQL names");
    }
  }
}
