package dev.lockstep.shadow;

import dev.lockstep.connection.Db;
import dev.lockstep.schemas.Action;
import dev.lockstep.schemas.ActionKind;
import dev.lockstep.sql.Builtins;
import dev.lockstep.sql.Expression;
import dev.lockstep.sql.Name;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.Stream;

/** The functions that some expressions call. Where several have one name, each of them counts. */
record Calls(List<Name> names) {
  private static final String ANY =
      "SELECT FROM pg_catalog.pg_proc WHERE proname = ANY (?::name[]) AND provolatile = ANY (?::\"char\"[])";

  static Calls of(String expression) {
    return new Calls(Expression.of(expression).calls());
  }

  /** Those that it evaluates to give rows their values. */
  static Calls of(Action action) {
    return new Calls(
        Stream.concat(
                action.getExpressions().stream(),
                action.getKind() == ActionKind.FILL ? Stream.of(action.getText()) : Stream.empty())
            .flatMap(text -> of(text).names.stream())
            .toList());
  }

  String[] bare() {
    return names.stream().map(Name::last).toArray(String[]::new);
  }

  boolean isAnyVolatile(Db db) throws SQLException {
    return !names.isEmpty() && db.exists(ANY, bare(), "{v}");
  }

  /** Whether they give the same values when they are called again. */
  boolean repeat(Db db) throws SQLException {
    return names.isEmpty()
        || (names.stream().noneMatch(Builtins::varies) && !db.exists(ANY, bare(), "{s,v}"));
  }
}
