package dev.lockstep.framework;

import dev.lockstep.connection.Db;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Tells the frameworks by their history tables. */
public final class Frameworks {
  /** Every table that is narrow enough to be one, with its columns. */
  private static final String TABLES =
      """
      SELECT DISTINCT relname, ARRAY(SELECT attname::text FROM pg_catalog.pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped ORDER BY attname)
      FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
      WHERE relkind = 'r' AND ((relnatts <= 4 AND nspname NOT IN ('pg_catalog', 'information_schema')) OR relname = ?)
      ORDER BY 1
      """;

  private Frameworks() {}

  /** {@code historyTable} names that of any other tool, or is empty. */
  public static List<Framework> in(Db db, String historyTable) throws SQLException {
    List<Framework> found = new ArrayList<>();
    for (Map.Entry<String, List<String>> each :
        db.list(TABLES, row -> Map.entry(row.getString(1), Db.array(row, 2)), historyTable)) {
      String table = each.getKey();
      String columns = String.join(" ", each.getValue());
      if (found.stream().anyMatch(framework -> framework.table.equals(table))) {
        continue;
      }
      if (table.equals("django_migrations")) {
        found.add(new Django(table));
      } else if (columns.equals("version_num")) {
        found.add(new Alembic(table));
      } else if (columns.equals("batch id migration_time name")) {
        found.add(new Knex(table));
      } else if (columns.equals("version") && table.contains("schema_migrations")) {
        found.add(new Rails(table));
      } else if (table.equals(historyTable)) {
        found.add(new OtherTool(table));
      }
    }
    return found;
  }
}
