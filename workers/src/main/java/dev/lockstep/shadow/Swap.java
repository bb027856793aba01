package dev.lockstep.shadow;

import static java.util.Objects.requireNonNull;

import dev.lockstep.connection.Db;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.operation.Table;
import dev.lockstep.schemas.Alteration;
import dev.lockstep.schemas.Cause;
import dev.lockstep.session.RaisedError;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** The vote's side of a workshop: the last replay, and the exchange of stand-ins for the copies. */
public final class Swap implements Window.Occasion {
  /** More would keep the application waiting for longer than another round takes. */
  private static final long MOST_UNDER_LOCK = 5000;

  private final Workshop workshop;
  private final ScriptRun run;
  private final Premises premises;
  private final Map<String, String> models = new HashMap<>();
  private final List<String> provenKeys;
  private final MadeAhead ahead;
  private List<String> dismantling = List.of();
  private List<String> watched = List.of();
  private @Nullable ProvenKeys keys;

  private Swap(Workshop workshop, Db db) throws SQLException {
    this.workshop = workshop;
    run = workshop.run;
    ahead = new MadeAhead(workshop);
    db.send(workshop.turn());
    premises = workshop.premises(db);
    if (!db.exists("SELECT FROM " + workshop.name("state") + " WHERE proven")
        || !premises.hasShape(db)) {
      throw RaisedError.unstaged();
    }
    workshop.entries(db).forEach(entry -> models.put(entry.spelled(), entry.model()));
    provenKeys = db.texts("SELECT pg_catalog.unnest(keys) FROM " + workshop.name("state"));
  }

  /** Before the script has changed anything. Empty if staging has needed no workshop. */
  public static Optional<Swap> find(ScriptRun run, Db db) throws SQLException {
    Workshop workshop = new Workshop(run);
    return workshop.exists(db) ? Optional.of(new Swap(workshop, db)) : Optional.empty();
  }

  /** Tables are known by the script's names for them. */
  public boolean copies(String table) {
    return !models.getOrDefault(table, "").isEmpty();
  }

  /** Whether the foreign keys that the table gets in place are proved. */
  public boolean provesKeysOf(String table) {
    return "".equals(models.get(table));
  }

  public Window window(ProvenKeys marks, Map<String, Table> copied, List<Table> keyed) {
    keys = marks;
    return new Window(run, this, marks, copied, keyed);
  }

  /** Stands for the run's current statement if that creates a type which staging has made. */
  public boolean claimType(Db db) throws SQLException {
    return ahead.claimType(db);
  }

  /** Makes the saga stage again, from the beginning. */
  public RaisedError spoil() {
    try {
      workshop.spoil(run.fence.acting);
    } catch (SQLException denied) {
      return new RaisedError(
          Cause.SCRIPT,
          "55000",
          "the schema has changed since the copy began; submit the script again",
          null);
    }
    return RaisedError.unstaged();
  }

  @Override
  public List<String> beforeLock(Db db) throws SQLException {
    if (!premises.hasSettings(db)) {
      throw spoil();
    }
    if (!premises.hasMeanings(db)) {
      throw changed(
          premises.hasMeanings(run.fence.db),
          "a function, a type or a sequence that the copy has used");
    }
    requireStorage(db);
    if (!workshop.hasSameDefaults(db)) {
      throw new RaisedError(
          Cause.SCRIPT,
          "55000",
          "the default of a new column now has another value than when the copy began",
          "Submit the script again. If the value keeps changing, add the column in a saga of its own.");
    }
    dismantling = workshop.dismantling(db);
    watched = premises.watchedNames(db);
    return watched;
  }

  @Override
  public void underLock(Db db) throws SQLException {
    if (!watched.isEmpty()) {
      db.send(
          "LOCK TABLE "
              + watched.stream().map(table -> "ONLY " + table).collect(Collectors.joining(", ")));
    }
    requireStorage(db);
    long rows = Long.parseLong(db.texts(Replay.of(workshop).call(MOST_UNDER_LOCK)).get(0));
    if (rows > MOST_UNDER_LOCK) {
      throw new RaisedError(
          Cause.TRANSIENT,
          null,
          rows + " rows were written just before the swap, too many to replay under its lock",
          null);
    }
    db.sendAll(dismantling);
  }

  private void requireStorage(Db db) throws SQLException {
    if (!premises.hasStorage(db)) {
      throw changed(premises.hasStorage(run.fence.db), "a table whose writes are logged");
    }
  }

  /**
   * What only this transaction sees is the script's own doing, and staging again would not help.
   */
  private static RaisedError changed(boolean sameOutside, String what) {
    return sameOutside
        ? new RaisedError(
            Cause.SCRIPT,
            "0A000",
            "an earlier statement of the script changes " + what,
            "Make that change in an earlier saga.")
        : RaisedError.unstaged();
  }

  @Override
  public void opened(Db db, Exchange exchange, Blueprint standIn) {}

  @Override
  public void applied(Db db, Exchange exchange, Alteration statement) throws SQLException {
    ahead.advanceSequences(db, exchange, statement);
  }

  @Override
  public Blueprint close(Db db, Exchange exchange) throws SQLException {
    Blueprint model = exchange.model(db);
    if (!model.digest().equals(models.get(exchange.spelled))) {
      throw spoil();
    }
    String shadow = model.members().get(0).built();
    if (db.exists(
        "SELECT FROM pg_attribute WHERE attrelid = ?::regclass AND attname = ?::name",
        shadow,
        RowMapping.PLACE)) {
      db.send("ALTER TABLE " + shadow + " DROP " + RowMapping.PLACE);
    }
    return exchange.close(db, model);
  }

  @Override
  public void end(Db db, long[] copied, long[] keyed) throws SQLException {
    new SnapshotCheck(workshop).install(db, copied);
    requireNonNull(keys)
        .validateAllBut(
            db,
            LongStream.concat(LongStream.of(copied), LongStream.of(keyed)).toArray(),
            provenKeys);
  }
}
