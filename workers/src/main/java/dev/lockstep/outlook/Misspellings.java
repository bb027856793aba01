package dev.lockstep.outlook;

import dev.lockstep.connection.Db;
import dev.lockstep.operation.Table;
import dev.lockstep.session.Diagnosis;
import dev.lockstep.session.RaisedError;
import dev.lockstep.sql.Builtins;
import dev.lockstep.sql.Command;
import dev.lockstep.sql.Definition;
import dev.lockstep.sql.Expression;
import dev.lockstep.sql.Name;
import dev.lockstep.sql.Query;
import dev.lockstep.sql.RowCommand;
import dev.lockstep.sql.Sql;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * Finds a table or a column that a statement needs, and that neither is there nor can have come
 * from an earlier statement.
 */
final class Misspellings {
  private static final String NO_TABLE = "42P01";
  private static final String NO_COLUMN = "42703";
  private static final String EXPLAIN = "EXPLAIN ";

  /** PostgreSQL chooses such names, so no statement need have them. */
  private static final Pattern CHOSEN = Pattern.compile("_(seq|pkey|key|idx|excl)\\d*$");

  private final Db db;

  /**
   * The words of the statements so far, and of those that may have given a name to another table.
   */
  private final Set<String> words = new HashSet<>();

  private final Set<String> remade = new HashSet<>();

  /** A statement so far may have made what it does not name. */
  private boolean isBlind;

  Misspellings(Db db) {
    this.db = db;
  }

  /** Ask for every statement, in order. */
  Optional<RaisedError> next(Sql sql) throws SQLException {
    Optional<RaisedError> error =
        isBlind || !sql.secrets().isEmpty()
            ? Optional.empty()
            : sql.command() instanceof Query query && !query.writes().isEmpty()
                ? inWrite(sql)
                : inDefinition(sql);
    pass(sql);
    return error;
  }

  void pass(Sql sql) {
    Command command = sql.command();
    words.addAll(sql.names());
    if (command instanceof Definition.Creation
        || command instanceof Definition.Rename
        || command instanceof Definition.SetSchema
        || command instanceof Definition.Drop) {
      sql.effects().names().forEach(name -> remade.add(name.last()));
    }
    isBlind |=
        sql.effects().unknown()
            || command instanceof RowCommand.Block
            || (command instanceof Query query && !Builtins.areAll(query.calls()));
  }

  private Optional<RaisedError> inDefinition(Sql sql) throws SQLException {
    Name table =
        sql.command() instanceof Definition.AlterTable alter && !sql.names().contains("exists")
            ? alter.table().name()
            : sql.command() instanceof Definition.CreateIndex index ? index.table().name() : null;
    return table == null
            || table.parts().size() > 2
            || mayHaveCome(table)
            || Table.find(db, table.quoted()).isPresent()
        ? Optional.empty()
        : Optional.of(new RaisedError(NO_TABLE, "relation \"" + table + "\" does not exist"));
  }

  private Optional<RaisedError> inWrite(Sql sql) throws SQLException {
    if (!Collections.disjoint(remade, sql.names())) {
      return Optional.empty();
    }
    String sent = EXPLAIN + sql.text();
    List<SQLException> errors = new ArrayList<>();
    var unused =
        db.tryOut(
            () -> {
              try {
                return db.ask(sent);
              } catch (SQLException e) {
                errors.add(e);
                throw e;
              }
            });
    return errors.stream()
        .filter(error -> Set.of(NO_TABLE, NO_COLUMN).contains(error.getSQLState()))
        .filter(error -> nameAt(sent, error).filter(name -> !mayHaveCome(name)).isPresent())
        .map(error -> new RaisedError(error.getSQLState(), Diagnosis.message(error)))
        .findFirst();
  }

  private static Optional<Name> nameAt(String sent, SQLException error) {
    return Optional.ofNullable(Diagnosis.serverMessage(error))
        .filter(server -> server.getPosition() > 0)
        .flatMap(
            server ->
                Expression.of(sent.substring(sent.offsetByCodePoints(0, server.getPosition() - 1)))
                    .leadingName());
  }

  private boolean mayHaveCome(Name name) {
    return words.contains(name.last()) || CHOSEN.matcher(name.last()).find();
  }
}
