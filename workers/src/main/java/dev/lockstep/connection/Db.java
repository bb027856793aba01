package dev.lockstep.connection;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.postgresql.copy.CopyOut;
import org.postgresql.core.BaseConnection;
import org.postgresql.core.NativeQuery;
import org.postgresql.core.Query;
import org.postgresql.core.QueryExecutor;
import org.postgresql.core.ResultCursor;
import org.postgresql.core.SqlCommand;
import org.postgresql.core.TransactionState;

/** A connection in autocommit mode, where transactions are begun and ended by SQL alone. */
public final class Db implements AutoCloseable {
  /**
   * Nothing is read until all is written, so a request must fit the sockets' buffers, whatever its
   * first statement answers. A larger statement travels alone.
   */
  public static final int CHARACTERS_AT_A_TIME = 8000;

  /** The driver would cut a request of more than 256. */
  public static final int STATEMENTS_AT_A_TIME = 128;

  private static final int ROWS_AT_A_TIME = 1000;

  public interface Row<T> {
    T read(ResultSet row) throws SQLException;
  }

  public interface Attempt<T> {
    T make() throws SQLException;
  }

  private final BaseConnection connection;

  /** Stands before Lockstep's own SQL, in the same transaction. */
  private final String prelude;

  private final AtomicLong requests = new AtomicLong();

  /** Those of the process that has opened it. */
  public final SecretValues secrets;

  private volatile int pid;

  Db(Connection connection, SecretValues secrets) {
    this((BaseConnection) connection, "", secrets, ((BaseConnection) connection).getBackendPID());
  }

  private Db(BaseConnection connection, String prelude, SecretValues secrets, int pid) {
    this.connection = connection;
    this.prelude = prelude;
    this.secrets = secrets;
    this.pid = pid;
  }

  /** The same connection, where each query has another role for as long as it runs. */
  public Db as(String role) {
    return new Db(
        connection,
        "SELECT pg_catalog.set_config('role', " + literal(role) + ", true); ",
        secrets,
        pid);
  }

  /** It stands still while a reply is awaited. */
  public long requests() {
    return requests.get();
  }

  /** The host and port that were dialled, of the several that a URL may list. */
  public String address() {
    return connection.getQueryExecutor().getHostSpec().toString();
  }

  /**
   * Whether a script has changed how text is exchanged, for which the driver closes the connection.
   */
  public boolean isUnspeakable() {
    return !requireNonNullElse(connection.getParameterStatus("client_encoding"), "")
            .matches("(?i)UTF-?8")
        || !requireNonNullElse(connection.getParameterStatus("DateStyle"), "").startsWith("ISO");
  }

  public static String name(String identifier) {
    return '"' + identifier.replace("\"", "\"\"") + '"';
  }

  public static String literal(String text) {
    return "E'" + text.replace("\\", "\\\\").replace("'", "''") + "'";
  }

  public static String literal(List<String> texts) {
    return texts.stream().map(Db::literal).collect(Collectors.joining(", ", "ARRAY[", "]::text[]"));
  }

  public static String literal(byte[] bytes) {
    return "pg_catalog.decode('" + Base64.getEncoder().encodeToString(bytes) + "', 'base64')";
  }

  /** A column of the type text[]. */
  public static List<String> array(ResultSet row, int column) throws SQLException {
    return List.of((String[]) row.getArray(column).getArray());
  }

  /** An expression that makes a setting for the session. */
  public static String setting(String name, Object value) {
    return "pg_catalog.set_config('" + name + "', " + literal(value.toString()) + ", false)";
  }

  /** Lockstep's own SQL. Several statements travel together. */
  public void execute(String sql) throws SQLException {
    try (var statement = connection.createStatement()) {
      statement.setEscapeProcessing(false);
      requests.incrementAndGet();
      statement.execute(prelude + sql);
    }
  }

  /** The rows of the last of the statements that returns any. */
  public <T> List<T> list(String sql, Row<T> reader, Object... parameters) throws SQLException {
    return list(false, sql, reader, parameters);
  }

  /**
   * For a query of every saga, whose planning would cost more than its run. Only on a connection
   * that no script uses.
   */
  public <T> List<T> listOften(String sql, Row<T> reader, Object... parameters)
      throws SQLException {
    return list(true, sql, reader, parameters);
  }

  private <T> List<T> list(boolean keepPlan, String sql, Row<T> reader, Object... parameters)
      throws SQLException {
    requests.incrementAndGet();
    try (PreparedStatement statement = connection.prepareStatement(prelude + sql)) {
      statement.unwrap(org.postgresql.PGStatement.class).setPrepareThreshold(keepPlan ? 1 : 0);
      for (int i = 0; i < parameters.length; i++) {
        statement.setObject(i + 1, parameters[i]);
      }
      List<T> rows = new ArrayList<>();
      boolean hasRows = statement.execute();
      for (hasRows = prelude.isEmpty() ? hasRows : statement.getMoreResults();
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

  public <T> Optional<T> first(String sql, Row<T> reader, Object... parameters)
      throws SQLException {
    return list(sql, reader, parameters).stream().findFirst();
  }

  public List<String> texts(String sql, Object... parameters) throws SQLException {
    return list(sql, row -> row.getString(1), parameters);
  }

  /** For a query of one row. */
  public long number(String sql, Object... parameters) throws SQLException {
    return list(sql, row -> row.getLong(1), parameters).get(0);
  }

  /**
   * The first column of a query that has a user's text in it, and so is sent exactly as written.
   */
  public List<String> ask(String sql) throws SQLException {
    return ask(List.of(sql));
  }

  /** The same for the last of some statements that gives rows. */
  public List<String> ask(List<String> statements) throws SQLException {
    Replies replies = new Replies();
    send(statements, replies);
    return replies.texts();
  }

  public boolean exists(String sql, Object... parameters) throws SQLException {
    return !list(sql, row -> true, parameters).isEmpty();
  }

  /** Sends one statement exactly as written. */
  public void send(String sql) throws SQLException {
    send(List.of(sql), new Replies());
  }

  /** Any number of them in an open transaction, in as few round trips as the sockets allow. */
  public void sendAll(List<String> statements) throws SQLException {
    for (int from = 0, to; from < statements.size(); from = to) {
      int characters = statements.get(from).length();
      for (to = from + 1; to < statements.size() && to - from < STATEMENTS_AT_A_TIME; to++) {
        characters += statements.get(to).length();
        if (characters > CHARACTERS_AT_A_TIME) {
          break;
        }
      }
      send(statements.subList(from, to), new Replies());
    }
  }

  /** The same for one that must run to its end, but whose rows need not fit in memory. */
  public void sendPaged(String sql) throws SQLException {
    if (!inTransaction()) {
      send(sql);
      return;
    }
    Replies replies = new Replies();
    QueryExecutor executor = connection.getQueryExecutor();
    Query query = wrap(List.of(sql));
    try {
      executor.execute(
          query,
          null,
          replies,
          0,
          ROWS_AT_A_TIME,
          QueryExecutor.QUERY_SUPPRESS_BEGIN | QueryExecutor.QUERY_FORWARD_CURSOR);
      for (ResultCursor cursor = replies.takeRest(); cursor != null; ) {
        ResultCursor fetched = cursor;
        requests.incrementAndGet();
        executor.fetch(fetched, replies, ROWS_AT_A_TIME, false);
        cursor = replies.takeRest();
        if (cursor == null) {
          fetched.close();
        }
      }
    } finally {
      query.close();
    }
  }

  /**
   * Sends statements exactly as written, in one round trip. JDBC would split them again and read
   * {@code ?} and braces in them. The extended protocol rejects a second statement in one text.
   */
  public void send(List<String> statements, Replies replies) throws SQLException {
    connection
        .getQueryExecutor()
        .execute(
            wrap(statements),
            null,
            replies,
            0,
            0,
            QueryExecutor.QUERY_SUPPRESS_BEGIN
                | QueryExecutor.QUERY_ONESHOT
                | QueryExecutor.QUERY_BOTH_ROWS_AND_STATUS);
  }

  private Query wrap(List<String> statements) {
    requests.incrementAndGet();
    List<NativeQuery> queries = new ArrayList<>(statements.size());
    for (String sql : statements) {
      queries.add(new NativeQuery(sql, new int[0], /* multiStatement= */ false, SqlCommand.BLANK));
    }
    return connection.getQueryExecutor().wrap(queries);
  }

  /**
   * Rolls back whatever the attempt does. Empty if PostgreSQL rejects a name, a value or a form in
   * it.
   */
  public <T> Optional<T> tryOut(Attempt<T> attempt) throws SQLException {
    return tryOut(attempt, state -> false);
  }

  /** Also empty for the SQLSTATEs that are {@code expected}. */
  public <T> Optional<T> tryOut(Attempt<T> attempt, Predicate<String> expected)
      throws SQLException {
    boolean inside = inTransaction();
    send(inside ? "SAVEPOINT lockstep_probe" : "BEGIN");
    Optional<T> result;
    try {
      result = Optional.of(attempt.make());
    } catch (SQLException e) {
      String state = requireNonNullElse(e.getSQLState(), "");
      if (!expected.test(state) && !state.matches("(42|22|0A|3F).*")) {
        throw e;
      }
      result = Optional.empty();
    }
    sendAll(
        inside
            ? List.of("ROLLBACK TO lockstep_probe", "RELEASE lockstep_probe")
            : List.of("ROLLBACK"));
    return result;
  }

  public void copyIn(String sql, String data) throws SQLException {
    copyIn(sql, data.getBytes(UTF_8));
  }

  public void copyIn(String sql, byte[] data) throws SQLException {
    requests.incrementAndGet();
    try {
      connection.getCopyAPI().copyIn(sql, new ByteArrayInputStream(data));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Stops just past the limit, after which the connection is of no use. */
  public byte[] copyOut(String sql, long limit) throws SQLException {
    ByteArrayOutputStream rows = new ByteArrayOutputStream();
    CopyOut copy = connection.getCopyAPI().copyOut(sql);
    for (byte[] row; rows.size() <= limit && (row = copy.readFromCopy()) != null; ) {
      rows.writeBytes(row);
    }
    return rows.toByteArray();
  }

  public boolean inTransaction() {
    return connection.getTransactionState() != TransactionState.IDLE;
  }

  /** As it was told at the start, or as it was last asked. A proxy makes the first one up. */
  public int pid() {
    return pid;
  }

  public int askPid() throws SQLException {
    pid = list("SELECT pg_catalog.pg_backend_pid()", row -> row.getInt(1)).get(0);
    return pid;
  }

  public int majorVersion() {
    return connection.getQueryExecutor().getServerVersionNum() / 10_000;
  }

  /** Past this time without a reply, the connection is closed. Zero is no limit. */
  public void limitReplies(Duration limit) throws SQLException {
    connection.setNetworkTimeout(Runnable::run, (int) limit.toMillis());
  }

  public boolean isEncrypted() throws SQLException {
    return exists(
        "SELECT FROM pg_catalog.pg_stat_ssl s JOIN pg_catalog.pg_stat_gssapi g USING (pid) WHERE pid = pg_catalog.pg_backend_pid() AND (s.ssl OR g.encrypted)");
  }

  /** Whether the address that was dialled is this machine's loopback. */
  public boolean isLoopback() {
    return connection
        .getQueryExecutor()
        .getHostSpec()
        .getHost()
        .matches("(?i)localhost|127(\\.\\d+){3}|\\[::1]");
  }

  public boolean isClosed() {
    return connection.getQueryExecutor().isClosed();
  }

  /** Cuts the connection, also while another thread waits on it. */
  public void abort() {
    connection.getQueryExecutor().abort();
  }

  @Override
  public void close() {
    connection.getQueryExecutor().close();
  }
}
