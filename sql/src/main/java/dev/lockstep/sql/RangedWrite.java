package dev.lockstep.sql;

import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * An {@code UPDATE} or a {@code DELETE} that can be run on one range of its table's rows at a time.
 */
public final class RangedWrite {
  private final Phrase phrase;
  private final Query query;
  private final Query.Write write;

  /** For a statement to which there is no {@link #objection}. */
  public RangedWrite(Sql sql) {
    phrase = sql.phrase();
    query = (Query) sql.command();
    write = query.writes().get(0);
  }

  /**
   * Why the statement would mean something else in batches, as far as its text shows, and what to
   * do.
   */
  public static Optional<String> objection(Sql sql) {
    if (!(sql.command() instanceof Query query)
        || (query.verb() != Query.Verb.UPDATE && query.verb() != Query.Verb.DELETE)) {
      return Optional.of("only an UPDATE or a DELETE can run in batches");
    }
    if (query.writes().size() > 1) {
      return Optional.of(
          "each batch would repeat the write in its WITH; make that a statement of its own");
    }
    return new RangedWrite(sql).objection();
  }

  private Optional<String> objection() {
    if (query.sources().stream().anyMatch(source -> source.table().equals(table()))) {
      return Optional.of("it " + readsItself(table().toString()));
    }
    if (write.condition() != null && write.condition().phrase().is(0, "current", "of")) {
      return Optional.of("a cursor does not outlast a batch; give the rows by a condition");
    }
    if (!Builtins.areAll(new Expression(returning()).calls())) {
      return Optional.of(
          "a backfill leaves out RETURNING, and with it the function that it calls; remove the clause");
    }
    return subqueries()
        .flatMap(
            part ->
                Stream.concat(
                    new Expression(part)
                        .calls().stream()
                            .filter(
                                call -> Builtins.isRandom(call) || call.last().equals("nextval"))
                            .map(Name::toString),
                    IntStream.range(0, part.size())
                        .filter(i -> part.is(i, "tablesample"))
                        .mapToObj(i -> "TABLESAMPLE")))
        .findFirst()
        .map(what -> "it " + variesInQuery(what));
  }

  /** Words that can follow "it". */
  public static String readsItself(String table) {
    return "reads other rows of "
        + table
        + ", which earlier batches would have changed; copy what it needs from them into another table first, and read that";
  }

  /** Words that can follow "it". */
  public static String variesInQuery(String what) {
    return "uses "
        + what
        + " in a query, which would give each batch another result; store that query's result in a table first, and read that";
  }

  public Name table() {
    return write.table().name();
  }

  public Query query() {
    return query;
  }

  public Query.Write write() {
    return write;
  }

  /** The functions that its queries call. Such a query may run once for all rows. */
  public List<Name> callsInQueries() {
    return subqueries().flatMap(part -> new Expression(part).calls().stream()).distinct().toList();
  }

  /** The same for any spacing, comments and letter case. */
  public String wording() {
    return IntStream.range(0, phrase.size())
        .mapToObj(
            i ->
                phrase.has(i, Token.Type.WORD)
                    ? phrase.value(i)
                    : phrase.at(i).text().replace("\r\n", "\n"))
        .collect(Collectors.joining(" "));
  }

  public boolean names(String column) {
    return phrase.names().contains(column);
  }

  /**
   * Whether it gives these columns of every row values that depend on none of them, nor on a {@code
   * generated} one.
   */
  public boolean overwrites(List<String> columns, List<String> generated) {
    // Its own table is named once; any further bare use is of the whole row.
    long wholeRows =
        IntStream.range(0, phrase.size())
            .filter(
                i ->
                    phrase.isName(i)
                        && phrase.value(i).equals(write.alias())
                        && (!phrase.is(i + 1, ".") || phrase.is(i + 2, "*")))
            .count();
    return write.condition() == null
        && !write.joins()
        && query.sources().isEmpty()
        && wholeRows <= 1
        && write.assignments().stream().map(Query.Assignment::column).toList().containsAll(columns)
        && write.assignments().stream()
            .flatMap(each -> each.value().names().stream())
            .noneMatch(name -> columns.contains(name) || generated.contains(name));
  }

  /**
   * Without its RETURNING, and only for the rows that also satisfy a condition. Each of its words
   * keeps its line.
   */
  public String within(String range) {
    Phrase kept = phrase.slice(0, phrase.size() - returning().size());
    if (write.condition() == null) {
      return kept.text() + " WHERE " + range;
    }
    Phrase condition = write.condition().phrase();
    return phrase.script.substring(kept.start(), condition.start())
        + "("
        + condition.text()
        + ") AND "
        + range;
  }

  private Phrase returning() {
    Cursor in = new Cursor(phrase);
    in.until("returning");
    return in.rest();
  }

  /** Its FROM or USING, and each query in parentheses. */
  private Stream<Phrase> subqueries() {
    return Stream.concat(
        Stream.ofNullable(write.joined()).map(Expression::phrase),
        IntStream.range(0, phrase.size())
            .filter(
                i -> phrase.is(i, "(") && phrase.isAny(i + 1, "select", "with", "values", "table"))
            .mapToObj(phrase::inside));
  }
}
