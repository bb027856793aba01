package dev.lockstep.sql;

import dev.lockstep.input.Quoting;
import dev.lockstep.input.Refused;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * Reads and rewrites statements as a client sends them, so with parameters and without COPY's data.
 */
public final class ClientSql {
  private ClientSql() {}

  /** Those of one request. Throws {@link Refused} for what PostgreSQL could not cut up either. */
  public static List<Sql> statements(String request) {
    Lexer lexer = new Lexer(request);
    List<Sql> statements = new ArrayList<>();
    for (Lexer.Piece piece = lexer.next(false); piece != null; piece = lexer.next(false)) {
      if (!(piece instanceof Sql sql)) {
        throw Refused.invalid("a backslash is no SQL");
      }
      statements.add(sql);
    }
    return statements;
  }

  /** The first word, in lower case. */
  public static String verb(Sql sql) {
    return sql.phrase().value(0);
  }

  /** With these values in place of {@code $1}, {@code $2} and so on. */
  public static Sql withParameters(Sql sql, List<String> values) {
    Phrase phrase = sql.phrase();
    Map<Span, String> changes = new LinkedHashMap<>();
    for (int i = 0; !values.isEmpty() && i < phrase.size(); i++) {
      if (phrase.is(i, "$") && phrase.isLiteral(i + 1)) {
        String value = values.get(Integer.parseInt(phrase.value(i + 1)) - 1);
        changes.put(
            phrase.slice(i, i + 2).span(),
            phrase.isAny(i + 2, "[", ".") ? "(" + value + ")" : value);
      }
    }
    return changed(sql, changes);
  }

  /**
   * Without this schema before any name, also within a literal that is cast to an object's name.
   */
  public static Sql withoutQualifier(Sql sql, String schema) {
    Phrase phrase = sql.phrase();
    Map<Span, String> changes = new LinkedHashMap<>();
    for (int i = 0; i < phrase.size(); i++) {
      if (qualifies(phrase, i, schema)) {
        changes.put(phrase.slice(i, i + 2).span(), "");
      } else if (phrase.has(i, Token.Type.STRING)
          && phrase.is(i + 1, ":", ":")
          && phrase.isAny(i + 3, "regclass", "regtype", "regproc", "regprocedure")) {
        Phrase name = Expression.of(phrase.value(i)).phrase();
        if (qualifies(name, 0, schema)) {
          changes.put(phrase.at(i).span(), Quoting.literal(name.from(2).text()));
        }
      }
    }
    return changed(sql, changes);
  }

  private static boolean qualifies(Phrase phrase, int position, String schema) {
    return phrase.is(position + 1, ".")
        && phrase.isName(position)
        && phrase.value(position).equals(schema)
        && !phrase.is(position - 1, ".");
  }

  private static Sql changed(Sql sql, Map<Span, String> changes) {
    if (changes.isEmpty()) {
      return sql;
    }
    StringBuilder text = new StringBuilder();
    int from = sql.start();
    for (Map.Entry<Span, String> change : changes.entrySet()) {
      text.append(sql.text(new Span(from, change.getKey().start()))).append(change.getValue());
      from = change.getKey().end();
    }
    return Lexer.alone(text.append(sql.text(new Span(from, sql.end()))).toString(), 1);
  }

  /**
   * The rows of an {@code INSERT} that names its columns and has {@code VALUES}. Otherwise none.
   */
  public static List<Map<String, Expression>> insertedRows(Sql sql) {
    Cursor in = new Cursor(sql.phrase());
    if (!(sql.command() instanceof Query) || !in.take("insert", "into")) {
      return List.of();
    }
    in.name();
    List<Phrase> columns = in.anyParentheses().split(",");
    List<Map<String, Expression>> rows = new ArrayList<>();
    for (boolean more = in.take("values"); more; more = in.take(",")) {
      List<Phrase> values = in.anyParentheses().split(",");
      if (values.size() != columns.size()) {
        return List.of();
      }
      Map<String, Expression> row = new LinkedHashMap<>();
      for (int i = 0; i < columns.size(); i++) {
        row.put(columns.get(i).value(0), new Expression(values.get(i)));
      }
      rows.add(row);
    }
    return rows;
  }

  /**
   * The name that a {@code PREPARE} or a {@code DECLARE} gives, or that an {@code EXECUTE} or a
   * {@code FETCH} uses.
   */
  public static String handle(Sql sql) {
    Phrase phrase = sql.phrase();
    return phrase.value(phrase.isAny(0, "fetch", "move") ? phrase.size() - 1 : 1);
  }

  /** The query of a {@code DECLARE}, or else the whole statement. */
  public static String query(Sql sql) {
    Phrase phrase = sql.phrase();
    return phrase.from(phrase.is(0, "declare") ? phrase.find("for") + 1 : 0).text();
  }

  /** Whether it is a {@code SELECT} whose only column is a call of this function. */
  public static boolean selectsOnly(Sql sql, String function) {
    Cursor in = new Cursor(sql.phrase());
    if (!in.take("select", function) && !in.take("select", "pg_catalog", ".", function)) {
      return false;
    }
    return !in.anyParentheses().isEmpty() && (in.isDone() || in.seesAny("from", "where"));
  }

  /** The largest number that follows a {@code LIMIT} or a {@code FETCH FIRST}, or 0. */
  public static long largestLimit(Sql sql) {
    Phrase phrase = sql.phrase();
    return IntStream.range(0, phrase.size())
        .filter(i -> phrase.isAny(i - 1, "limit", "first", "next") && phrase.isLiteral(i))
        .mapToObj(phrase::value)
        .filter(number -> number.matches("\\d{1,9}"))
        .mapToLong(Long::parseLong)
        .max()
        .orElse(0);
  }
}
