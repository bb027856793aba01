package dev.lockstep.shadow;

import dev.lockstep.connection.Db;
import dev.lockstep.operation.BriefLock;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.schemas.Kind;
import dev.lockstep.sql.SessionCommand;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * Sets a workshop up from what a rehearsal has learnt. That is one transaction, at whose end the
 * triggers go on the application's tables.
 */
public final class Layout {
  /** Leads a session through the script's settings. */
  public interface Settings {
    /** For the run's current statement, which is one. */
    void apply() throws SQLException;
  }

  private static final String RELATIONS =
      "SELECT oid FROM pg_catalog.pg_class WHERE relnamespace = ?::pg_catalog.regnamespace AND relkind IN ('r', 'v')";

  /**
   * The functions that may give another value at the commit. The text does not show those behind an
   * operator or a cast. The second parameter is whether even an immutable one of the user's may.
   */
  private static final String UNSAFE_FUNCTIONS =
      """
      SELECT DISTINCT proname, provolatile = 'i' FROM pg_catalog.pg_class c JOIN pg_catalog.pg_rewrite r ON ev_class = c.oid
      JOIN pg_catalog.pg_depend d ON (classid, objid) = (r.tableoid, r.oid)
      JOIN pg_catalog.pg_proc p ON p.oid = CASE refclassid WHEN p.tableoid THEN refobjid ELSE (SELECT oprcode FROM pg_catalog.pg_operator o WHERE (o.tableoid, o.oid) = (refclassid, refobjid)) END
      WHERE c.oid = ANY (?::bigint[]::oid[]) AND (provolatile <> 'i' OR ?) AND pronamespace <> relnamespace
        AND CASE WHEN relname ~ '^once_own_' THEN provolatile = 'v'
          ELSE (provolatile = 'v' AND relname ~ '^once_') OR (SELECT lanname NOT IN ('c', 'internal') FROM pg_catalog.pg_language WHERE oid = prolang) END
      """;

  /**
   * A log is short, so each of its rows is looked up by an index. It returns how many rows the logs
   * had, and does nothing if they are more than it is given.
   */
  private static final String CATCH_UP =
      """
      DECLARE logged bigint := %s;
      BEGIN
        IF logged = 0 OR logged > $1 THEN RETURN logged; END IF;
        PERFORM pg_catalog.set_config('{replaying}', 'on', true);
        %s
        SET LOCAL enable_hashjoin = on;
        %s
        %s
        PERFORM pg_catalog.set_config('{replaying}', 'off', true);
        RETURN logged;
      END"""
          .replace("{replaying}", Workshop.REPLAYING);

  private final Rehearsal rehearsal;
  private final Workshop workshop;
  private final ScriptRun run;
  private final Db db;
  private final Orders orders = new Orders();

  /** One that the script sets, or empty. It may hold a secret, so it is not kept for the replay. */
  private String customSetting = "";

  public Layout(Rehearsal rehearsal, Db db) {
    this.rehearsal = rehearsal;
    this.db = db;
    workshop = rehearsal.workshop;
    run = workshop.run;
  }

  /** In a transaction whose session is as new. It goes through the script up to {@code last}. */
  public void create(int last, Settings settings) throws SQLException {
    Set<String> copied =
        rehearsal.results.stream()
            .map(result -> result.exchange().spelled)
            .collect(Collectors.toSet());
    Set<Integer> needed = MadeAhead.neededBy(run, copied);
    MadeAhead ahead = new MadeAhead(workshop);
    for (int position = 0; position <= last; position++) {
      if (run.moveTo(position).getKind() == Kind.SETTING) {
        settings.apply();
        if (run.sql().command() instanceof SessionCommand.Setting setting
            && setting.name().contains(".")
            && !setting.name().startsWith("lockstep.")) {
          customSetting = setting.name();
        }
      } else if (needed.contains(position)) {
        ahead.make(db);
      }
    }
    String table =
        Stream.concat(
                rehearsal.results.stream().map(result -> result.exchange().spelled),
                rehearsal.keyed.keySet().stream())
            .findFirst()
            .orElseThrow();
    try {
      create(ahead, table);
    } catch (SQLException e) {
      throw Unfit.from(
          table,
          e,
          "Remove what PostgreSQL names, unless an earlier statement makes or renames it. "
              + Obstacle.CUT);
    }
  }

  private void create(MadeAhead ahead, String table) throws SQLException {
    workshop.create(
        db,
        rehearsal.results.stream()
            .flatMap(result -> Stream.of(result.model(), result.exchange().original()))
            .flatMap(blueprint -> blueprint.members().stream())
            .anyMatch(Blueprint.Member::unlogged));
    // The copies are made in the order of the script's statements.
    List<TableCopy> copies =
        rehearsal.results.stream()
            .sorted(Comparator.comparingInt(Rehearsal.Result::position))
            .map(result -> new TableCopy(workshop, orders, result))
            .toList();
    db.sendAll(
        copies.stream()
            .flatMap(copy -> copy.result.mapping().helpers().stream())
            .distinct()
            .toList());
    Set<Long> own = new LinkedHashSet<>();
    Set<Long> types = new HashSet<>();
    for (TableCopy copy : copies) {
      run.moveTo(copy.result.position());
      copy.createShadow(db);
      copy.createQueries(db);
      LongStream.of(copy.members(db)).forEach(own::add);
      types.addAll(copy.result.mapping().typesRead());
    }
    for (ForeignKey key : rehearsal.keys) {
      new KeyProof(workshop, orders, rehearsal.results, key).create(db, table);
    }
    own.addAll(db.list(RELATIONS, row -> row.getLong(1), workshop.schema));
    Unfit.requireNone(
        table,
        db.list(
            UNSAFE_FUNCTIONS,
            row ->
                row.getBoolean(2)
                    ? Obstacle.ofSetting(row.getString(1), customSetting)
                    : Obstacle.ofFunction(row.getString(1), false),
            own.stream().mapToLong(Long::longValue).toArray(),
            !customSetting.isEmpty()));
    ahead.setAside(db);
    Premises premises = Premises.of(workshop, db, orders, own, types);
    for (TableCopy copy : copies) {
      copy.deferIndexes(db);
    }
    createCatchUp();
    store();
    if (!orders.triggers.isEmpty()) {
      BriefLock.take(run, db, premises.watchedNames(db), "SHARE ROW EXCLUSIVE");
      db.sendAll(orders.triggers);
    }
    // Whatever is written from now on is logged, so the copy ends at the pages that are there.
    db.send(
        "UPDATE "
            + workshop.name("steps")
            + " SET pages = pg_catalog.pg_relation_size(source) / pg_catalog.current_setting('block_size')::int WHERE source <> 0");
    db.exists(
        "INSERT INTO "
            + workshop.name("state")
            + " VALUES (false, false, ?::text[], ?::text[], ?::text[]) RETURNING true",
        orders.logs.toArray(String[]::new),
        orders.provenKeys.toArray(String[]::new),
        premises.taken(db).toArray(String[]::new));
  }

  /** It keeps the script's role and settings, so that whoever calls it needs no script. */
  private void createCatchUp() throws SQLException {
    for (String log : orders.logs) {
      db.sendAll(workshop.seal(log, false));
    }
    SnapshotCheck snapshots = new SnapshotCheck(workshop);
    db.send(snapshots.counter());
    String count =
        Stream.concat(
                Stream.of("0"),
                orders.logs.stream().map(log -> "(SELECT pg_catalog.count(*) FROM " + log + ")"))
            .collect(Collectors.joining(" + "));
    db.send(
        "CREATE FUNCTION "
            + workshop.name("catch_up")
            + "(bigint) RETURNS bigint LANGUAGE plpgsql SECURITY DEFINER"
            + Premises.VALUE_SETTINGS.stream()
                .map(name -> " SET " + name + " FROM CURRENT")
                .collect(Collectors.joining())
            + " SET row_security = off SET jit = off SET enable_hashjoin = off SET enable_mergejoin = off AS "
            + Db.literal(
                "#variable_conflict use_column\n"
                    + CATCH_UP.formatted(
                        count,
                        String.join("\n", orders.replays),
                        String.join("\n", orders.checks),
                        snapshots.counting())));
    // Outside a snapshot of its own, it could take a row from a log without having copied it.
    Workshop.revoke(db, "f", "FUNCTION " + workshop.name("catch_up"));
  }

  private void store() throws SQLException {
    List<String> inserts = new ArrayList<>();
    String entry = "INSERT INTO " + workshop.name("tables") + " VALUES (%s, '%s', '%s')";
    for (Rehearsal.Result result : rehearsal.results) {
      Exchange exchange = result.exchange();
      inserts.add(
          entry.formatted(
              Db.literal(exchange.spelled),
              result.model().digest(),
              Exchange.home(run, exchange.table.oid())));
    }
    rehearsal
        .keyed
        .keySet()
        .forEach(spelled -> inserts.add(entry.formatted(Db.literal(spelled), "", "")));
    int number = 0;
    for (Orders.Step step : orders.steps) {
      inserts.add(
          "INSERT INTO %s VALUES (%d, '%s', %d, %s, ARRAY[%s]::text[], %d, 0, 0, 0)"
              .formatted(
                  workshop.name("steps"),
                  number++,
                  step.kind(),
                  step.position(),
                  Db.literal(step.label()),
                  step.statements().stream().map(Db::literal).collect(Collectors.joining(", ")),
                  step.source()));
    }
    db.sendAll(inserts);
  }
}
