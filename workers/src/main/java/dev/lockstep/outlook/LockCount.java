package dev.lockstep.outlook;

import dev.lockstep.sql.Clause;
import dev.lockstep.sql.Column;
import dev.lockstep.sql.Command;
import dev.lockstep.sql.Definition;
import dev.lockstep.sql.Lock;
import dev.lockstep.sql.RowCommand;
import dev.lockstep.sql.Sql;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Estimates how many rows of pg_locks one transaction has in a tenant, which is what a vote counts.
 * It does not see those of triggers, functions and cascades.
 */
final class LockCount {
  /** A lock is taken once, however many statements need it. */
  private final Map<String, Long> locks = new HashMap<>();

  /** Those on what the statements make. */
  private long fresh;

  /** {@code lock} is the one that the statement takes on the table. */
  void onTable(String name, Extent table, Sql sql, @Nullable Lock lock, boolean rewrites) {
    Command command = sql.command();
    take(name + lock, table.members());
    if (command instanceof RowCommand || rewrites) {
      take(name + " indexes " + lock, table.indexes());
    }
    if (command instanceof RowCommand.Truncate) {
      take(name + " files", table.tables() + 3 * table.toasts());
    } else if (rewrites) {
      take(
          name + " files",
          table.members()
              + table.indexes()
              + table.parts()
              + 6 * table.tables()
              + 6 * table.toasts());
    }
    if (command instanceof Definition.Drop drop && drop.kind().isRelation()) {
      take(
          name + " parts",
          2 * table.members() + table.indexes() + table.parts() + 2 * table.toasts());
    }
    long made =
        command instanceof Definition.CreateIndex
            ? 1
            : sql.clauses().mapToLong(LockCount::madeBy).sum();
    fresh += made * table.members();
  }

  /** For what a statement makes beside its tables. */
  void onStatement(Sql sql) {
    if (sql.command() instanceof Definition.CreateTable table) {
      fresh +=
          5
              + 3
                  * table
                      .allConstraints()
                      .filter(each -> each.isKey() || each.reference() != null)
                      .count()
              + 3
                  * table.columns().stream()
                      .filter(column -> column.source() == Column.Source.SEQUENCE)
                      .count();
    } else if (sql.command() instanceof Definition.Creation
        && !(sql.command() instanceof Definition.CreateIndex)) {
      fresh += sql.command() instanceof Definition.CreateView ? 2 : 1;
    }
    if (sql.command() instanceof Definition.Creation) {
      take("schema", 1);
    }
  }

  long total() {
    return Math.max(1, fresh + locks.values().stream().mapToLong(Long::longValue).sum());
  }

  private void take(String what, long count) {
    locks.merge(what, count, Math::max);
  }

  private static long madeBy(Clause clause) {
    return clause instanceof Clause.AddConstraint add
        ? (add.constraint().isKey() ? 2 : add.constraint().reference() != null ? 1 : 0)
        : clause instanceof Clause.DropConstraint || clause instanceof Clause.DropColumn ? 1 : 0;
  }
}
