package dev.lockstep.online;

import dev.lockstep.connection.Db;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * A column of a B-tree index, quoted for SQL. Its values are compared with that index's operators:
 * a bare {@code >} would be looked up on the search path, and could mean another order.
 */
record KeyColumn(String name, String type, List<String> operators) {
  /** In the order of a B-tree's strategies. */
  enum Comparison {
    LESS,
    AT_MOST,
    EQUAL,
    AT_LEAST,
    GREATER
  }

  private static final String OF_INDEX =
      """
      SELECT pg_catalog.quote_ident(a.attname), pg_catalog.format_type(a.atttypid, a.atttypmod), ARRAY(
        SELECT pg_catalog.format('OPERATOR(%s.%s)', p.oprnamespace::pg_catalog.regnamespace, p.oprname)
        FROM pg_catalog.pg_amop m JOIN pg_catalog.pg_operator p ON p.oid = m.amopopr
        WHERE m.amopfamily = o.opcfamily AND m.amoplefttype = o.opcintype AND m.amoprighttype = o.opcintype ORDER BY m.amopstrategy)
      FROM pg_catalog.pg_index i CROSS JOIN pg_catalog.generate_series(0, i.indnkeyatts - 1) n
      JOIN pg_catalog.pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = i.indkey[n]
      JOIN pg_catalog.pg_opclass o ON o.oid = i.indclass[n]
      WHERE i.indexprs IS NULL AND i.indpred IS NULL AND i.indexrelid =""";

  /**
   * Those of the index whose OID a query gives. There are none if it has an expression or a
   * condition, or lacks one of the operators.
   */
  static List<KeyColumn> of(Db db, String index, Object... parameters) throws SQLException {
    List<KeyColumn> key =
        db.list(
            OF_INDEX + " (" + index + ") ORDER BY n",
            row ->
                new KeyColumn(
                    row.getString(1),
                    row.getString(2),
                    List.of((String[]) row.getArray(3).getArray())),
            parameters);
    return key.stream().allMatch(column -> column.operators.size() == Comparison.values().length)
        ? key
        : List.of();
  }

  /**
   * A condition that holds where the key is {@code GREATER} than these values, or {@code AT_MOST}
   * them.
   */
  static String compare(List<KeyColumn> key, Comparison comparison, List<String> values) {
    KeyColumn first = key.get(0);
    if (key.stream().allMatch(column -> column.operators.equals(first.operators))) {
      return key.stream().map(KeyColumn::name).collect(Collectors.joining(", ", "(", ") "))
          + first.operator(comparison)
          + IntStream.range(0, key.size())
              .mapToObj(i -> key.get(i).typed(values.get(i)))
              .collect(Collectors.joining(", ", " (", ")"));
    }
    // A comparison of rows has one operator for all its columns.
    boolean above = comparison == Comparison.GREATER;
    return "("
        + first.is(above ? Comparison.AT_LEAST : Comparison.AT_MOST, values.get(0))
        + " AND ("
        + first.is(above ? Comparison.GREATER : Comparison.LESS, values.get(0))
        + " OR "
        + compare(key.subList(1, key.size()), comparison, values.subList(1, values.size()))
        + "))";
  }

  @SuppressWarnings("EnumOrdinal")
  String operator(Comparison comparison) {
    return operators.get(comparison.ordinal());
  }

  private String is(Comparison comparison, String value) {
    return name + " " + operator(comparison) + " " + typed(value);
  }

  private String typed(String value) {
    return Db.literal(value) + "::" + type;
  }
}
