package dev.lockstep.backfill;

import static java.util.Objects.requireNonNull;

import dev.lockstep.catalog.QueryPlan;
import dev.lockstep.connection.Db;
import dev.lockstep.connection.Replies;
import dev.lockstep.input.Digests;
import dev.lockstep.ledger.BackfillLedger;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.operation.Table;
import dev.lockstep.schemas.BackfillStart;
import dev.lockstep.schemas.Batching;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.IndexBuild;
import dev.lockstep.session.RaisedError;
import dev.lockstep.sql.RangedWrite;
import dev.lockstep.sql.Sql;
import java.sql.SQLException;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The run's current statement, as a backfill of the table that its name means in a session. */
public final class Backfill {
  /** A script may have set a role that cannot write the ledger. */
  static final List<String> OWN_ROLE =
      List.of("SET LOCAL SESSION AUTHORIZATION DEFAULT", "SET LOCAL role TO DEFAULT");

  private static final String STAMP =
      """
      (SELECT pg_catalog.concat_ws('/', c.oid, relnamespace, relname, (
        SELECT pg_catalog.string_agg(pg_catalog.concat_ws(':', attnum, atttypid, attcollation), ' ' ORDER BY attnum) FROM pg_catalog.pg_attribute WHERE attrelid = c.oid AND attname = ANY (%s::name[])))
      FROM pg_catalog.pg_class c WHERE c.oid = %d)""";

  private static final String ROWS =
      "SELECT coalesce(pg_catalog.sum(greatest(reltuples::bigint, pg_catalog.pg_stat_get_live_tuples(oid))), 0) FROM pg_catalog.pg_class WHERE oid = ANY (?::bigint[]::oid[]) AND relkind = 'r'";

  private static final String FILES =
      "SELECT pg_catalog.concat(oid, ':', relfilenode) FROM pg_catalog.pg_class WHERE oid = ANY (?::bigint[]::oid[])";

  /**
   * A statement with one of these words may change a table's key, or what a name in a query means.
   */
  private static final Set<String> REDEFINING =
      Set.of(
          "primary",
          "unique",
          "null",
          "constraint",
          "index",
          "function",
          "routine",
          "view",
          "cascade",
          "do",
          "call",
          "extension");

  final ScriptRun run;
  final Db db;
  final RangedWrite write;
  final Table table;
  final Key key;
  final boolean mayMoveKey;
  final SideEffects sideEffects;

  /** An expression for the stamp as it is at the time. */
  final String stamp;

  private final Start start;
  private final BackfillLedger.Subject subject;

  private Backfill(ScriptRun run, Db db, Table table, Fitness fitness) throws SQLException {
    this.run = run;
    this.db = db;
    this.table = table;
    write = new RangedWrite(run.sql());
    if (run.tenant() != null
        && !db.exists(
            "SELECT WHERE ?::pg_catalog.regnamespace = pg_catalog.quote_ident(current_schema)::pg_catalog.regnamespace",
            table.schema())) {
      throw new RaisedError(
          Cause.SCRIPT,
          "0A000",
          "the backfill changes table " + table.name() + ", which is in no tenant that it runs in",
          "If that is meant, do it in a script with --shared.");
    }
    fitness.require(obstacle -> true);
    key = requireNonNull(fitness.key());
    mayMoveKey = fitness.mayMoveKey();
    sideEffects = new SideEffects(db, table, write, fitness.reads());
    stamp =
        STAMP.formatted(
            Db.literal(
                Stream.concat(key.names().stream(), write.write().columns().stream()).toList()),
            table.oid());

    subject =
        new BackfillLedger.Subject(
            table.name(),
            digest(run),
            write.write().columns(),
            key.columns().stream()
                .map(
                    column ->
                        column.name()
                            + " "
                            + column.type()
                            + column.collation()
                            + " "
                            + column.operators().get(0))
                .collect(Collectors.joining(", ")),
            db.ask("SELECT " + stamp).get(0),
            table.oid(),
            db.texts(FILES, (Object) table.members(db)));
    List<String> generated = generatedColumns(db, table);
    start =
        Start.of(
            subject,
            columns -> write.overwrites(columns, generated),
            batching(run).getStart(),
            run.job.uid(),
            run.ledger.backfills.of(run.fence.acting, table.name(), table.lineage(db)));
  }

  /**
   * Changes nothing, and throws if the backfill would be refused. The statements that run before it
   * have these {@code words}, and may be going to give the table a key.
   */
  public static void check(ScriptRun run, Db db, Table table, Set<String> words, boolean getsKey)
      throws SQLException {
    Fitness fitness = Fitness.of(db, table, new RangedWrite(run.sql()));
    fitness.require(
        obstacle ->
            obstacle.culprit().equals(Fitness.NO_KEY)
                ? !getsKey
                : !words.contains(obstacle.culprit()));
    if (fitness.obstacles().isEmpty()) {
      var unused = new Backfill(run, db, table, fitness);
    }
  }

  /**
   * The same for a later step of a chain, before the first commits. An obstacle counts only if
   * nothing in the {@code words} before it could remove it.
   */
  public static void foresee(Db db, Sql sql, Set<String> words) throws SQLException {
    RangedWrite write = new RangedWrite(sql);
    Optional<Table> table = Table.find(db, write.table().quoted());
    if (table.isPresent() && Collections.disjoint(words, REDEFINING)) {
      Fitness.of(db, table.get(), write).require(obstacle -> !words.contains(obstacle.culprit()));
    }
  }

  /** Whether a table has a key that a backfill could go by. */
  public static boolean hasKey(Db db, Table table) throws SQLException {
    return Key.of(db, table, table.members(db)).isPresent();
  }

  /**
   * Runs its batches to the table's last key. In a rehearsal it rolls a few back. It may be called
   * again after any failure.
   */
  public static void stage(ScriptRun run, Db db) throws SQLException {
    run.ledger.backfills.open(run.fence);
    run.watch.report(IndexBuild.newBuilder().setPhase("checking the backfill").build());
    try {
      RangedWrite write = new RangedWrite(run.sql());
      // So PostgreSQL raises the errors that are about no row, also for an empty table.
      db.send("BEGIN");
      run.executeAs(db, write.within("false"));
      db.send("ROLLBACK");
      Table table = tableOf(run, db).orElseThrow(RaisedError::unstaged);
      new Backfill(run, db, table, Fitness.of(db, table, write)).stage();
    } finally {
      run.watch.report(null);
    }
  }

  private void stage() throws SQLException {
    BackfillLedger.Cursor from = start.from();
    String uid = run.job.uid();
    if (from != null && from.finished() && from.uid().equals(uid)) {
      return;
    }
    BackfillLedger.Cursor cursor =
        from == null
            ? new BackfillLedger.Cursor(subject, List.of(), 0, 0, uid, false, false)
            : new BackfillLedger.Cursor(
                subject,
                from.last(),
                from.met(),
                from.rows(),
                uid,
                false,
                from.continued() || (from.met() > 0 && !from.uid().equals(uid)));
    if (run.job.isRehearsal()) {
      new Batches(this, cursor).rehearse();
      return;
    }
    db.sendAll(
        Stream.of(
                List.of("BEGIN", "SET LOCAL synchronous_commit = off"),
                OWN_ROLE,
                run.ledger.backfills.beginning(cursor, run.job.saga(), start.replaced()),
                List.of("COMMIT"))
            .flatMap(List::stream)
            .toList());
    new Batches(this, cursor).run();
  }

  /**
   * In the transaction that makes its version: deletes its cursor. Returns false if it has not run
   * to its end here. Nothing but settings may follow.
   */
  public static boolean end(ScriptRun run, Db db) throws SQLException {
    Optional<Table> table = tableOf(run, db);
    if (table.isEmpty() || !run.ledger.backfills.exists(run.fence.acting)) {
      return false;
    }
    Replies replies = new Replies();
    db.send(
        Stream.concat(
                OWN_ROLE.stream(),
                Stream.of(
                    run.ledger.backfills.ending(table.get().name(), digest(run), run.job.uid())))
            .toList(),
        replies);
    return replies.rows(OWN_ROLE.size()) > 0;
  }

  /**
   * An estimate. That of the planner comes last, because it grows with the old versions of rows.
   */
  long rows() throws SQLException {
    long counted = db.number(ROWS, Fitness.holders(db, table, write));
    return counted > 0 ? counted : QueryPlan.of(db, "SELECT FROM " + from()).rows();
  }

  /** The table as FROM takes it. */
  String from() {
    return (write.write().table().only() ? "ONLY " : "") + table.name();
  }

  static List<String> generatedColumns(Db db, Table table) throws SQLException {
    return db.texts(
        "SELECT attname FROM pg_catalog.pg_attribute WHERE attrelid = ? AND attgenerated <> ''",
        table.oid());
  }

  static Batching batching(ScriptRun run) {
    return requireNonNull(run.statement().getBatching());
  }

  private static Optional<Table> tableOf(ScriptRun run, Db db) throws SQLException {
    return Table.find(db, new RangedWrite(run.sql()).table().quoted());
  }

  /**
   * The word restart makes it another backfill, which keeps a cursor of its own through a crash.
   */
  private static String digest(ScriptRun run) {
    return Digests.of(
        (batching(run).getStart() == BackfillStart.RESTART ? "restart " : "")
            + new RangedWrite(run.sql()).wording(),
        32);
  }
}
