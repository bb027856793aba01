package dev.lockstep.sql;

import java.util.ArrayList;
import java.util.List;

/**
 * Reads a query for what it writes, reads and calls. It goes through the tokens once and keeps no
 * tree, because one INSERT can have millions of them.
 */
final class Queries {
  /** What the words at one depth of parentheses are part of. */
  private enum Part {
    /** FROM also stands in calls such as extract. */
    EXPRESSION,
    QUERY,
    SOURCES
  }

  /** A condition of this many tokens is not taken for a look-up by a key. */
  private static final int LOOK_UP = 100;

  /** A name that WITH gives, and the positions between which it hides a table's. */
  private record Defined(String name, int from, int to) {}

  private final Phrase phrase;
  private final List<Query.Write> writes = new ArrayList<>();
  private final List<Query.Source> sources = new ArrayList<>();
  private final List<Integer> sourcePositions = new ArrayList<>();
  private final List<Defined> defined = new ArrayList<>();
  private final List<Part> parts = new ArrayList<>();
  private Query.Verb verb = Query.Verb.SELECT;
  private boolean sourceIsNext;
  private boolean usesIndexes;
  private int into = -1;

  /** Where the sources of the last DELETE or MERGE begin. The word has other uses. */
  private int usingAt = -1;

  private int brackets;

  private Queries(Phrase phrase) {
    this(phrase, Part.EXPRESSION);
  }

  private Queries(Phrase phrase, Part first) {
    this.phrase = phrase;
    parts.add(first);
    for (int i = 0; i < phrase.size(); i++) {
      take(i);
    }
    Cursor.require(
        !phrase.isAny(0, "insert", "update", "delete", "merge") || verb != Query.Verb.SELECT);
    for (int i = sources.size() - 1; i >= 0; i--) {
      if (isDefined(sources.get(i).table(), sourcePositions.get(i))) {
        sources.remove(i);
      }
    }
  }

  private boolean isDefined(Name table, int position) {
    return table.schema().isEmpty()
        && defined.stream()
            .anyMatch(
                each ->
                    each.name.equals(table.last()) && each.from <= position && position < each.to);
  }

  static Query read(Phrase phrase) {
    Cursor.require(
        phrase.isAny(
            0, "select", "insert", "update", "delete", "merge", "with", "values", "table",
            "execute", "("));
    return new Queries(phrase).query();
  }

  /**
   * A condition or an assignment of a block, with the queries in it. PL/pgSQL runs it as if SELECT
   * stood before it.
   */
  static Query within(Phrase code) {
    return new Queries(code, code.isAny(0, "fetch", "move") ? Part.EXPRESSION : Part.QUERY).query();
  }

  /** In a block, INTO names a variable. */
  static Command statement(Phrase phrase, boolean inBlock) {
    Queries read = new Queries(phrase);
    if (read.into < 0 || inBlock || read.verb != Query.Verb.SELECT) {
      return read.query();
    }
    Cursor in = new Cursor(phrase.from(read.into + 1));
    in.takeAny("global", "local", "unlogged");
    boolean temporary = in.takeAny("temp", "temporary");
    in.take("table");
    return new Definition.CreateFromQuery(
        new Thing(ObjectKind.TABLE, in.name()),
        temporary ? Definition.Lifetime.TEMPORARY : Definition.Lifetime.LASTING,
        false,
        read.query(),
        true);
  }

  private Query query() {
    return new Query(
        phrase.is(0, "call") ? Query.Verb.CALL : verb,
        writes,
        sources,
        new Expression(phrase).calls(),
        !defined.isEmpty(),
        usesIndexes);
  }

  private void take(int i) {
    boolean expected = sourceIsNext;
    sourceIsNext = false;
    if (!phrase.isName(i)) {
      takeSymbol(i, expected);
    } else if (expected && phrase.isAny(i, "only", "lateral")) {
      sourceIsNext = true;
    } else if (expected && !phrase.isAny(i, "select", "with", "values", "table")) {
      takeSource(i);
    } else if (phrase.has(i, Token.Type.WORD)
        && !phrase.is(i - 1, ".")
        && (!phrase.is(i - 1, "as") || i < 2)) {
      takeWord(i);
    }
  }

  private void takeSymbol(int i, boolean expected) {
    if (phrase.is(i, ",")) {
      sourceIsNext = part() == Part.SOURCES && brackets == 0;
    } else if (phrase.is(i, "(")) {
      parts.add(expected ? Part.SOURCES : Part.EXPRESSION);
      sourceIsNext = expected;
    } else if (phrase.is(i, ")") && parts.size() > 1) {
      parts.remove(parts.size() - 1);
    } else if (phrase.isAny(i, "[", "]")) {
      brackets += phrase.is(i, "[") ? 1 : -1;
    }
  }

  private void takeWord(int i) {
    switch (phrase.value(i)) {
      case "select", "perform", "values", "with" ->
          enter(
              phrase.is(i - 1, ")", "with", "ordinality") || phrase.is(i, "with", "time", "zone")
                  ? part()
                  : Part.QUERY);
      case "insert", "update", "delete", "merge" -> takeWrite(i);
      case "table" -> {
        sourceIsNext = !phrase.isAny(i - 1, "into", "temp", "temporary", "unlogged");
      }
      case "from" -> {
        boolean isOther = phrase.is(i - 1, "rows") && phrase.is(i + 1, "(");
        isOther |=
            phrase.is(i - 1, "distinct")
                || (phrase.is(i - 1, "delete") && !phrase.isAny(i - 2, "select", ",", "."));
        if (part() != Part.EXPRESSION && !isOther) {
          enter(Part.SOURCES);
          sourceIsNext = true;
        }
      }
      case "join" -> sourceIsNext = true;
      case "using" -> {
        if (part() == Part.QUERY && i == usingAt) {
          enter(Part.SOURCES);
          sourceIsNext = true;
        }
      }
      case "where",
          "group",
          "order",
          "having",
          "window",
          "limit",
          "offset",
          "for",
          "union",
          "intersect",
          "except",
          "returning",
          "set",
          "matched" ->
          enter(part() == Part.SOURCES ? Part.QUERY : part());
      case "conflict" -> {
        usesIndexes |= phrase.is(i - 1, "on");
        enter(phrase.is(i - 1, "on") ? Part.QUERY : part());
      }
      case "into" -> {
        into = parts.size() == 1 && !phrase.isAny(i - 1, "insert", "merge") ? i : into;
        enter(part() == Part.SOURCES ? Part.QUERY : part());
      }
      case "as" -> takeDefinition(i);
      default -> {}
    }
  }

  /** A query that WITH gives a name, perhaps with columns. */
  private void takeDefinition(int as) {
    if (!phrase.isAny(as + 1, "(", "materialized", "not") || part() != Part.QUERY) {
      return;
    }
    int name = phrase.is(as - 1, ")") ? phrase.opening(as - 1) - 1 : as - 1;
    if (phrase.isAny(name - 1, "with", "recursive", ",")) {
      int with = name;
      while (with > 0 && !(phrase.is(with, "with") && phrase.depth(with) == phrase.depth(name))) {
        with--;
      }
      int open = as + phrase.from(as).find("(");
      defined.add(
          new Defined(
              phrase.value(name),
              phrase.is(with + 1, "recursive") ? with : open + phrase.inside(open).size() + 1,
              name + phrase.rest(name).size()));
    }
  }

  private void takeSource(int i) {
    Cursor in = new Cursor(phrase.from(i));
    Name table = in.name();
    if (in.sees("(") || in.sees("from", "(") || Builtins.isAmong(Builtins.CLOCK_WORDS, table)) {
      return;
    }

    boolean aliased =
        in.take("as") || (in.seesName() && !Name.RESERVED.contains(in.ahead().value(0)));
    String alias = aliased && in.seesName() ? in.identifier() : table.last();
    Phrase filter = in.take("where") ? in.ahead().slice(0, LOOK_UP) : phrase.slice(0, 0);
    Phrase condition =
        filter.isEmpty()
            ? filter
            : new Cursor(filter.rest(0))
                .until("order", "group", "limit", "for", "union", "on", "returning");
    sourcePositions.add(i);
    sources.add(
        new Query.Source(
            table,
            alias,
            condition.size() == LOOK_UP ? List.of() : new Expression(condition).terms()));
  }

  private void takeWrite(int i) {
    boolean begins =
        phrase.is(i, "insert", "into")
            || phrase.is(i, "merge", "into")
            || phrase.is(i, "delete", "from")
            || (phrase.is(i, "update")
                && phrase.isName(i + 1)
                && !phrase.isAny(i + 1, "from", "as", "is", "in"));
    if (!begins
        || (i > 0 && !phrase.isName(i - 1) && !phrase.isAny(i - 1, "(", ")"))
        || phrase.isAny(i - 1, "select", "for", "key", "do", "then")) {
      return;
    }
    enter(Part.QUERY);
    Query.Write write = Writes.read(new Cursor(phrase.rest(i)));
    writes.add(write);
    if (write.joins() && write.verb() != Query.Verb.UPDATE) {
      usingAt = i + phrase.from(i).find("using");
    }
    verb = parts.size() == 1 ? write.verb() : verb;
  }

  private Part part() {
    return parts.get(parts.size() - 1);
  }

  private void enter(Part part) {
    parts.set(parts.size() - 1, part);
  }
}
