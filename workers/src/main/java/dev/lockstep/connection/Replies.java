package dev.lockstep.connection;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.sql.SQLWarning;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.postgresql.core.Field;
import org.postgresql.core.Query;
import org.postgresql.core.ResultCursor;
import org.postgresql.core.ResultHandlerBase;
import org.postgresql.core.Tuple;

/** What PostgreSQL has answered to statements that were sent together. */
public final class Replies extends ResultHandlerBase {
  private final List<String> tags = new ArrayList<>();
  private List<Tuple> rows = List.of();
  private @Nullable ResultCursor rest;

  /** How many statements have succeeded. After an error, the position of the one that failed. */
  public int count() {
    return tags.size();
  }

  public String tag(int statement) {
    return tags.get(statement);
  }

  /** The first column of the last rows that came. */
  public List<String> texts() {
    return rows.stream().map(row -> new String(requireNonNull(row.get(0)), UTF_8)).toList();
  }

  /** The cursor of a query that has more rows to give, once. */
  @Nullable ResultCursor takeRest() {
    ResultCursor cursor = rest;
    rest = null;
    return cursor;
  }

  @Override
  public void handleResultRows(
      Query query, Field[] fields, List<Tuple> tuples, @Nullable ResultCursor cursor) {
    rows = tuples;
    rest = cursor;
  }

  @Override
  public void handleCommandStatus(String status, long count, long oid) {
    tags.add(status);
  }

  @Override
  public void handleWarning(SQLWarning notice) {}

  /** The number at the end of a statement's tag. */
  public long rows(int statement) {
    String tag = tag(statement);
    return Long.parseLong(tag.substring(tag.lastIndexOf(' ') + 1));
  }
}
