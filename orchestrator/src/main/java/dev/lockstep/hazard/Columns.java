package dev.lockstep.hazard;

import dev.lockstep.plan.Sql;
import java.util.Set;

/** What a new column's definition does to a table that has rows. */
public final class Columns {
  /** Functions of PostgreSQL's that are common in a default, and are not volatile. */
  public static final Set<String> STABLE =
      Set.of(
          "now",
          "transaction_timestamp",
          "statement_timestamp",
          "timezone",
          "date_trunc",
          "date_part",
          "date",
          "make_date",
          "make_interval",
          "to_timestamp",
          "to_date",
          "to_char",
          "to_json",
          "to_jsonb",
          "json_build_object",
          "json_build_array",
          "jsonb_build_object",
          "jsonb_build_array",
          "to_tsvector",
          "current_setting",
          "current_database",
          "current_schema",
          "lower",
          "upper",
          "md5",
          "sha256",
          "encode",
          "decode",
          "concat",
          "format",
          "repeat",
          "replace",
          "substr",
          "left",
          "right",
          "lpad",
          "rpad",
          "floor",
          "ceil",
          "round",
          "abs",
          "point",
          "daterange",
          "tsrange",
          "tstzrange",
          "int4range",
          "int8range",
          "array_fill",
          "string_to_array",
          "txid_current",
          "pg_current_xact_id");

  /** Words of the grammar that a parenthesis may follow. */
  private static final Set<String> SYNTAX =
      Set.of(
          "default",
          "cast",
          "coalesce",
          "nullif",
          "greatest",
          "least",
          "array",
          "row",
          "extract",
          "substring",
          "trim",
          "in",
          "and",
          "or",
          "not",
          "when",
          "then",
          "else",
          "from",
          "zone",
          "varying",
          "interval",
          "current_timestamp",
          "current_time",
          "localtimestamp",
          "localtime");

  private Columns() {}

  static boolean isNumbered(Sql column) {
    return column.isAny(1, "serial", "bigserial", "smallserial", "serial2", "serial4", "serial8")
        || column.says("as", "identity");
  }

  /**
   * A volatile default is computed for each row. A function that no script has shown may be
   * volatile.
   */
  static Hazard.Work defaultWork(Sql column, KnownSchema schema) {
    Sql value = column.from(column.findOutside("default"));
    Hazard.Work work = Hazard.Work.NONE;
    for (int i = 1;
        i < value.size()
            && !(value.depth(i) == 0
                && value.isAny(i, "check", "references", "constraint", "unique", "primary"));
        i++) {
      String name = value.value(i);
      if (!value.isName(i)
          || !value.is(i + 1, "(")
          || value.isAny(i - 1, ":", "as")
          || SYNTAX.contains(name)) {
        continue;
      }
      if (ValueHazards.callsVolatile(value, i) || name.equals("nextval")) {
        return Hazard.Work.REWRITE;
      }
      // Even a volatile function in SQL may be inlined as a constant.
      work =
          schema.functions.getOrDefault(name, !STABLE.contains(name))
              ? Hazard.Work.MAY_REWRITE
              : work;
    }
    return work;
  }

  static boolean hasDefault(Sql column) {
    int at = column.findOutside("default");
    return at > 0 && !column.is(at + 1, "null") && !column.isAny(at - 1, "set", "by");
  }
}
