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
    if (verb == Query.Verb.INSERT || verb == Query.Verb.MERGE) {
      boolean merges = verb == Query.Verb.MERGE;
      Phrase rest = in.rest();
      return new Query.Write(
          verb,
          table,
          alias,
          List.of(),
          null,
          merges,
          false,
          merges ? unconditional(rest) : Set.of());
    }
    List<Query.Assignment> assignments = List.of();
    if (verb == Query.Verb.UPDATE) {
      in.expect("set");
      assignments = assignments(in.until("from", "where", "returning"));
    }
    boolean joins = in.takeAny("from", "using");
    Cursor.require(joins != in.until("where", "returning").isEmpty());
    Expression condition = null;
    if (in.take("where")) {
      Cursor.require(!in.isDone());
      assignments = in.sees("current", "of") ? List.of() : assignments;
      condition = new Expression(in.until("returning"));
    }
    return new Query.Write(
        verb, table, alias, assignments, condition, joins, in.sees("returning"), Set.of());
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
