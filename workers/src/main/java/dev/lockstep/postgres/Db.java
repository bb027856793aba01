package dev.lockstep.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.postgresql.core.BaseConnection;
import org.postgresql.core.Field;
import org.postgresql.core.NativeQuery;
import org.postgresql.core.Query;
import org.postgresql.core.QueryExecutor;
import org.postgresql.core.ResultCursor;
import org.postgresql.core.ResultHandlerBase;
import org.postgresql.core.SqlCommand;
import org.postgresql.core.TransactionState;
import org.postgresql.core.Tuple;

/** A connection in autocommit mode, where transactions are begun and ended by SQL alone. */
final class Db implements AutoCloseable {
  private static final int ROWS_AT_A_TIME = 1000;

  interface Row<T> {
    T read(ResultSet row) throws SQLException;
  }

  private final BaseConnection connection;

  Db(Connection connection) {
    this.connection = (BaseConnection) connection;
  }

  static String name(String identifier) {
    return '"' + identifier.replace("\"", "\"\"") + '"';
  }

  static String literal(String text) {
    return "E'" + text.replace("\\", "\\\\").replace("'", "''") + "'";
  }

  /** Lockstep's own SQL. Several statements travel together. */
  void execute(String sql) throws SQLException {
    try (var statement = connection.createStatement()) {
      statement.setEscapeProcessing(false);
      statement.execute(sql);
    }
  }

  /** The rows of the last of the statements that returns any. */
  <T> List<T> list(String sql, Row<T> reader, Object... parameters) throws SQLException {
    return list(false, sql, reader, parameters);
  }

  /**
   * For a query of every saga, whose planning would cost more than its run. Only on a connection
   * that no script uses.
   */
  <T> List<T> listOften(String sql, Row<T> reader, Object... parameters) throws SQLException {
    return list(true, sql, reader, parameters);
  }

  private <T> List<T> list(boolean keepPlan, String sql, Row<T> reader, Object... parameters)
      throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      statement.unwrap(org.postgresql.PGStatement.class).setPrepareThreshold(keepPlan ? 1 : 0);
      for (int i = 0; i < parameters.length; i++) {
        statement.setObject(i + 1, parameters[i]);
      }
      List<T> rows = new ArrayList<>();
      for (boolean hasRows = statement.execute();
          hasRows || statement.getUpdateCount() >= 0;
          hasRows = statement.getMoreResults()) {
        if (hasRows) {
          rows.clear();
          for (ResultSet row = statement.getResultSet(); row.next(); ) {
            rows.add(reader.read(row));
          }
        }
      }
      return rows;
    }
  }

  <T> Optional<T> first(String sql, Row<T> reader, Object... parameters) throws SQLException {
    return list(sql, reader, parameters).stream().findFirst();
  }

  List<String> texts(String sql, Object... parameters) throws SQLException {
    return list(sql, row -> row.getString(1), parameters);
  }

  boolean exists(String sql, Object... parameters) throws SQLException {
    return !list(sql, row -> true, parameters).isEmpty();
  }

  /**
   * Sends one statement exactly as written, and returns its command tag. JDBC would split it again
   * and read {@code ?} and braces in it. The extended protocol rejects a second statement in the
   * text.
   */
  String send(String sql) throws SQLException {
    QueryExecutor executor = connection.getQueryExecutor();
    Query query =
        executor.wrap(
            List.of(
                new NativeQuery(sql, new int[0], /* multiStatement= */ false, SqlCommand.BLANK)));
    int flags = QueryExecutor.QUERY_SUPPRESS_BEGIN | QueryExecutor.QUERY_ONESHOT;
    // A query must run to its end, but its rows need not fit in memory.
    boolean paged = inTransaction() && sql.regionMatches(true, 0, "select", 0, 6);
    Discarder results = new Discarder();
    try {
      executor.execute(
          query,
          null,
          results,
          0,
          paged ? ROWS_AT_A_TIME : 0,
          paged ? QueryExecutor.QUERY_SUPPRESS_BEGIN | QueryExecutor.QUERY_FORWARD_CURSOR : flags);
      while (results.rest != null) {
        ResultCursor cursor = results.rest;
        results.rest = null;
        executor.fetch(cursor, results, ROWS_AT_A_TIME, false);
        if (results.rest == null) {
          cursor.close();
        }
      }
    } finally {
      query.close();
    }
    return results.tag;
  }

  private static final class Discarder extends ResultHandlerBase {
    @Nullable ResultCursor rest;
    String tag = "";

    @Override
    public void handleResultRows(
        Query query, Field[] fields, List<Tuple> rows, @Nullable ResultCursor cursor) {
      rest = cursor;
    }

    @Override
    public void handleCommandStatus(String status, long count, long oid) {
      tag = status;
    }

    @Override
    public void handleWarning(java.sql.SQLWarning notice) {}
  }

  void copyIn(String sql, String data) throws SQLException {
    try {
      connection.getCopyAPI().copyIn(sql, new ByteArrayInputStream(data.getBytes(UTF_8)));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  boolean inTransaction() {
    return connection.getTransactionState() != TransactionState.IDLE;
  }

  int pid() {
    return connection.getBackendPID();
  }

  int majorVersion() {
    return connection.getQueryExecutor().getServerVersionNum() / 10_000;
  }

  /** Past this time without a reply, the connection is closed. Zero is no limit. */
  void limitReplies(Duration limit) throws SQLException {
    connection.setNetworkTimeout(Runnable::run, (int) limit.toMillis());
  }

  boolean isEncrypted() throws SQLException {
    return exists(
        "SELECT FROM pg_catalog.pg_stat_ssl s JOIN pg_catalog.pg_stat_gssapi g USING (pid) WHERE pid = pg_catalog.pg_backend_pid() AND (s.ssl OR g.encrypted)");
  }

  /** Whether the address that was dialled is this machine's loopback. */
  boolean isLoopback() {
    return connection
        .getQueryExecutor()
        .getHostSpec()
        .getHost()
        .matches("(?i)localhost|127(\\.\\d+){3}|\\[::1]");
  }

  boolean isClosed() {
    return connection.getQueryExecutor().isClosed();
  }

  /** Cuts the connection, also while another thread waits on it. */
  void abort() {
    connection.getQueryExecutor().abort();
  }

  @Override
  public void close() {
    connection.getQueryExecutor().close();
  }
}
