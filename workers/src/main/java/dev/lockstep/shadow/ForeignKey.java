package dev.lockstep.shadow;

import dev.lockstep.connection.Db;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.LongStream;

/**
 * A foreign key that is valid at the end of a rehearsal's window, or is to be.
 *
 * @param identity its qualified name, by which the vote knows it
 * @param equals the operators that compare a referred value with a referring one
 */
record ForeignKey(
    String identity, String name, End from, End to, boolean matchFull, List<String> equals) {
  /**
   * One of its two tables.
   *
   * @param equals the operators that compare two of its own values
   * @param collations whole clauses, or empty
   * @param filled whether a column has a value in rows that are older than it
   */
  record End(
      long table,
      String ownName,
      List<String> numbers,
      List<String> columns,
      List<String> types,
      List<String> collations,
      List<String> equals,
      boolean filled) {
    private static End read(ResultSet row, int first) throws SQLException {
      return new End(
          row.getLong(first),
          row.getString(first + 1),
          Db.array(row, first + 2),
          Db.array(row, first + 3),
          Db.array(row, first + 4),
          Db.array(row, first + 5),
          Db.array(row, first + 6),
          row.getBoolean(first + 7));
    }
  }

  private static final String OPERATORS =
      "ARRAY(SELECT format('OPERATOR(%s.%s)', oprnamespace::regnamespace, oprname) FROM unnest({ids}) WITH ORDINALITY given (id, place) JOIN pg_operator ON oid = id ORDER BY place)";

  private static final String END =
      """
      LATERAL (SELECT {table}, (SELECT relname FROM pg_class WHERE oid = {table}), {numbers}::text[], array_agg(attname::text ORDER BY place), array_agg(atttypid::text ORDER BY place),
          array_agg(coalesce(' COLLATE ' || nullif(attcollation, 0)::regcollation, '') ORDER BY place), {operators}, bool_or(atthasmissing OR atthasdef OR attidentity <> '')
        FROM unnest({numbers}) WITH ORDINALITY given (number, place) JOIN pg_attribute ON attrelid = {table} AND attnum = number)
      """;

  private static final String AROUND =
      "SELECT identity, conname, confmatchtype = 'f', "
          + OPERATORS.replace("{ids}", "conpfeqop")
          + ", referring.*, referred.* "
          + ProvenKeys.AROUND
          + ", "
          + end("k.conrelid", "k.conkey", "k.conffeqop")
          + " referring, "
          + end("k.confrelid", "k.confkey", "k.conppeqop")
          + " referred WHERE (marked AND NOT convalidated) OR (convalidated AND ARRAY[k.conrelid, k.confrelid] && ?::bigint[]::oid[]) ORDER BY k.oid";

  /** Under {@link Pinned} settings. */
  static List<ForeignKey> around(Db db, long[] standIns, long[] inPlace) throws SQLException {
    return db.list(
        AROUND,
        row ->
            new ForeignKey(
                row.getString(1),
                row.getString(2),
                End.read(row, 5),
                End.read(row, 13),
                row.getBoolean(3),
                Db.array(row, 4)),
        LongStream.concat(LongStream.of(standIns), LongStream.of(inPlace)).toArray(),
        standIns);
  }

  private static String end(String table, String numbers, String operators) {
    return END.replace("{table}", table)
        .replace("{numbers}", numbers)
        .replace("{operators}", OPERATORS.replace("{ids}", operators));
  }
}
