package dev.lockstep.catalog;

import dev.lockstep.connection.Db;
import dev.lockstep.input.Digests;
import dev.lockstep.schemas.Site;
import java.sql.SQLException;
import java.util.List;

/** Finds out which database a connection has reached. */
public final class Sites {
  private Sites() {}

  public static Site of(Db db) throws SQLException {
    List<String> own =
        db.list(
                """
                SELECT datname, oid, concat_ws(' ', extract(epoch FROM pg_postmaster_start_time()), inet_server_addr(), inet_server_port())
                FROM pg_database WHERE datname = current_database()
                """,
                row -> List.of(row.getString(1), row.getString(2), row.getString(3)))
            .get(0);
    String lineage =
        ifAllowed(db, "SELECT system_identifier FROM pg_control_system()") + "/" + own.get(1);
    String timeline = ifAllowed(db, "SELECT left(pg_walfile_name(pg_current_wal_lsn()), 8)");
    return new Site(
        db.address(),
        own.get(0),
        lineage,
        Long.parseLong(timeline, 16),
        Digests.of(lineage + " " + own.get(2), 16));
  }

  /** A managed service may withhold these. */
  private static String ifAllowed(Db db, String query) throws SQLException {
    try {
      return db.texts(query).get(0);
    } catch (SQLException e) {
      if (db.isClosed()) {
        throw e;
      }
      return "0";
    }
  }
}
