package dev.lockstep.online;

import static java.util.Objects.requireNonNull;

import dev.lockstep.connection.Db;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.operation.Table;
import dev.lockstep.schemas.Alteration;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Kind;
import dev.lockstep.schemas.Way;
import dev.lockstep.session.RaisedError;
import dev.lockstep.shadow.Copying;
import dev.lockstep.shadow.Layout;
import dev.lockstep.shadow.Obstacle;
import dev.lockstep.shadow.ProvenKeys;
import dev.lockstep.shadow.Rehearsal;
import dev.lockstep.shadow.Unfit;
import dev.lockstep.shadow.Workshop;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Stages a script's online statements on the tables that are big here. It first chooses each
 * table's way and builds the twins. The copies come last, because their rehearsal needs all else in
 * place.
 */
public final class OnlineStaging {
  /** The session of the staging, which has gone through the script's settings. */
  public interface Session {
    /** Begins a transaction in which the session is as new. */
    void beginAfresh() throws SQLException;

    /** For the run's current statement, which is a setting. */
    void applySetting() throws SQLException;

    /** In that transaction: runs the script up to a position, as a vote would. */
    void rehearse(OnlineSwap online, int last) throws SQLException;

    /** A copy has a log to be replayed from now on. */
    void copied();
  }

  /** A table that is emptied again and again would never be copied. */
  private static final int MOST_BEGINNINGS = 3;

  private final ScriptRun run;
  private final Db db;
  private final Workshop workshop;
  private final Map<String, TableChange> copied = new LinkedHashMap<>();
  private final Map<String, TableChange> inPlace = new LinkedHashMap<>();

  /** Those that get a foreign key in place. */
  private final Map<String, TableChange> keyed = new LinkedHashMap<>();

  private Map<String, TableChange> changes = Map.of();
  private boolean resumes;

  public OnlineStaging(ScriptRun run, Db db) {
    this.run = run;
    this.db = db;
    workshop = new Workshop(run);
  }

  /**
   * The run is at the first online statement. Nothing is made before every table has been found
   * fit.
   */
  public void stageInPlace() throws SQLException {
    if (EarlierPlan.is(run)) {
      return;
    }
    int first = run.position();
    changes = TableChange.of(run, db, new ProvenKeys(run));
    Set<String> begun = workshop.resume(db);
    chooseWays();
    Refusal refusal = foresee(Set.of());
    if (!copied.isEmpty() || !inPlace.isEmpty()) {
      Guards.checkAllFrom(run, db, first, refusal);
    }
    refusal.throwIfAny();
    resumes =
        !begun.isEmpty()
            && Stream.concat(copied.values().stream(), keyed.values().stream())
                .allMatch(change -> begun.contains(change.spelled) || change.mayBlock());
    List<Twins> twins = new ArrayList<>();
    for (TableChange change : inPlace.values()) {
      twins.add(new Twins(change, db));
    }
    for (Twins ofTable : twins) {
      ofTable.build();
    }
  }

  /**
   * For a live plan: as far as {@link #stageInPlace} goes before it makes anything. {@code earlier}
   * are the words of the steps and scripts before this one. Returns the error that would come.
   */
  public Optional<RaisedError> predict(Set<String> earlier) throws SQLException {
    changes = TableChange.of(run, db, new ProvenKeys(run));
    chooseWays();
    return foresee(earlier).asError();
  }

  /** After that, for a table as the script spells it. */
  public Way wayOf(String table) {
    return copied.containsKey(table)
        ? Way.COPY
        : inPlace.containsKey(table) ? Way.STAGED : Way.AS_WRITTEN;
  }

  private void chooseWays() throws SQLException {
    for (TableChange change : changes.values()) {
      run.moveTo(change.first());
      if (change.needsCopy(db)) {
        copied.put(change.spelled, change);
      } else if (change.isSlowInPlace(db) || change.isBegun(db)) {
        inPlace.put(change.spelled, change);
        if (!change.referred().isEmpty()) {
          keyed.put(change.spelled, change);
        }
      }
    }
    for (boolean grown = true; grown; ) {
      grown = false;
      for (TableChange change : changes.values()) {
        if (!copied.containsKey(change.spelled)
            && !inPlace.containsKey(change.spelled)
            && isDrawnIn(change)) {
          copied.put(change.spelled, change);
          grown = true;
        }
      }
    }
  }

  /**
   * A small table is copied too if a big one's foreign key must be proved against its new rows, or
   * if its statements could read a table while an empty stand-in has that one's place.
   */
  private boolean isDrawnIn(TableChange small) throws SQLException {
    List<TableChange> staged =
        Stream.concat(copied.values().stream(), keyed.values().stream()).toList();
    int opens = staged.stream().mapToInt(TableChange::first).min().orElse(0);
    int closes = copied.values().stream().mapToInt(TableChange::last).max().orElse(-1);
    for (TableChange.Step step : small.steps) {
      int position = step.place().position();
      if (position > opens && position < closes && OnlineSwap.mayReadOthers(run.sql(position))) {
        return true;
      }
    }
    for (TableChange big : staged) {
      for (String referred : big.table.big() ? big.referred() : List.<String>of()) {
        if (Table.find(db, referred).filter(table -> table.oid() == small.table.oid()).isPresent()
            && small.mayChangeRows(db)) {
          return true;
        }
      }
    }
    return false;
  }

  /** A table with obstacles that comments allow to block is left to run as written. */
  private Refusal foresee(Set<String> earlier) throws SQLException {
    Map<TableChange, List<Obstacle>> found = new LinkedHashMap<>();
    Foresight foresight = new Foresight(db);
    foresight.pass(earlier);
    List<TableChange> staged =
        Stream.concat(copied.values().stream(), inPlace.values().stream()).toList();
    int last = staged.stream().mapToInt(TableChange::last).max().orElse(-1);
    int opens =
        Stream.concat(copied.values().stream(), keyed.values().stream())
            .mapToInt(TableChange::first)
            .min()
            .orElse(-1);
    staged.forEach(change -> found.put(change, new ArrayList<>()));
    for (int position = 0; position <= last; position++) {
      Alteration statement = run.statements().get(position).getAlteration();
      for (TableChange change : copied.values()) {
        List<Obstacle> own = requireNonNull(found.get(change));
        own.addAll(position == opens ? foresight.ofTable(change.table) : List.of());
        if (statement != null && statement.getTable().equals(change.spelled)) {
          own.addAll(foresight.ofStatement(change.table, statement));
        }
      }
      foresight.pass(run.sql(position).names());
    }
    Refusal refusal = new Refusal(run, db);
    for (TableChange change : staged) {
      List<Obstacle> own = requireNonNull(found.get(change));
      own.addAll(change.foreseeable(db));
      if (!own.isEmpty() && change.mayBlock() && !change.isBegun(db)) {
        leaveOut(change.spelled);
        inPlace.remove(change.spelled);
      } else if (!own.isEmpty()) {
        run.moveTo(change.blamed());
        refusal.ofTable(change.table, own, change.statements());
      }
    }
    return refusal;
  }

  private void leaveOut(String table) {
    copied.remove(table);
    keyed.remove(table);
  }

  /** Once all else is staged. */
  public void stageCopies(Session session) throws SQLException {
    for (int beginning = 0; beginning < MOST_BEGINNINGS; beginning++) {
      if (resumes) {
        session.beginAfresh();
        for (int position = 0; position < firstOnline(); position++) {
          if (run.moveTo(position).getKind() == Kind.SETTING) {
            session.applySetting();
          }
        }
        db.send("COMMIT");
      } else {
        workshop.drop(db);
        if (!layOut(session)) {
          return;
        }
      }
      if (new Copying(workshop, db).finish(session::copied)) {
        return;
      }
      resumes = false;
    }
    throw new RaisedError(
        Cause.TRANSIENT,
        null,
        "the table is truncated or altered again and again while it is copied",
        null);
  }

  private int firstOnline() {
    return changes.values().stream().mapToInt(TableChange::first).min().orElse(0);
  }

  /** Returns false if there is nothing to copy or to prove. */
  private boolean layOut(Session session) throws SQLException {
    while (!copied.isEmpty() || !keyed.isEmpty()) {
      int last =
          Stream.concat(copied.values().stream(), keyed.values().stream())
              .mapToInt(TableChange::last)
              .max()
              .orElseThrow();
      Rehearsal rehearsal = new Rehearsal(run, tables(copied), tables(keyed));
      try {
        session.beginAfresh();
        run.watch.limitWaits(run.options().getLockTimeout());
        session.rehearse(new OnlineSwap(run, rehearsal, copied.keySet(), keyed.keySet()), last);
        db.send("ROLLBACK");
        run.watch.limitWaits(0);
        session.beginAfresh();
        new Layout(rehearsal, db).create(last, session::applySetting);
        db.send("COMMIT");
        run.watch.limitWaits(0);
        return true;
      } catch (Unfit unfit) {
        db.send("ROLLBACK");
        run.watch.limitWaits(0);
        TableChange change = requireNonNull(changes.get(unfit.table));
        if (!change.mayBlock()) {
          throw new Refusal(run, db)
              .ofTable(change.table, unfit.obstacles, change.statements())
              .error("");
        }
        leaveOut(unfit.table);
      }
    }
    return false;
  }

  private static Map<String, Table> tables(Map<String, TableChange> changes) {
    Map<String, Table> tables = new LinkedHashMap<>();
    changes.forEach((spelled, change) -> tables.put(spelled, change.table));
    return tables;
  }
}
