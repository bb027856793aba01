package dev.lockstep.plan;

import dev.lockstep.schemas.Action;
import dev.lockstep.schemas.ActionKind;
import dev.lockstep.schemas.Mention;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Reads one clause of an ALTER TABLE as actions. It gives none for a clause that cannot be part of
 * an online statement.
 */
final class Clauses {
  private Clauses() {}

  static List<Action> read(Sql clause) {
    int subject = clause.past(1, "column");
    if (clause.is(0, "add")
        && clause.isAny(
            1, "constraint", "check", "unique", "primary", "foreign", "exclude", "not")) {
      boolean named = clause.is(1, "constraint");
      return constraint(named ? clause.value(2) : "", clause.from(named ? 3 : 1)).stream().toList();
    }
    if (clause.is(0, "add")) {
      return NewColumns.read(clause, clause.past(subject, "if", "not", "exists"));
    }
    if (clause.is(0, "drop")) {
      return List.of(
          asWritten(
              clause,
              clause.is(1, "constraint")
                  ? ""
                  : clause.value(clause.past(subject, "if", "exists"))));
    }
    return clause.is(0, "alter") && clause.isName(subject)
        ? alterColumn(clause, subject).stream().toList()
        : List.of();
  }

  private static Optional<Action> alterColumn(Sql clause, int column) {
    Sql change = clause.from(column + 1);
    if (change.is(0, "set", "not", "null") && change.size() == 3) {
      return Optional.of(notNull(clause.value(column)));
    }
    if (change.is(0, "drop", "not", "null")) {
      return Optional.of(asWritten(clause, clause.value(column)));
    }
    if (change.isAny(0, "set", "drop") && change.isAny(1, "default", "statistics")) {
      return Optional.of(asWritten(clause, ""));
    }
    int type = change.past(0, "set", "data");
    if (!change.is(type, "type")) {
      return Optional.empty();
    }
    int using = change.says("using") ? change.findOutside("using") : change.size();
    int collate = change.says("collate") ? Math.min(change.findOutside("collate"), using) : using;
    Action retype = action(ActionKind.RETYPE, clause.from(column));
    retype.setName(clause.value(column));
    retype.setText(clause.text());
    retype.setType(change.slice(type + 1, collate).text());
    retype.setCollation(change.slice(collate, using).text());
    if (using < change.size()) {
      retype.getExpressions().add(change.from(using + 1).text());
    }
    retype.setSlow(collate < change.size());
    return retype.getType().isEmpty() ? Optional.empty() : Optional.of(retype);
  }

  /** A deferrable key is left out, because its staged index would reject what the key permits. */
  static Optional<Action> constraint(String name, Sql definition) {
    if (Stream.of("valid", "enforced").anyMatch(definition::says)
        || definition.find("without", "overlaps") > 0) {
      return Optional.empty();
    }
    Action action;
    if (definition.is(0, "check", "(")) {
      action = withMentions(ActionKind.CHECK, definition);
    } else if (definition.is(0, "foreign", "key", "(") && definition.find("period") < 0) {
      return foreignKey(
          name,
          definition.inside(2).names(),
          definition.slice(0, definition.findOutside("references")).text(),
          definition.from(definition.findOutside("references")));
    } else if (definition.isAny(0, "unique", "primary")
        && definition.says("(")
        && Stream.of("deferrable", "initially").noneMatch(definition::says)) {
      action =
          action(
              definition.is(0, "unique") ? ActionKind.UNIQUE : ActionKind.PRIMARY_KEY, definition);
      action.setColumns(definition.inside(definition.findOutside("(")).names());
    } else {
      return Optional.empty();
    }
    action.setName(name);
    return Optional.of(action);
  }

  /** {@code references} begins with that word. */
  static Optional<Action> foreignKey(
      String name, List<String> columns, String head, Sql references) {
    int afterTable = references.afterQualifiedName(1);
    if (afterTable < 0) {
      return Optional.empty();
    }
    Action key = action(ActionKind.FOREIGN_KEY, references);
    key.setName(name);
    key.setText(head + " " + references.text());
    key.setColumns(columns);
    key.setWords(columns);
    key.setOtherTable(references.spelledName(1));
    key.setOtherColumns(references.inside(afterTable).names());
    key.setMatchFull(references.says("match", "full"));
    return Optional.of(key);
  }

  static Action notNull(String column) {
    Action action = action(ActionKind.NOT_NULL, "", List.of(column));
    action.setName(column);
    return action;
  }

  /** {@code loosened} is a column that no later action may rely on, or empty. */
  private static Action asWritten(Sql clause, String loosened) {
    Action action = action(ActionKind.AS_WRITTEN, clause);
    action.setName(loosened);
    return action;
  }

  static Action action(ActionKind kind, Sql text) {
    return action(kind, text.text(), text.names());
  }

  private static Action action(ActionKind kind, String text, List<String> words) {
    return new Action(
        kind,
        "",
        text,
        new ArrayList<>(),
        new ArrayList<>(),
        "",
        "",
        "",
        List.of(),
        false,
        false,
        false,
        false,
        words,
        List.of());
  }

  /**
   * For text that a worker repeats with staged columns in it. A function or a cast's type is no
   * column.
   */
  static Action withMentions(ActionKind kind, Sql text) {
    Action action = action(kind, text);
    action.setMentions(
        IntStream.range(0, text.size())
            .filter(i -> text.isName(i) && !text.isAny(i + 1, "(", ".") && !text.is(i - 1, ":"))
            .mapToObj(
                i ->
                    new Mention(
                        text.value(i),
                        text.tokens().get(i).start() - text.start(),
                        text.tokens().get(i).end() - text.start()))
            .toList());
    return action;
  }
}
