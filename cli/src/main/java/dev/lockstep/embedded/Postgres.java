package dev.lockstep.embedded;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.net.URLEncoder;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;

/** A PostgreSQL server on loopback that trusts its clients. */
public interface Postgres {
  int port();

  default String url(String database) {
    return "postgres://postgres@127.0.0.1:" + port() + "/" + database;
  }

  /** Connects as the superuser. */
  default Connection connect(String database) throws SQLException {
    return DriverManager.getConnection(
        "jdbc:postgresql://127.0.0.1:" + port() + "/" + URLEncoder.encode(database, UTF_8),
        "postgres",
        "");
  }
}
