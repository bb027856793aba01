package dev.lockstep.tenant;

import dev.lockstep.connection.Db;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.sql.Command;
import dev.lockstep.sql.Definition;
import dev.lockstep.sql.Name;
import dev.lockstep.sql.Sql;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Finds a write to a table outside the tenants that the script did not ask for by its schema. A
 * trigger may write there, and so may a function that the script only calls.
 */
final class SharedRows {
  /**
   * A relation outside the tenants that is locked for writing.
   *
   * @param lacking whether a tenant has no relation of this name, so that the name led on to this
   *     one
   * @param views those of the tenants' that are made of it
   */
  private record Written(Name table, boolean lacking, boolean inRoutine, List<String> views) {}

  private static final String WRITTEN =
      """
      SELECT nspname, relname,
        (SELECT pg_catalog.count(*) FROM pg_catalog.pg_class WHERE relname = c.relname AND relnamespace::bigint IN (SELECT pg_catalog.unnest(?::bigint[]))) < ?,
        ? AND EXISTS (SELECT FROM pg_catalog.pg_proc WHERE oid >= 16384 AND pg_catalog.strpos(pg_catalog.lower(prosrc), pg_catalog.lower(c.relname)) > 0),
        ARRAY(SELECT DISTINCT v.relname::text FROM pg_catalog.pg_depend d JOIN pg_catalog.pg_rewrite r ON (r.tableoid, r.oid) = (d.classid, d.objid)
          JOIN pg_catalog.pg_class v ON v.oid = r.ev_class AND v.relkind = 'v' AND NOT v.relhastriggers
          WHERE d.refclassid = c.tableoid AND d.refobjid = c.oid AND v.relnamespace::bigint IN (SELECT pg_catalog.unnest(?::bigint[])))
      FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
      WHERE c.oid = ANY (?::bigint[]::oid[]) AND relkind IN ('r', 'p', 'v', 'm', 'f') AND nspname !~ '^pg_' ORDER BY relispartition, c.oid
      """;

  private SharedRows() {}

  /**
   * {@code locked} are the relations outside the tenants that the transaction has locked for
   * writing. Without {@code strict}, the scripts have been accepted one by one and are now run
   * together, so only a statement that itself names the table counts.
   */
  static Optional<OtherSchemas.Offence> find(
      List<ScriptRun> runs, Db transaction, long[] tenants, long[] locked, boolean strict)
      throws SQLException {
    // To define a function in SQL locks its tables too, although nothing runs it.
    boolean inRoutines =
        strict && OtherSchemas.places(runs).anyMatch(place -> place.sql().effects().runsCode());
    Optional<OtherSchemas.Place> computed =
        OtherSchemas.places(runs)
            .filter(
                place ->
                    inRoutines && statements(place.sql(), true).anyMatch(SharedRows::writesUnseen))
            .findFirst();
    for (Written written :
        transaction.list(
            WRITTEN,
            row ->
                new Written(
                    Name.of(row.getString(1), row.getString(2)),
                    row.getBoolean(3),
                    row.getBoolean(4),
                    List.of((String[]) row.getArray(5).getArray())),
            tenants,
            tenants.length,
            computed.isPresent(),
            tenants,
            locked)) {
      Name table = written.table();
      Optional<OtherSchemas.Place> place =
          Stream.concat(
                  Stream.of(table.last()).filter(name -> written.lacking()),
                  written.views().stream().filter(view -> strict))
              .flatMap(name -> writer(runs, Name.of(name), inRoutines).stream())
              .findFirst();
      if (place.isEmpty()
          && written.lacking()
          && !written.inRoutine()
          && writer(runs, table, true).isEmpty()) {
        place = computed;
      }
      if (place.isPresent()) {
        return Optional.of(
            new OtherSchemas.Offence(
                place.get(),
                "table " + table.quoted(),
                "If its rows are meant, write its schema before its name."));
      }
    }
    return Optional.empty();
  }

  private static Optional<OtherSchemas.Place> writer(
      List<ScriptRun> runs, Name table, boolean inRoutines) {
    return OtherSchemas.places(runs)
        .filter(
            place ->
                statements(place.sql(), inRoutines)
                    .anyMatch(sql -> sql.effects().writes().contains(table)))
        .findFirst();
  }

  /** Those of a routine that it defines matter because the script may go on to call that. */
  private static Stream<Sql> statements(Sql sql, boolean inRoutines) {
    return sql.withBody()
        .flatMap(
            each ->
                inRoutines && each.command() instanceof Definition.CreateRoutine routine
                    ? routine.body().get().stream()
                    : Stream.of(each));
  }

  private static boolean writesUnseen(Sql sql) {
    return sql.command() instanceof Command.Unknown
        || sql.effects().writes().stream()
            .anyMatch(table -> table.isComputed() && table.schema().isEmpty());
  }
}
