package dev.lockstep.scratch;

import dev.lockstep.connection.Db;
import dev.lockstep.connection.NodeUrl;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.Map;

/**
 * A PostgreSQL server that is thrown away after the capture.
 *
 * @param password that of its superuser, postgres
 * @param programs the folder of its initdb
 */
public record ScratchServer(InetSocketAddress address, String password, Path programs) {
  Db connect(String role, String database) throws SQLException {
    return NodeUrl.parse(
            url("postgresql", role, address.getPort(), database) + "?sslmode=disable", Map.of())
        .connect();
  }

  String url(String scheme, String role, int port, String database) {
    return "%s://%s:%s@%s:%d/%s"
        .formatted(scheme, role, password, address.getHostString(), port, database);
  }

  @Override
  public String toString() {
    return address.toString();
  }
}
