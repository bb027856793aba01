package dev.lockstep.shadow;

import dev.lockstep.connection.Db;
import dev.lockstep.operation.OnlineLeftovers;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.session.NodeNames;
import dev.lockstep.sql.Clause;
import dev.lockstep.sql.Definition;
import dev.lockstep.sql.Sql;
import java.sql.SQLException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The foreign keys that a transaction has added NOT VALID, although staging has proved them. Each
 * is marked by its comment, so that whoever cleans up validates it.
 */
public final class ProvenKeys {
  private static final String MARKING =
      """
      SELECT pg_catalog.format('COMMENT ON CONSTRAINT %I ON %s IS %L', conname, conrelid::pg_catalog.regclass, pg_catalog.concat_ws(' ', ?::text, comment))
      FROM pg_catalog.pg_constraint, pg_catalog.obj_description(oid, 'pg_constraint') comment
      WHERE oid = ANY (?::bigint[]::oid[]) AND NOT convalidated AND coalesce(comment, '') !~ ?
      """;

  /** The foreign keys from and to some tables. */
  static final String AROUND =
      """
      FROM (SELECT DISTINCT objid FROM pg_catalog.pg_depend WHERE refclassid = 'pg_catalog.pg_class'::pg_catalog.regclass
          AND refobjid = ANY (?::bigint[]::oid[]) AND classid = 'pg_catalog.pg_constraint'::pg_catalog.regclass) found,
        LATERAL (SELECT *, pg_catalog.format('%s.%I.%I', connamespace::pg_catalog.regnamespace, (SELECT relname FROM pg_catalog.pg_class WHERE oid = conrelid), conname) AS identity,
            coalesce(pg_catalog.obj_description(oid, 'pg_constraint') ~ '^lockstep_old_', false) AS marked
          FROM pg_catalog.pg_constraint WHERE oid = objid AND contype = 'f' AND conparentid = 0 OFFSET 0) k
      """;

  private static final String MARKED =
      "SELECT oid, identity, pg_catalog.format('ALTER TABLE %s VALIDATE CONSTRAINT %I', conrelid::pg_catalog.regclass, conname), (SELECT relname FROM pg_catalog.pg_class WHERE oid = conrelid) "
          + AROUND
          + " WHERE marked AND NOT convalidated";

  private record Marked(long oid, String identity, String validation, String table) {}

  private final ScriptRun run;
  private final Set<Long> keys = new HashSet<>();
  private long[] tables = {};

  /** Whether a comment of the script's could take a mark away. */
  private final boolean endangered;

  public ProvenKeys(ScriptRun run) {
    this.run = run;
    endangered =
        IntStream.range(run.position(), run.statements().size())
            .filter(position -> run.statements().get(position).getTreatment() != Treatment.ONLINE)
            .mapToObj(run::sql)
            .anyMatch(
                sql -> sql.command() instanceof Definition.Annotate || sql.effects().runsCode());
  }

  static String mark(ScriptRun run) {
    return run.names.keyed(NodeNames.TOMBSTONE, run.job, "key");
  }

  public void mark(Db db, String table, String name) throws SQLException {
    long key =
        db.list(
                "SELECT oid FROM pg_catalog.pg_constraint WHERE conrelid = ?::pg_catalog.regclass AND conname = ?::name",
                row -> row.getLong(1),
                table,
                name)
            .get(0);
    keys.add(key);
    db.sendAll(db.texts(MARKING, mark(run), new long[] {key}, OnlineLeftovers.UNVALIDATED));
  }

  /** After an exchange has made the keys of these tables again. */
  void noteOn(Db db, long[] members) throws SQLException {
    if (endangered) {
      marked(db, members).forEach(key -> keys.add(key.oid()));
    }
  }

  /** Before each online statement, and at the script's end. */
  public void markAgain(Db db) throws SQLException {
    if (endangered && !keys.isEmpty()) {
      long[] all = keys.stream().mapToLong(Long::longValue).toArray();
      db.sendAll(db.texts(MARKING, mark(run), all, OnlineLeftovers.UNVALIDATED));
    }
  }

  /**
   * Validates at once the marked keys of these tables that staging has not proved. Also those of a
   * table that is about to become a partition, which would otherwise get its parent's keys twice.
   */
  void validateAllBut(Db db, long[] around, List<String> proven) throws SQLException {
    tables = around.clone();
    List<Marked> marked = marked(db, around);
    marked.forEach(key -> keys.add(key.oid()));
    Set<String> attached = attachedLater();
    validate(
        db,
        marked.stream()
            .filter(key -> !proven.contains(key.identity()) || attached.contains(key.table()))
            .toList());
  }

  private Set<String> attachedLater() {
    return IntStream.range(run.position(), run.statements().size())
        .mapToObj(run::sql)
        .flatMap(Sql::clauses)
        .flatMap(
            clause ->
                clause instanceof Clause.Attach attach
                    ? Stream.of(attach.partition().last())
                    : Stream.empty())
        .collect(Collectors.toSet());
  }

  /** After the script's last statement. A later type change has made its keys anew, unchecked. */
  public void finish(Db db, boolean moreHasRun) throws SQLException {
    markAgain(db);
    if (moreHasRun && tables.length > 0 && !keys.isEmpty()) {
      validate(db, marked(db, tables).stream().filter(key -> !keys.contains(key.oid())).toList());
    }
  }

  private static List<Marked> marked(Db db, long[] around) throws SQLException {
    return db.list(
        MARKED,
        row -> new Marked(row.getLong(1), row.getString(2), row.getString(3), row.getString(4)),
        around);
  }

  /** The referring table is small, and the other is not to be read whole. */
  private static void validate(Db db, List<Marked> unproven) throws SQLException {
    if (!unproven.isEmpty()) {
      db.sendAll(List.of("SET LOCAL enable_hashjoin = off", "SET LOCAL enable_mergejoin = off"));
      db.sendAll(unproven.stream().map(Marked::validation).toList());
      db.sendAll(
          List.of("SET LOCAL enable_hashjoin TO DEFAULT", "SET LOCAL enable_mergejoin TO DEFAULT"));
    }
  }
}
