package dev.lockstep.plan;

import dev.lockstep.sql.Clause;
import dev.lockstep.sql.Command;
import dev.lockstep.sql.Definition;
import dev.lockstep.sql.Name;
import dev.lockstep.sql.Query;
import dev.lockstep.sql.RowCommand;
import dev.lockstep.sql.Sql;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * An online type change moves its column to the end. A later statement that goes by position would
 * then write its values to the wrong columns.
 */
public final class MovedColumns {
  /** By the last part of their names. */
  private final Set<String> tables = new HashSet<>();

  /** Returns the columns that an online statement may move. */
  List<String> note(Definition.AlterTable alter) {
    List<String> columns =
        alter.clauses().stream()
            .flatMap(
                clause ->
                    clause instanceof Clause.ChangeType change
                        ? Stream.of(change.column())
                        : Stream.empty())
            .toList();
    if (!columns.isEmpty()) {
      tables.add(alter.table().name().last());
    }
    return columns;
  }

  /** Throws {@link ScriptRefused}. */
  void check(Sql statement) {
    if (!tables.isEmpty()) {
      statement.withBody().forEach(this::checkAlone);
    }
  }

  private void checkAlone(Sql sql) {
    Command command = sql.command();
    if (command instanceof Definition.Rename rename
        && tables.contains(rename.thing().name().last())) {
      tables.add(rename.renamed());
    } else if (command instanceof Definition.CreateTable table && !table.ifNotExists()) {
      tables.remove(table.table().name().last());
    }
    Optional<Name> table =
        positional(command).filter(name -> tables.contains(name.last())).findFirst();
    if (table.isPresent()) {
      throw sql.refused(
          "this goes by the order of the columns of "
              + table.get().last()
              + ", which an online type change before it may have altered; name the columns, or apply that change without --online");
    }
  }

  /**
   * The table that it writes without naming columns, and those whose columns it may copy by a star.
   */
  private static Stream<Name> positional(Command command) {
    if (command instanceof RowCommand.Copy copy && !copy.namesColumns()) {
      return Stream.ofNullable(copy.table());
    }
    if (!(command instanceof Query query)
        || query.writes().stream()
            .noneMatch(
                write -> write.verb() == Query.Verb.INSERT || write.verb() == Query.Verb.MERGE)) {
      return Stream.empty();
    }
    return Stream.concat(
        query.writes().stream()
            .filter(write -> write.byPosition() || (write.returns() && query.copiesRows()))
            .map(write -> write.table().name()),
        query.copiesRows() ? query.sources().stream().map(Query.Source::table) : Stream.empty());
  }
}
