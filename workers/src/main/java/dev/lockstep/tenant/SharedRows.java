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
   * {@code lacking} is whether a tenant has no relation of this name, so that the name led on to
   * this one.
   */
  private record Written(Name table, boolean lacking, boolean inRoutine) {}

  private static final String WRITTEN =
      """
      SELECT nspname, relname,
        (SELECT pg_catalog.count(*) FROM pg_catalog.pg_class WHERE relname = c.relname AND relnamespace::bigint IN (SELECT pg_catalog.unnest(?::bigint[]))) < ?,
        ? AND EXISTS (SELECT FROM pg_catalog.pg_proc WHERE oid >= 16384 AND pg_catalog.strpos(pg_catalog.lower(prosrc), pg_catalog.lower(c.relname)) > 0)
      FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
      WHERE c.oid = ANY (?::bigint[]::oid[]) AND relkind IN ('r', 'p', 'v', 'f') AND nspname !~ '^pg_' ORDER BY relispartition, c.oid
      """;

  private SharedRows() {}

  /**
   * {@code locked} are the relations outside the tenants that the transaction has locked for
   * writing.
   */
  static Optional<OtherSchemas.Offence> find(
      List<ScriptRun> runs, Db transaction, long[] tenants, long[] locked) throws SQLException {
    List<OtherSchemas.Place> computed =
        OtherSchemas.places(runs)
            .filter(place -> statements(place).anyMatch(SharedRows::writesUnseen))
            .limit(1)
            .toList();
    for (Written written :
        transaction.list(
            WRITTEN,
            row ->
                new Written(
                    Name.of(row.getString(1), row.getString(2)),
                    row.getBoolean(3),
                    row.getBoolean(4)),
            tenants,
            tenants.length,
            !computed.isEmpty(),
            locked)) {
      Name table = written.table();
      Optional<OtherSchemas.Place> place =
          written.lacking() ? writer(runs, Name.of(table.last())) : Optional.empty();
      if (place.isEmpty()
          && written.lacking()
          && !written.inRoutine()
          && writer(runs, table).isEmpty()) {
        place = computed.stream().findFirst();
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

  private static Optional<OtherSchemas.Place> writer(List<ScriptRun> runs, Name table) {
    return OtherSchemas.places(runs)
        .filter(place -> statements(place).anyMatch(sql -> sql.effects().writes().contains(table)))
        .findFirst();
  }

  /** With those of a routine that it defines, since the script may go on to call that. */
  private static Stream<Sql> statements(OtherSchemas.Place place) {
    Sql sql = place.sql();
    return sql.withBody()
        .flatMap(
            each ->
                each.command() instanceof Definition.CreateRoutine routine
                    ? routine.body().get().stream()
                    : Stream.of(each));
  }

  private static boolean writesUnseen(Sql sql) {
    return sql.command() instanceof Command.Unknown
        || sql.effects().writes().stream()
            .anyMatch(table -> table.isComputed() && table.schema().isEmpty());
  }
}
