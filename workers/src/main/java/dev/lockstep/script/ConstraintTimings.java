package dev.lockstep.script;

import dev.lockstep.connection.Db;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.schemas.Kind;
import dev.lockstep.sql.Clause;
import dev.lockstep.sql.Command;
import dev.lockstep.sql.Constraint;
import dev.lockstep.sql.Definition;
import dev.lockstep.sql.Name;
import dev.lockstep.sql.ObjectKind;
import dev.lockstep.sql.SessionCommand;
import dev.lockstep.sql.Sql;
import dev.lockstep.sql.Thing;
import java.sql.SQLException;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * For a script that runs after another in one transaction, which cannot go back to each
 * constraint's own timing. So it defers them all, and then names those that begin as immediate:
 * first the old ones, and then each that the script makes.
 */
final class ConstraintTimings {
  private static final String INITIALLY_IMMEDIATE =
      """
      SELECT connamespace, 'SET CONSTRAINTS ' || pg_catalog.string_agg(DISTINCT pg_catalog.format('%s.%I', connamespace::pg_catalog.regnamespace, conname), ', ') || ' IMMEDIATE'
      FROM pg_catalog.pg_constraint WHERE condeferrable AND NOT condeferred
        AND pg_catalog.has_schema_privilege(connamespace, 'USAGE') AND NOT pg_catalog.pg_is_other_temp_schema(connamespace) {more} GROUP BY 1
      """;

  /** Gives every constraint its own timing again, without a round trip of its own. */
  static final List<String> RESTORING =
      List.of(
          "SET CONSTRAINTS ALL DEFERRED",
          "DO $$DECLARE next record; BEGIN FOR next IN SELECT * FROM ("
              + INITIALLY_IMMEDIATE.replace("{more}", "")
              + ") found (id, statement) LOOP EXECUTE next.statement; END LOOP; END$$");

  private static final String OF_TABLES =
      "AND conrelid = ANY (ARRAY(SELECT pg_catalog.to_regclass(name) FROM pg_catalog.unnest(?::text[]) name)) AND conname <> ALL (?::name[])";

  /** The constraints whose timing the script has chosen itself. */
  private final Set<String> chosen = new HashSet<>();

  private boolean allChosen;
  private List<Name> tables = List.of();

  /**
   * By the OID of each schema that the role may use, the statement that makes them immediate again.
   */
  static Map<Long, String> immediate(Db db) throws SQLException {
    return db
        .list(
            INITIALLY_IMMEDIATE.replace("{more}", ""),
            row -> Map.entry(row.getLong(1), row.getString(2)))
        .stream()
        .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
  }

  /** Ask for each statement, once it is on its way. */
  boolean needsRestoringAfter(ScriptRun run) {
    allChosen |= run.statement().getKind() == Kind.AFTER_WRITES;
    List<Command> commands = run.sql().withBody().map(Sql::command).toList();
    for (Command command : commands) {
      if (command instanceof SessionCommand.SetConstraints set) {
        allChosen |= set.names().isEmpty();
        set.names().forEach(name -> chosen.add(name.last()));
      }
    }
    tables =
        commands.stream()
            .filter(ConstraintTimings::mayAddImmediate)
            .flatMap(command -> command.effects().things())
            .map(Thing::holder)
            .toList();
    return !allChosen && !tables.isEmpty();
  }

  void restore(ScriptRun run, Db db) throws SQLException {
    for (String statement :
        db.list(
            INITIALLY_IMMEDIATE.replace("{more}", OF_TABLES),
            row -> row.getString(2),
            tables.stream().map(Name::quoted).toArray(String[]::new),
            chosen.toArray(String[]::new))) {
      db.send(statement);
    }
  }

  private static boolean mayAddImmediate(Command command) {
    if (command instanceof Definition.CreateTable table) {
      return table.copiesIndexes()
          || table.bounds() != null
          || table.allConstraints().anyMatch(ConstraintTimings::beginsImmediate);
    }
    if (command instanceof Definition.AlterTable alter) {
      return alter.clauses().stream().anyMatch(ConstraintTimings::mayAddImmediate);
    }
    return command instanceof Definition.Create create
        && create.thing().kind() == ObjectKind.TRIGGER;
  }

  /** A type change makes its column's constraints again. */
  private static boolean mayAddImmediate(Clause clause) {
    if (clause instanceof Clause.AddColumn add) {
      return add.column().constraints().stream().anyMatch(ConstraintTimings::beginsImmediate);
    }
    return clause instanceof Clause.AddConstraint add
        ? beginsImmediate(add.constraint())
        : clause instanceof Clause.Configure
            || clause instanceof Clause.Attach
            || clause instanceof Clause.ChangeType;
  }

  private static boolean beginsImmediate(Constraint constraint) {
    return constraint.timing() == Constraint.Timing.INITIALLY_IMMEDIATE;
  }
}
