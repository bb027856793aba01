package dev.lockstep.plan;

import dev.lockstep.schemas.Action;
import dev.lockstep.schemas.ActionKind;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Reads ADD COLUMN as the column itself, followed by an action for each of its constraints. */
final class NewColumns {
  private static final String[] UNSUPPORTED = {
    "generated", "storage", "compression", "case", "enforced"
  };

  /** Any other type may be a domain with a constraint, which makes ADD COLUMN rewrite the table. */
  private static final Pattern BUILT_IN =
      Pattern.compile(
          "(small|big)?int([248]|eger|erval)?|bool(ean)?|text|(var)?char(acter)?|numeric|decimal|real|double|float[48]?|date|time(stamp)?(tz)?|uuid|jsonb?|bytea|inet|tsvector");

  private NewColumns() {}

  static List<Action> read(Sql clause, int name) {
    Sql definition = clause.from(name + 1);
    List<Sql> parts = cut(definition);
    if (!clause.isName(name)
        || parts.isEmpty()
        || beginsPart(definition, 0)
        || definition.value(0).matches("(small|big)?serial[248]?")
        || Stream.of(UNSUPPORTED).anyMatch(definition::says)
        || (definition.says("unique") && definition.says("primary"))) {
      return List.of();
    }
    Action column = Clauses.action(ActionKind.ADD_COLUMN, clause);
    column.setName(clause.value(name));
    column.setType(parts.get(0).text());
    column.setSlow(!BUILT_IN.matcher(parts.get(0).value(0)).matches());
    column.setConditional(clause.is(name - 1, "exists"));
    List<Action> actions = new ArrayList<>(List.of(column));
    String constraint = "";
    for (Sql part : parts.subList(1, parts.size())) {
      if (part.is(0, "collate")) {
        column.setCollation(part.text());
      } else if (part.is(0, "default") && part.size() > 1 && column.getExpressions().isEmpty()) {
        column.getExpressions().add(part.from(1).text());
        column.setSlow(column.getSlow() || callsFunction(part.from(1)));
      } else if (!part.is(0, "constraint") && !(part.is(0, "null") && part.size() == 1)) {
        Optional<Action> action = constraint(constraint, column.getName(), part);
        if (action.isEmpty()) {
          return List.of();
        }
        action.get().setInline(true);
        actions.add(action.get());
      }
      constraint = part.is(0, "constraint") ? part.value(1) : "";
    }
    return actions;
  }

  /** Only a node knows whether the function is volatile, and the default therefore a rewrite. */
  private static boolean callsFunction(Sql value) {
    return IntStream.range(0, value.size())
        .anyMatch(
            i ->
                value.isName(i)
                    && value.is(i + 1, "(")
                    && !value.is(i - 1, ":")
                    && !value.isAny(i, "now", "timezone", "current_timestamp", "cast", "varying"));
  }

  private static Optional<Action> constraint(String name, String column, Sql part) {
    String list = " (\"" + column.replace("\"", "\"\"") + "\")";
    if (part.is(0, "not", "null")) {
      return name.isEmpty() && part.size() == 2
          ? Optional.of(Clauses.notNull(column))
          : Optional.empty();
    }
    if (part.is(0, "references")) {
      return Clauses.foreignKey(name, List.of(column), "FOREIGN KEY" + list, part);
    }
    boolean bareKey =
        part.size() == (part.is(0, "unique") ? 1 : part.is(0, "primary", "key") ? 2 : 0);
    return bareKey
        ? Lexer.statements(part.text() + list)
            .findFirst()
            .flatMap(key -> Clauses.constraint(name, key))
        : part.is(0, "check") ? Clauses.constraint(name, part) : Optional.empty();
  }

  private static List<Sql> cut(Sql definition) {
    List<Sql> parts = new ArrayList<>();
    for (int from = 0, to = 1; to <= definition.size(); to++) {
      if (to == definition.size() || beginsPart(definition, to)) {
        parts.add(definition.slice(from, to));
        from = to;
      }
    }
    return parts;
  }

  private static boolean beginsPart(Sql definition, int at) {
    return definition.depth(at) == 0
        && !definition.isAny(at - 1, "set", "not", "default")
        && (definition.is(at, "not", "null")
            || definition.isAny(
                at,
                "collate",
                "default",
                "null",
                "constraint",
                "check",
                "unique",
                "primary",
                "references"));
  }
}
