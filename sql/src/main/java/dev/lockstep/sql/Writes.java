package dev.lockstep.sql;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Reads an {@code INSERT}, an {@code UPDATE}, a {@code DELETE} or a {@code MERGE}. */
final class Writes {
  private Writes() {}

  static Query.Write read(Cursor in) {
    Query.Verb verb = Query.Verb.valueOf(in.keyword().toUpperCase(Locale.ROOT));
    if (verb != Query.Verb.UPDATE) {
      in.token();
    }
    Relation table = in.relation();
    boolean hasAlias =
        in.take("as")
            || (verb != Query.Verb.INSERT
                && in.seesName()
                && !in.seesAny("set", "using", "where", "returning"));
    String alias = hasAlias ? in.identifier() : table.name().last();
    if (verb == Query.Verb.INSERT) {
      return new Query.Write(
          verb, table, alias, List.of(), List.of(), null, null, false, false, Set.of());
    }
    if (verb == Query.Verb.MERGE) {
      return merge(table, alias, in);
    }
    List<Query.Assignment> assignments = List.of();
    List<String> columns = List.of();
    if (verb == Query.Verb.UPDATE) {
      in.expect("set");
      Phrase list = in.until("from", "where", "returning");
      assignments = assignments(list);
      columns = columns(list);
    }
    boolean joins = in.takeAny("from", "using");
    Phrase joined = in.until("where", "returning");
    Cursor.require(joins != joined.isEmpty());
    Expression condition = null;
    if (in.take("where")) {
      Cursor.require(!in.isDone());
      assignments = in.sees("current", "of") ? List.of() : assignments;
      condition = new Expression(in.until("returning"));
    }
    return new Query.Write(
        verb,
        table,
        alias,
        assignments,
        columns,
        condition,
        joins ? new Expression(joined) : null,
        true,
        in.sees("returning"),
        Set.of());
  }

  private static Query.Write merge(Relation table, String alias, Cursor in) {
    in.expect("using");
    Phrase join = in.until("when");
    Phrase branches = in.rest();
    // The source may be a join, with an ON of its own.
    int on =
        IntStream.range(0, join.size())
            .filter(i -> join.is(i, "on") && join.depth(i) == 0)
            .max()
            .orElse(0);
    Cursor.require(on > 0);
    return new Query.Write(
        Query.Verb.MERGE,
        table,
        alias,
        List.of(),
        List.of(),
        branches.says("by", "source") ? null : new Expression(join.from(on + 1)),
        new Expression(join.slice(0, on)),
        branches.says("then", "update") || branches.says("then", "delete"),
        false,
        unconditional(branches));
  }

  private static List<String> columns(Phrase list) {
    return list.split(",").stream()
        .flatMap(each -> (each.is(0, "(") ? each.inside(0).split(",") : List.of(each)).stream())
        .map(target -> target.value(0))
        .toList();
  }

  private static Set<Query.Verb> unconditional(Phrase merge) {
    return IntStream.range(0, merge.size())
        .filter(
            i ->
                merge.isAny(i, "matched", "source")
                    && merge.is(i + 1, "then")
                    && merge.isAny(i + 2, "update", "delete"))
        .mapToObj(i -> merge.is(i + 2, "update") ? Query.Verb.UPDATE : Query.Verb.DELETE)
        .collect(Collectors.toSet());
  }

  private static List<Query.Assignment> assignments(Phrase list) {
    List<Query.Assignment> assignments = new ArrayList<>();
    for (Phrase each : list.split(",")) {
      if (!each.isName(0) || !each.is(1, "=") || each.size() < 3) {
        return List.of();
      }
      assignments.add(new Query.Assignment(each.value(0), new Expression(each.from(2))));
    }
    return assignments;
  }
}
