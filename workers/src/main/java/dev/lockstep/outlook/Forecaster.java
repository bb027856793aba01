package dev.lockstep.outlook;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.lockstep.backfill.Backfill;
import dev.lockstep.backfill.Unfinished;
import dev.lockstep.connection.Db;
import dev.lockstep.hazard.Hazard;
import dev.lockstep.hazard.Review;
import dev.lockstep.online.CatalogReview;
import dev.lockstep.online.Guards;
import dev.lockstep.online.OnlineStaging;
import dev.lockstep.online.ReachedRows;
import dev.lockstep.online.ReachedTables;
import dev.lockstep.online.Rewrites;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.operation.Table;
import dev.lockstep.plan.Planner;
import dev.lockstep.schemas.Alteration;
import dev.lockstep.schemas.Forecast;
import dev.lockstep.schemas.Kind;
import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.schemas.Way;
import dev.lockstep.schemas.Work;
import dev.lockstep.script.ScriptErrors;
import dev.lockstep.session.RaisedError;
import dev.lockstep.sql.Clause;
import dev.lockstep.sql.Command;
import dev.lockstep.sql.Constraint;
import dev.lockstep.sql.Definition;
import dev.lockstep.sql.Expression;
import dev.lockstep.sql.Lock;
import dev.lockstep.sql.Maintenance;
import dev.lockstep.sql.Name;
import dev.lockstep.sql.ObjectKind;
import dev.lockstep.sql.Query;
import dev.lockstep.sql.RangedWrite;
import dev.lockstep.sql.RowCommand;
import dev.lockstep.sql.SessionCommand;
import dev.lockstep.sql.Sql;
import dev.lockstep.sql.Thing;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Goes through the steps of some scripts in one session, or in one tenant, and says what each
 * statement would do. It asks the code that a run asks, about the tables as they stand.
 */
final class Forecaster {
  private final Db db;
  private final CatalogReview review;
  private final Misspellings misspellings;

  /**
   * The words of the steps so far, and the tables that they have dropped, emptied or given a key.
   */
  private final Set<String> words = new HashSet<>();

  private final Set<String> emptied = new HashSet<>();
  private final Set<String> keyed = new HashSet<>();

  /** A table under the name that a statement so far has given it. */
  private final Map<String, Name> renamed = new HashMap<>();

  /** That may be the one that is unfinished now. */
  private boolean followsBackfill;

  Forecaster(Db db) {
    this.db = db;
    review = new CatalogReview(db);
    misspellings = new Misspellings(db);
  }

  /**
   * In a transaction that is to be rolled back. There is a forecast for each statement, and {@code
   * locks} counts theirs.
   */
  List<Forecast> of(ScriptRun run, int work, LockCount locks) throws SQLException {
    List<Forecast> all = new ArrayList<>();
    OnlineStaging online = null;
    Set<String> copied = new HashSet<>();
    boolean underLock = false;
    Unfinished unfinished = new Unfinished(run);
    IntStream.range(0, run.statements().size())
        .forEach(
            position ->
                all.add(
                    Forecast.newBuilder()
                        .setWork(work)
                        .setPosition(position)
                        .setWay(Way.AS_WRITTEN)
                        .setObstacles(new ArrayList<>())
                        .build()));
    for (int position = 0;
        position < all.size() && run.moveTo(position).getKind() != Kind.CONNECT;
        position++) {
      Statement statement = run.statement();
      if (statement.getKind() == Kind.SETTING) {
        applySetting(run);
        continue;
      }
      if (statement.getTreatment() == Treatment.ONLINE && online == null) {
        online = new OnlineStaging(run, db);
        for (RaisedError error : online.predict(words).stream().toList()) {
          if (!emptied.contains(
              Expression.of(requireNonNull(run.statement().getAlteration()).getTable())
                  .leadingName()
                  .orElseThrow()
                  .last())) {
            all.get(run.position()).getObstacles().add(ScriptErrors.of(error, run));
          }
        }
        run.moveTo(position);
      }
      Forecast forecast = all.get(position);
      forecast.setWay(wayOf(statement, online));
      Sql sql = run.sql();
      Review.Entry entry = review.next(sql, underLock);
      Optional<Table> table = measure(run, forecast, entry, locks, copied);
      misspellings
          .next(sql)
          .ifPresent(error -> forecast.getObstacles().add(ScriptErrors.of(error, run)));
      if (table.isPresent()) {
        objection(run, table.get(), entry, underLock, unfinished)
            .ifPresent(error -> forecast.getObstacles().add(ScriptErrors.of(error, run)));
      }
      underLock |=
          table.isPresent() && !entry.locks().isEmpty() && forecast.getWay() != Way.AFTER_COMMIT;
      sql.withBody().forEach(this::note);
    }
    IntStream.range(0, all.size()).forEach(position -> words.addAll(run.sql(position).names()));
    return all;
  }

  /** For a script that runs before, but in another place. */
  void pass(Work work) {
    Sql.of(work).forEach(misspellings::pass);
  }

  /** One that needs a role or a value from an earlier script is left out. */
  private void applySetting(ScriptRun run) throws SQLException {
    if (run.statement().getSecrets().isEmpty()
        && run.sql().command() instanceof SessionCommand.Setting setting
        && !setting.name().endsWith("_timeout")
        && db.tryOut(() -> run.executeAs(db, run.text())).isPresent()) {
      run.execute(db);
      db.sendAll(run.settings(Outlooks.LOCK_TIMEOUT));
    }
  }

  private static Way wayOf(Statement statement, @Nullable OnlineStaging online) {
    return switch (statement.getTreatment()) {
      case ORDINARY, IRREVERSIBLE -> Way.AS_WRITTEN;
      case STAGED -> Way.STAGED;
      case RETIRED, UPKEEP -> Way.AFTER_COMMIT;
      case AUTOCOMMIT -> Way.AUTOCOMMIT;
      case BACKFILL -> Way.BACKFILL;
      case ONLINE ->
          requireNonNull(online).wayOf(requireNonNull(statement.getAlteration()).getTable());
    };
  }

  /**
   * Returns the statement's largest table. {@code copied} are those whose copy has been counted.
   */
  private Optional<Table> measure(
      ScriptRun run, Forecast forecast, Review.Entry entry, LockCount locks, Set<String> copied)
      throws SQLException {
    Sql sql = run.sql();
    Table largest = null;
    boolean rewritesLargest = false;
    Lock lock = lockOf(sql, entry, forecast.getWay());
    boolean inVote =
        forecast.getWay() == Way.AS_WRITTEN || run.statement().getTreatment() == Treatment.ONLINE;
    Set<Long> seen = new HashSet<>();
    for (Name name : namesOf(sql, entry)) {
      List<Table> tables =
          emptied.contains(name.last())
              ? List.of()
              : ReachedTables.all(db, sql, List.of(present(name)));
      for (Table table :
          tables.stream()
              .filter(each -> "rpm".contains(each.kind()) && seen.add(each.oid()))
              .toList()) {
        Extent extent = Extent.of(db, table);
        boolean rewrites =
            forecast.getWay() == Way.COPY ? copied.add(table.name()) : rewrites(run, table, entry);
        if (inVote) {
          locks.onTable(table.name(), extent, sql, lock, rewrites);
        }
        if (largest == null || extent.bytes() > forecast.getSize()) {
          largest = table;
          rewritesLargest = rewrites;
          forecast.setSize(extent.bytes());
        }
      }
      if (inVote && tables.isEmpty() && !(sql.command() instanceof Definition.Creation)) {
        locks.onTable(name.toString(), Extent.NEW, sql, lock, false);
      }
    }
    if (inVote) {
      sql.withBody().forEach(locks::onStatement);
    }
    if (largest != null) {
      forecast.setTable(largest.name());
      forecast.setTenant(run.tenant());
      forecast.setRows(Extent.rows(db, largest));
      forecast.setReached(reached(sql));
      forecast.setLock(lock == null ? null : lock.words());
      forecast.setDisk(
          rewritesLargest
              ? forecast.getSize()
              : forecast.getWay() == Way.COPY ? 0 : diskWithoutRewrite(sql, largest, forecast));
    }
    return Optional.ofNullable(largest);
  }

  private String present(Name name) {
    return renamed.getOrDefault(name.last(), name).quoted();
  }

  private static List<Name> namesOf(Sql sql, Review.Entry entry) {
    return Stream.concat(
            sql.withBody()
                .flatMap(
                    each ->
                        Stream.concat(
                            each.effects()
                                .things()
                                .filter(
                                    thing ->
                                        thing.table() != null
                                            || thing.kind().isRelation()
                                            || thing.kind() == ObjectKind.INDEX)
                                .map(Thing::holder),
                            each.effects().writes().stream())),
            Stream.concat(
                entry.slow().stream()
                    .flatMap(hazard -> requireNonNull(hazard.impact()).sized().stream()),
                sql.command() instanceof Maintenance upkeep
                    ? upkeep.names().stream()
                    : Stream.empty()))
        .filter(name -> !name.isComputed() && name.parts().size() < 3)
        .distinct()
        .toList();
  }

  /** The strongest that it takes on a table. What is staged takes it only for a moment. */
  private static @Nullable Lock lockOf(Sql sql, Review.Entry entry, Way way) {
    Command command = sql.command();
    if (way == Way.COPY) {
      return Lock.ACCESS_EXCLUSIVE;
    }
    if (way == Way.STAGED && command instanceof Definition.CreateIndex) {
      return Lock.SHARE_UPDATE_EXCLUSIVE;
    }
    return Stream.concat(
            entry.locks().values().stream(),
            entry.slow().stream()
                .map(hazard -> requireNonNull(hazard.impact()))
                .filter(impact -> !impact.indirect())
                .map(Hazard.Impact::lock))
        .max(Comparator.naturalOrder())
        .orElse(
            command instanceof RowCommand
                ? (sql.effects().writes().isEmpty() ? null : Lock.ROW_EXCLUSIVE)
                : command instanceof Definition.Grant || command instanceof Definition.CreateView
                    ? null
                    : Lock.SHARE_UPDATE_EXCLUSIVE);
  }

  private boolean rewrites(ScriptRun run, Table table, Review.Entry entry) throws SQLException {
    Set<Hazard.Work> works =
        entry.slow().stream()
            .map(hazard -> requireNonNull(hazard.impact()).work())
            .collect(Collectors.toSet());
    if (works.contains(Hazard.Work.REWRITE) || !works.contains(Hazard.Work.MAY_REWRITE)) {
      return works.contains(Hazard.Work.REWRITE);
    }
    Alteration alone =
        run.sql().command() instanceof Definition.AlterTable
                && run.statement().getSecrets().isEmpty()
            ? Planner.plan(run.text(), false, true).get(0).getStatements().get(0).getAlteration()
            : null;
    return alone == null || Rewrites.areNeeded(run, db, table, List.of(alone)).orElse(true);
  }

  /** New versions of rows, or new indexes. */
  private long diskWithoutRewrite(Sql sql, Table table, Forecast forecast) throws SQLException {
    if (sql.command() instanceof Query query
        && query.writes().stream()
            .anyMatch(write -> write.changesRows() && write.verb() != Query.Verb.DELETE)) {
      return Math.round(
          forecast.getSize()
              * Math.min(
                  1,
                  (double) requireNonNullElse(forecast.getReached(), forecast.getRows())
                      / Math.max(1, forecast.getRows())));
    }
    if (sql.command() instanceof Maintenance upkeep && upkeep.verb() == Maintenance.Verb.REINDEX) {
      return db.number(
          "SELECT coalesce(pg_catalog.sum(pg_catalog.pg_indexes_size(id)), 0) FROM pg_catalog.unnest(?::bigint[]::oid[]) id",
          table.members(db));
    }
    List<List<String>> indexes =
        sql.command() instanceof Definition.CreateIndex index
            ? List.of(index.definition().names())
            : sql.clauses()
                .flatMap(
                    clause ->
                        clause instanceof Clause.AddConstraint add
                                && add.constraint().isKey()
                                && add.constraint().index().isEmpty()
                            ? Stream.of(add.constraint().columns())
                            : Stream.empty())
                .toList();
    double entries = 0;
    for (List<String> columns : indexes) {
      entries += Extent.indexEntry(db, table, columns);
    }
    return Math.round(entries * forecast.getRows());
  }

  private @Nullable Long reached(Sql sql) throws SQLException {
    return sql.command() instanceof Query query
            && query.writes().size() == 1
            && query.writes().get(0).changesRows()
        ? ReachedRows.of(db, sql, query.writes().get(0)).orElse(null)
        : null;
  }

  private Optional<RaisedError> objection(
      ScriptRun run, Table largest, Review.Entry entry, boolean underLock, Unfinished unfinished)
      throws SQLException {
    if (run.statement().getTreatment() != Treatment.BACKFILL) {
      try {
        if (!followsBackfill && unfinished.mayConcern()) {
          unfinished.check(db);
        }
      } catch (RaisedError error) {
        return Optional.of(error);
      }
      return Guards.predict(
          run,
          db,
          entry,
          underLock,
          name -> present(Expression.of(name).leadingName().orElseThrow()));
    }
    followsBackfill = true;
    Name name = new RangedWrite(run.sql()).table();
    try {
      Backfill.check(
          run,
          db,
          Table.find(db, name.quoted()).orElse(largest),
          words,
          keyed.contains(name.last()));
      return Optional.empty();
    } catch (RaisedError error) {
      return Optional.of(error);
    }
  }

  private void note(Sql sql) {
    Command command = sql.command();
    if (command instanceof Definition.Drop drop && drop.kind().isRelation()) {
      drop.things().forEach(thing -> emptied.add(thing.name().last()));
    } else if (command instanceof RowCommand.Truncate truncate) {
      truncate.tables().forEach(table -> emptied.add(table.last()));
    } else if (command instanceof Definition.Rename rename && rename.thing().kind().isRelation()) {
      Name old = rename.thing().name();
      if (emptied.add(old.last())) {
        emptied.remove(rename.renamed());
        renamed.put(rename.renamed(), renamed.getOrDefault(old.last(), old));
      }
    } else if ((command instanceof Definition.CreateIndex index && index.unique())
        || sql.clauses()
            .anyMatch(
                clause ->
                    clause instanceof Clause.AddConstraint add
                        ? add.constraint().isKey()
                        : clause instanceof Clause.AddColumn column
                            && column.column().constraints().stream()
                                .anyMatch(Constraint::isKey))) {
      sql.effects().names().forEach(name -> keyed.add(name.last()));
    }
  }
}
