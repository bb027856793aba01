package dev.lockstep.hazard;

import dev.lockstep.sql.Clause;
import dev.lockstep.sql.Command;
import dev.lockstep.sql.Definition;
import dev.lockstep.sql.Lexer;
import dev.lockstep.sql.Name;
import dev.lockstep.sql.ObjectKind;
import dev.lockstep.sql.Query;
import dev.lockstep.sql.RowCommand;
import dev.lockstep.sql.Sql;
import dev.lockstep.sql.Thing;
import java.util.EnumSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** What a statement destroys of the application's data, as words that can follow "it". */
public final class Losses {
  static final String OF_OWNED = "drops all that a role owns";

  /** Whatever depends on one of these can be made again from a script. */
  private static final Set<ObjectKind> CASCADES_HARMLESSLY =
      EnumSet.of(
          ObjectKind.VIEW,
          ObjectKind.MATERIALIZED_VIEW,
          ObjectKind.FOREIGN_TABLE,
          ObjectKind.INDEX,
          ObjectKind.SEQUENCE,
          ObjectKind.TRIGGER,
          ObjectKind.EVENT_TRIGGER,
          ObjectKind.POLICY,
          ObjectKind.RULE,
          ObjectKind.STATISTICS,
          ObjectKind.FUNCTION,
          ObjectKind.PROCEDURE,
          ObjectKind.ROUTINE,
          ObjectKind.AGGREGATE,
          ObjectKind.OPERATOR,
          ObjectKind.CAST,
          ObjectKind.PUBLICATION,
          ObjectKind.SERVER);

  private Losses() {}

  /**
   * For a down part, which may drop what the application has written since its migration ran. Each
   * has its line, as in {@code drops table t at line 3}.
   */
  public static List<String> of(String script) {
    return Lexer.statements(script)
        .flatMap(Sql::withBody)
        .flatMap(sql -> of(sql.command()).map(loss -> loss + " at line " + sql.line()))
        .toList();
  }

  private static Stream<String> of(Command command) {
    if (command instanceof Definition.Owned owned && owned.drops()) {
      return Stream.of(OF_OWNED);
    } else if (command instanceof Definition.Drop drop) {
      return drop.things().stream().flatMap(thing -> of(drop, thing).stream());
    } else if (command instanceof RowCommand.Truncate truncate) {
      return truncate.tables().stream().map(table -> "empties table " + table);
    } else if (command instanceof Definition.AlterTable alter) {
      return alter.clauses().stream()
          .flatMap(
              clause ->
                  clause instanceof Clause.DropColumn drop
                      ? Stream.of(of(alter.table().name(), drop))
                      : Stream.empty());
    } else if (command instanceof Query query) {
      return query.writes().stream()
          .filter(
              write ->
                  write.verb() == Query.Verb.DELETE || write.merges().contains(Query.Verb.DELETE))
          .map(write -> "deletes rows of table " + write.table().name());
    }
    return Stream.empty();
  }

  /** Without CASCADE a schema must be empty, and a type unused. */
  static Optional<String> of(Definition.Drop drop, Thing thing) {
    String dropping = "drops " + thing.kind().words() + " " + thing.name();
    if (thing.kind() == ObjectKind.TABLE || thing.kind() == ObjectKind.DATABASE) {
      return Optional.of(dropping);
    }
    return drop.cascade() && !CASCADES_HARMLESSLY.contains(thing.kind())
        ? Optional.of(dropping + " and what depends on it")
        : Optional.empty();
  }

  static String of(Name table, Clause.DropColumn drop) {
    return "drops column " + table + "." + drop.column();
  }
}
