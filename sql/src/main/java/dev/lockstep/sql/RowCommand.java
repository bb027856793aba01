package dev.lockstep.sql;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** The statements that read, write or lock rows, or run code. */
public sealed interface RowCommand extends Command
    permits Query,
        RowCommand.Copy,
        RowCommand.Truncate,
        RowCommand.LockTables,
        RowCommand.Refresh,
        RowCommand.Block,
        RowCommand.Indirect {
  /**
   * {@code COPY}.
   *
   * @param table null if it copies a query
   * @param client whether the rows come from the client or go to it, and not a file or a program
   */
  record Copy(@Nullable Name table, @Nullable Query query, boolean inward, boolean client)
      implements RowCommand {
    @Override
    public Effects effects() {
      return query != null
          ? query.effects()
          : Effects.writing(inward && table != null ? List.of(table) : List.of());
    }
  }

  record Truncate(List<Name> tables, boolean cascade) implements RowCommand {
    @Override
    public Effects effects() {
      return Effects.writing(tables).and(cascade ? Effects.ALL : Effects.NONE);
    }
  }

  /** {@code lock} is null for one that is weaker than a write's. */
  record LockTables(List<Name> tables, @Nullable Lock lock) implements RowCommand {
    @Override
    public Effects effects() {
      return Effects.NONE;
    }
  }

  record Refresh(Name view, boolean concurrently) implements RowCommand {
    @Override
    public Effects effects() {
      return Effects.writing(List.of(view));
    }
  }

  /**
   * {@code DO}. Its body is the SQL statements of every branch, with their lines in the script.
   * What cannot be read of it is one unknown statement.
   *
   * @param calls the functions that it calls anywhere
   */
  record Block(List<Sql> body, List<Name> calls, boolean loops) implements RowCommand {
    @Override
    public Effects effects() {
      return Effects.of(body.stream().map(Sql::effects).toList()).runningCode(true);
    }
  }

  /** Runs a query that an earlier statement has given, as {@code EXECUTE} and {@code FETCH} do. */
  record Indirect() implements RowCommand {
    @Override
    public Effects effects() {
      return Effects.ALL;
    }
  }
}
