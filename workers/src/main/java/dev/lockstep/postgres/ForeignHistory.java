package dev.lockstep.postgres;

import dev.lockstep.events.Texts;
import dev.lockstep.schemas.Excuse;
import dev.lockstep.schemas.History;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Reads the table in which another migration tool keeps its history. */
final class ForeignHistory {
  private static final int MOST_ROWS = 100_000;

  /** Only columns that such tools have, so that this is no way to read any table. */
  private static final String COLUMNS =
      """
      SELECT attname FROM pg_catalog.pg_attribute WHERE attrelid = pg_catalog.to_regclass(?) AND NOT attisdropped AND attname = ANY (
        '{installed_rank, version, description, type, checksum, success, dirty, migration_name, finished_at, rolled_back_at, id, version_id, is_applied}')
      """;

  private ForeignHistory() {}

  /**
   * The first of the tables that the node's role finds. Returns a {@code History} or an {@code
   * Excuse}.
   */
  static Object read(NodeUrl url, Fence fence, List<String> tables) {
    try (Db db = fence.visit(url, url.database(), Duration.ofSeconds(15))) {
      db.execute(
          "SET default_transaction_read_only = on; SET lock_timeout = '2s'; SET statement_timeout = '10s'");
      for (String table : tables) {
        List<String> columns = db.texts(COLUMNS, table);
        if (!Collections.disjoint(columns, List.of("version", "version_id", "migration_name"))) {
          String name = db.texts("SELECT pg_catalog.to_regclass(?)::text", table).get(0);
          return new History(
              name,
              db.list(
                  "SELECT "
                      + columns.stream()
                          .map(column -> Db.name(column) + "::text")
                          .collect(Collectors.joining(", "))
                      + " FROM "
                      + name
                      + " LIMIT "
                      + MOST_ROWS,
                  row -> values(row, columns)));
        }
      }
      return new History("", List.of());
    } catch (SQLException e) {
      return new Excuse(Diagnosis.message(e), false);
    }
  }

  private static Map<String, String> values(ResultSet row, List<String> columns)
      throws SQLException {
    Map<String, String> values = new HashMap<>();
    for (int i = 0; i < columns.size(); i++) {
      if (row.getString(i + 1) != null) {
        values.put(columns.get(i), Texts.clip(row.getString(i + 1), 300));
      }
    }
    return values;
  }
}
