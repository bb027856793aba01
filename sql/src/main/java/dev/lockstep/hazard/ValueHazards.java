package dev.lockstep.hazard;

import dev.lockstep.sql.Builtins;
import dev.lockstep.sql.Command;
import dev.lockstep.sql.Definition;
import dev.lockstep.sql.ObjectKind;
import dev.lockstep.sql.Passwords;
import dev.lockstep.sql.Query;
import dev.lockstep.sql.Sql;

/** Values that should not be in a script: passwords, and what differs from node to node. */
final class ValueHazards {
  private ValueHazards() {}

  static void look(Sql sql, Findings findings) {
    if (Passwords.hasPlain(sql)) {
      findings.add(
          Hazard.Type.PLAIN_PASSWORD,
          "a password in plain text stays in Kafka for ever, and may reach PostgreSQL's logs",
          Advice.VERIFIER);
    }
    if (sql.withBody().map(Sql::command).anyMatch(ValueHazards::writesValues)
        && sql.calls().stream().anyMatch(Builtins::varies)) {
      findings.add(
          Hazard.Type.NONDETERMINISTIC_DML,
          "it uses the clock or a random value, so each node writes other rows, and so does a node that catches up later",
          Advice.LITERAL);
    }
  }

  private static boolean writesValues(Command command) {
    return (command instanceof Query query && !query.writes().isEmpty())
        || (command instanceof Definition.CreateFromQuery create
            && create.table().kind() == ObjectKind.TABLE);
  }
}
