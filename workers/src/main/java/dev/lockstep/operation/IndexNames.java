package dev.lockstep.operation;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.lockstep.connection.Db;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.sql.SQLException;
import java.util.Locale;

/**
 * The name that PostgreSQL would have chosen for an index: its table, its columns and a label, cut
 * to fit.
 */
public final class IndexNames {
  private static final int NAME_BYTES = 63;

  private static final String TAKEN =
      """
      SELECT FROM pg_catalog.pg_class i, (VALUES (?::name, ?)) wanted (name, of_constraint)
      WHERE i.oid = ? AND (EXISTS (SELECT FROM pg_catalog.pg_class WHERE relname = name AND relnamespace = i.relnamespace)
        OR (of_constraint AND EXISTS (SELECT FROM pg_catalog.pg_constraint WHERE conname = name AND connamespace = i.relnamespace)))
      """;

  /** What the index is for. */
  public enum Label {
    IDX,
    KEY,
    PKEY
  }

  private IndexNames() {}

  public static String choose(Db db, long index, Label label) throws SQLException {
    String table =
        db.texts(
                "SELECT relname FROM pg_catalog.pg_class JOIN pg_catalog.pg_index ON indrelid = oid WHERE indexrelid = ?",
                index)
            .get(0);
    String columns =
        label == Label.PKEY
            ? ""
            : String.join(
                "_",
                db.texts(
                    "SELECT attname FROM pg_catalog.pg_attribute WHERE attrelid = ? ORDER BY attnum",
                    index));
    for (int clashes = 0; ; clashes++) {
      String name =
          fit(
              table,
              columns,
              label.name().toLowerCase(Locale.ROOT) + (clashes == 0 ? "" : clashes));
      if (!db.exists(TAKEN, name, label != Label.IDX, index)) {
        return name;
      }
    }
  }

  /** The longer of the two parts gives way, a byte at a time. */
  private static String fit(String table, String columns, String label) {
    int tableBytes = table.getBytes(UTF_8).length;
    int columnBytes = columns.getBytes(UTF_8).length;
    while (tableBytes + columnBytes + label.length() + (columns.isEmpty() ? 1 : 2) > NAME_BYTES) {
      if (tableBytes > columnBytes) {
        tableBytes--;
      } else {
        columnBytes--;
      }
    }
    return cut(table, tableBytes)
        + "_"
        + (columns.isEmpty() ? "" : cut(columns, columnBytes) + "_")
        + label;
  }

  private static String cut(String text, int bytes) {
    CharBuffer characters = CharBuffer.wrap(text);
    UTF_8.newEncoder().encode(characters, ByteBuffer.allocate(bytes), true);
    return text.substring(0, characters.position());
  }
}
