package dev.lockstep.shadow;

import static java.util.Objects.requireNonNull;

import dev.lockstep.connection.Db;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.operation.Table;
import dev.lockstep.schemas.Action;
import dev.lockstep.schemas.ActionKind;
import dev.lockstep.schemas.Alteration;
import dev.lockstep.session.RaisedError;
import dev.lockstep.shadow.Blueprint.Member;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Learns what to stage from a transaction that runs the script on stand-ins, and is rolled back. It
 * meets every error that the vote would meet, but for those of the rows.
 */
public final class Rehearsal implements Window.Occasion {
  /** An earlier statement that has changed these would be missing from the copy. */
  private static final String COLUMNS =
      """
      SELECT pg_catalog.concat(oid, ' ', relfilenode, ARRAY(SELECT ROW(attnum, attname, atttypid, atttypmod, attcollation, attgenerated)::text
        FROM pg_catalog.pg_attribute WHERE attrelid = c.oid AND attnum > 0 ORDER BY attnum))
      FROM pg_catalog.pg_class c WHERE oid = ANY (?::bigint[]::oid[]) ORDER BY oid
      """;

  /**
   * What the script makes of one table.
   *
   * @param sources the OIDs of the old table and its partitions, by those of their stand-ins
   * @param position of the first statement that gives rows new values
   * @param clusteredOn the index in whose order the rows are to be
   */
  record Result(
      Exchange exchange,
      Blueprint model,
      RowMapping mapping,
      Map<Long, Long> sources,
      int position,
      @Nullable String clusteredOn) {
    long source(long standIn) {
      return requireNonNull(sources.get(standIn));
    }
  }

  private static final class Notes {
    final RowMapping mapping;
    final Map<Long, Long> sources = new HashMap<>();
    int position = -1;
    @Nullable String clusteredOn;

    Notes(RowMapping mapping) {
      this.mapping = mapping;
    }
  }

  final Workshop workshop;
  final List<Result> results = new ArrayList<>();
  final List<ForeignKey> keys = new ArrayList<>();
  final Map<String, Table> keyed;
  private final Map<String, Table> copied;
  private final Map<String, Notes> notes = new HashMap<>();
  private final ScriptRun run;

  /**
   * The tables are by the script's names for them. Those that are {@code keyed} get a foreign key
   * in place.
   */
  public Rehearsal(ScriptRun run, Map<String, Table> copied, Map<String, Table> keyed) {
    this.run = run;
    this.copied = copied;
    this.keyed = keyed;
    workshop = new Workshop(run);
  }

  public Window window(ProvenKeys marks) {
    return new Window(run, this, marks, copied, List.copyOf(keyed.values()));
  }

  @Override
  public List<String> beforeLock(Db db) throws SQLException {
    for (Map.Entry<String, Table> table : copied.entrySet()) {
      long[] members = table.getValue().members(db);
      if (!db.texts(COLUMNS, members).equals(run.fence.db.texts(COLUMNS, members))) {
        throw new Unfit(
            table.getKey(), "an earlier statement of the script changes its columns", Obstacle.CUT);
      }
    }
    return List.of();
  }

  @Override
  public void underLock(Db db) {}

  @Override
  public void opened(Db db, Exchange exchange, Blueprint standIn) throws SQLException {
    Notes own =
        new Notes(
            new RowMapping(workshop, exchange.table.ownName(), Field.of(db, exchange.standIn())));
    Map<String, Long> byName =
        exchange.original().members().stream().collect(Collectors.toMap(Member::name, Member::oid));
    standIn
        .members()
        .forEach(
            member -> own.sources.put(member.oid(), requireNonNull(byName.get(member.name()))));
    notes.put(exchange.spelled, own);
  }

  @Override
  public void applied(Db db, Exchange exchange, Alteration statement) throws SQLException {
    Notes own = requireNonNull(notes.get(exchange.spelled));
    boolean reachesNoRow =
        statement.getOnly()
            && exchange.table.isPartitioned()
            && statement.getActions().get(0).getKind() == ActionKind.FILL;
    if (!reachesNoRow) {
      own.mapping.add(
          db, run.position(), statement, Pinned.get(db, () -> Field.of(db, exchange.standIn())));
    }
    if (own.mapping.isTooDeep()) {
      throw new Unfit(
          exchange.spelled,
          "too many statements change its rows for one copy",
          Obstacle.CUT + ", or join the updates with CASE");
    }
    for (Action action : statement.getActions()) {
      if (action.getKind() == ActionKind.CLUSTER) {
        own.clusteredOn =
            action.getName().isEmpty() ? clusteredIndex(db, exchange) : action.getName();
      }
      if (own.position < 0
          && (action.getKind() == ActionKind.FILL || action.getKind() == ActionKind.RETYPE)) {
        own.position = run.position();
      }
    }
  }

  private static String clusteredIndex(Db db, Exchange exchange) throws SQLException {
    return db.first(
            "SELECT relname FROM pg_catalog.pg_index JOIN pg_catalog.pg_class ON oid = indexrelid WHERE indrelid = ? AND indisclustered",
            row -> row.getString(1),
            exchange.standIn())
        .orElseThrow(
            () ->
                new RaisedError(
                    "42704",
                    "there is no previously clustered index for table "
                        + Db.name(exchange.table.ownName())));
  }

  @Override
  public Blueprint close(Db db, Exchange exchange) throws SQLException {
    Notes own = requireNonNull(notes.get(exchange.spelled));
    Blueprint model = exchange.model(db);
    if (!LongStream.of(model.oids())
        .boxed()
        .collect(Collectors.toSet())
        .equals(own.sources.keySet())) {
      throw new Unfit(
          exchange.spelled,
          "an earlier statement of the script changes its partitions",
          Obstacle.CUT);
    }
    results.add(
        new Result(
            exchange,
            model,
            own.mapping,
            own.sources,
            own.position < 0 ? run.position() : own.position,
            own.clusteredOn));
    return model;
  }

  @Override
  public void end(Db db, long[] standIns, long[] inPlace) throws SQLException {
    keys.addAll(Pinned.get(db, () -> ForeignKey.around(db, standIns, inPlace)));
  }
}
