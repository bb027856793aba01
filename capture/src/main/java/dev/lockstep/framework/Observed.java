package dev.lockstep.framework;

import dev.lockstep.sql.Definition;
import dev.lockstep.sql.Name;
import dev.lockstep.sql.Query;
import dev.lockstep.sql.RowCommand;
import dev.lockstep.sql.SessionCommand;
import dev.lockstep.sql.Sql;
import dev.lockstep.wire.Sent;
import java.util.Collection;
import java.util.List;
import java.util.stream.Stream;

/**
 * A statement that the command has sent, as a file would have it: with its parameters written in.
 *
 * @param text what stands in the file for it. A framework may put other statements there.
 * @param records the migrations that it writes into a history table
 */
public record Observed(Sent sent, Sql sql, Part part, String text, List<HistoryRow> records) {
  /** What it has to do with the framework. */
  public enum Part {
    /** Nothing: it is a migration's own. */
    MIGRATION,
    /** It keeps the framework's tables, and is written as {@code text}. */
    BOOKKEEPING,
    /** It reads what must hold on each target. */
    PREMISE,
    /** It cannot be captured, for the reason in {@code text}. */
    OBSTACLE,
    LEFT_OUT
  }

  public Observed(Sent sent, Sql sql) {
    this(
        sent, sql, Part.MIGRATION, sent.directives + sql.text() + ";" + data(sent, sql), List.of());
  }

  /** A client may or may not have ended the last row, and sent the closing line. */
  private static String data(Sent sent, Sql sql) {
    if (!(sql.command() instanceof RowCommand.Copy copy && copy.inward() && copy.client())) {
      return "";
    }
    String rows = sent.data().replaceFirst("(?:\\A|(?<=\\n))\\\\\\.\\R?\\z", "");
    return "\n" + rows + (rows.isEmpty() || rows.endsWith("\n") ? "" : "\n") + "\\.";
  }

  public Observed as(Part other) {
    return new Observed(sent, sql, other, text, records);
  }

  public Observed as(Part other, String written) {
    return new Observed(sent, sql, other, written, records);
  }

  Observed recording(List<HistoryRow> rows, String written) {
    return new Observed(sent, sql, Part.BOOKKEEPING, written, rows);
  }

  public boolean isCommitted() {
    return sent.fate() == Sent.Fate.COMMITTED;
  }

  /** The tables whose rows it reads, other than through a write of theirs. */
  public List<Name> reads() {
    return queries()
        .flatMap(query -> query.sources().stream())
        .map(Query.Source::table)
        .distinct()
        .toList();
  }

  public List<Name> writes() {
    return sql.effects().writes();
  }

  /** Whether it is a query that has no write in it. A function that it calls may have one. */
  public boolean isQuery() {
    return sql.command() instanceof Query query
        && query.writes().isEmpty()
        && query.verb() != Query.Verb.CALL;
  }

  /** Whether it is neither a query nor about the session. */
  public boolean changes() {
    return !isQuery() && !(sql.command() instanceof SessionCommand);
  }

  /** Whether it reads or writes rows, and only those of tables with these names. */
  public boolean touchesOnly(Collection<String> tables) {
    List<Name> touched = Stream.concat(reads().stream(), writes().stream()).toList();
    return sql.command() instanceof Query
        && !touched.isEmpty()
        && touched.stream().map(Name::last).allMatch(tables::contains);
  }

  boolean is(Query.Verb verb, String table) {
    return sql.command() instanceof Query query
        && query.verb() == verb
        && writes().stream().anyMatch(written -> written.last().equals(table));
  }

  private Stream<Query> queries() {
    return sql.withBody()
        .map(Sql::command)
        .flatMap(
            command ->
                command instanceof Definition.CreateFromQuery create
                    ? Stream.of(create.query())
                    : command instanceof Query query ? Stream.of(query) : Stream.empty());
  }
}
