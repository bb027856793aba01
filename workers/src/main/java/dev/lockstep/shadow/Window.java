package dev.lockstep.shadow;

import static java.util.Objects.requireNonNull;

import dev.lockstep.connection.Db;
import dev.lockstep.operation.BriefLock;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.operation.Table;
import dev.lockstep.schemas.Alteration;
import dev.lockstep.shadow.Blueprint.Phase;
import dev.lockstep.sql.Command;
import dev.lockstep.sql.Definition;
import dev.lockstep.sql.ObjectKind;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * The part of a script's transaction in which stand-ins take the places of the copied tables. It
 * opens before the first statement on a table that is copied or gets a foreign key, and ends after
 * the last.
 */
public final class Window {
  /** What a rehearsal and a vote do differently. */
  interface Occasion {
    /** Under the script's settings. Returns further tables to lock. */
    List<String> beforeLock(Db db) throws SQLException;

    /** Under the script's settings, while the tables are still in their places. */
    void underLock(Db db) throws SQLException;

    void opened(Db db, Exchange exchange, Blueprint standIn) throws SQLException;

    /** After a statement has run on a stand-in. */
    void applied(Db db, Exchange exchange, Alteration statement) throws SQLException;

    /** Returns the blueprint of what has the table's place from now on. */
    Blueprint close(Db db, Exchange exchange) throws SQLException;

    /**
     * The tables are those that have had a stand-in, and then those that have got a foreign key.
     */
    void end(Db db, long[] copied, long[] keyed) throws SQLException;
  }

  /** Nothing on an old table can depend on these, once it has left its place. */
  private static final Set<ObjectKind> APART =
      EnumSet.of(
          ObjectKind.TABLE,
          ObjectKind.VIEW,
          ObjectKind.MATERIALIZED_VIEW,
          ObjectKind.INDEX,
          ObjectKind.SEQUENCE,
          ObjectKind.TRIGGER,
          ObjectKind.POLICY,
          ObjectKind.RULE,
          ObjectKind.PUBLICATION);

  private final ScriptRun run;
  private final Occasion occasion;
  private final ProvenKeys keys;
  private final Map<String, Exchange> standing = new LinkedHashMap<>();
  private final List<Table> keyed;
  private final List<Long> closed = new ArrayList<>();

  /** {@code copied} are by the script's names for them. */
  Window(
      ScriptRun run,
      Occasion occasion,
      ProvenKeys keys,
      Map<String, Table> copied,
      List<Table> keyed) {
    this.run = run;
    this.occasion = occasion;
    this.keys = keys;
    this.keyed = keyed;
    copied.forEach((spelled, table) -> standing.put(spelled, new Exchange(run, spelled, table)));
  }

  public boolean hasStandIn(String table) {
    return standing.containsKey(table);
  }

  public boolean hasStandIns() {
    return !standing.isEmpty();
  }

  /** {@code others} are the further tables that its statements will lock. */
  public void open(Db db, List<String> others) throws SQLException {
    List<String> own = standing.values().stream().map(exchange -> exchange.table.name()).toList();
    List<String> tables = new ArrayList<>(own);
    tables.addAll(occasion.beforeLock(db));
    tables.addAll(others);
    for (Exchange exchange : standing.values()) {
      Unfit.requireNone(exchange.spelled, Obstacle.ofTable(db, exchange.table.oid()));
    }
    BriefLock.evictAutovacuum(db, tables);
    List<String> more = new ArrayList<>();
    var unused =
        Pinned.get(
            db,
            () -> {
              for (Exchange exchange : standing.values()) {
                exchange.prepare(db);
                more.addAll(exchange.original().statements(Phase.LOCK));
                tables.addAll(exchange.original().statements(Phase.NEIGHBOUR));
              }
              return true;
            });
    boolean keepsOld = !mayNeedOldTablesGone();
    BriefLock.evictAutovacuum(db, tables);
    BriefLock.takeTogether(db, tables, "ACCESS EXCLUSIVE", more);
    for (Exchange exchange : standing.values()) {
      db.send("LOCK TABLE " + exchange.table.name());
      exchange.requireAsPrepared(db);
    }
    occasion.underLock(db);
    unused =
        Pinned.get(
            db,
            () -> {
              boolean again = false;
              for (Exchange exchange : standing.values()) {
                Blueprint standIn = exchange.open(db, again, keepsOld);
                keys.noteOn(db, standIn.oids());
                occasion.opened(db, exchange, standIn);
                again = true;
              }
              return true;
            });
  }

  /**
   * An old table has columns of the script's types, and indexes on its functions. Keeping it for
   * the sweep spares the commit the removal of its files.
   */
  private boolean mayNeedOldTablesGone() {
    return IntStream.range(run.position(), run.statements().size())
        .mapToObj(position -> run.sql(position).command())
        .filter(
            command ->
                !(command instanceof Definition.Annotate || command instanceof Definition.Grant))
        .map(Command::effects)
        .anyMatch(
            effects ->
                effects.unknown()
                    || Stream.concat(effects.changes().stream(), effects.drops().stream())
                        .anyMatch(thing -> !APART.contains(thing.kind())));
  }

  /** Before the run's current statement, whose table has a stand-in. */
  public void check(Db db, Alteration statement) throws SQLException {
    Exchange exchange = requireNonNull(standing.get(statement.getTable()));
    Unfit.requireNone(exchange.spelled, Obstacle.ofStatement(db, exchange.standIn(), statement));
  }

  /** After it. With the table's {@code last} statement, its stand-in goes. */
  public void applied(Db db, Alteration statement, boolean last) throws SQLException {
    Exchange exchange = requireNonNull(standing.get(statement.getTable()));
    occasion.applied(db, exchange, statement);
    if (last) {
      long[] members = Pinned.get(db, () -> occasion.close(db, exchange)).oids();
      keys.noteOn(db, members);
      LongStream.of(members).forEach(closed::add);
      standing.remove(exchange.spelled);
    }
  }

  public void end(Db db) throws SQLException {
    occasion.end(
        db,
        closed.stream().mapToLong(Long::longValue).toArray(),
        keyed.stream().mapToLong(Table::oid).toArray());
  }
}
