package dev.lockstep.sql;

import java.util.ArrayList;
import java.util.List;

/** Reads the body of a {@code CREATE TABLE}, and the clauses of an {@code ALTER TABLE}. */
final class TableGrammar {
  private TableGrammar() {}

  static Command create(Thing table, Definition.Lifetime lifetime, boolean ifNotExists, Cursor in) {
    List<Name> models = new ArrayList<>(in.take("of") ? List.of(in.name()) : List.of());
    boolean isPartition = in.take("partition", "of");
    List<Name> parents = new ArrayList<>(isPartition ? List.of(in.name()) : List.of());
    Cursor.require(in.sees("(") || isPartition || !models.isEmpty());
    List<Column> columns = new ArrayList<>();
    List<Constraint> constraints = new ArrayList<>();
    boolean copiesIndexes = false;
    for (Phrase element : in.anyParentheses().split(",")) {
      Cursor next = new Cursor(element);
      if (next.take("like")) {
        models.add(next.name());
        copiesIndexes |= element.says("including", "indexes") || element.says("including", "all");
      } else if (ColumnGrammar.seesConstraint(next)) {
        constraints.add(ColumnGrammar.constraint(next));
      } else {
        columns.add(ColumnGrammar.column(next));
      }
    }
    Bounds bounds = isPartition ? Bounds.read(in) : null;
    if (in.take("inherits")) {
      parents.addAll(new Cursor(in.parentheses()).list(Cursor::name));
    }
    return new Definition.CreateTable(
        table,
        lifetime,
        ifNotExists,
        columns,
        constraints,
        models,
        copiesIndexes,
        parents,
        bounds,
        in.sees("partition", "by"));
  }

  static Command alter(ObjectKind kind, Relation table, Cursor in) {
    List<Clause> clauses = new ArrayList<>();
    for (Phrase clause : in.rest().split(",")) {
      try {
        clauses.add(clause(new Cursor(clause), kind == ObjectKind.TYPE ? "attribute" : "column"));
      } catch (Cursor.Unreadable e) {
        clauses.add(new Clause.Unknown());
      }
    }
    Cursor.require(!clauses.isEmpty());
    return new Definition.AlterTable(kind, table, clauses);
  }

  /** {@code column} is the word for one in this kind of object. */
  private static Clause clause(Cursor in, String column) {
    Expression written = new Expression(in.ahead());
    return switch (in.keyword()) {
      case "add" -> {
        if (ColumnGrammar.seesConstraint(in)) {
          yield new Clause.AddConstraint(ColumnGrammar.constraint(in));
        }
        in.take(column);
        boolean ifNotExists = in.take("if", "not", "exists");
        Column added = ColumnGrammar.column(in);
        Cursor.require(!added.type().text().isEmpty());
        yield new Clause.AddColumn(added, ifNotExists, written);
      }
      case "drop" -> {
        boolean isConstraint = in.take("constraint");
        in.take(column);
        in.take("if", "exists");
        String name = in.identifier();
        in.takeAny("cascade", "restrict");
        yield in.end(
            isConstraint
                ? new Clause.DropConstraint(name, written)
                : new Clause.DropColumn(name, written));
      }
      case "alter" -> {
        if (in.take("constraint")) {
          // A constraint that comes to be enforced is checked.
          String name = in.identifier();
          yield in.ahead().says("enforced") && !in.ahead().says("not", "enforced")
              ? new Clause.Validate(name)
              : new Clause.Configure(Lock.ACCESS_EXCLUSIVE, written);
        }
        in.take(column);
        yield alterColumn(in.token().value(0), in, written);
      }
      case "validate" -> {
        in.expect("constraint");
        yield in.end(new Clause.Validate(in.identifier()));
      }
      case "attach" -> {
        in.expect("partition");
        yield in.end(new Clause.Attach(in.name(), in.isDone() ? null : Bounds.read(in)));
      }
      case "detach" -> {
        in.expect("partition");
        Clause detach = new Clause.Detach(in.name(), in.take("concurrently"));
        in.take("finalize");
        yield in.end(detach);
      }
      case "inherit" -> in.end(new Clause.Inherit(in.name()));
      case "no" ->
          in.take("inherit")
              ? in.end(new Clause.Inherit(in.name()))
              : new Clause.Configure(Lock.ACCESS_EXCLUSIVE, written);
      case "set", "reset" -> setting(in, written);
      case "enable", "disable" ->
          new Clause.Configure(
              in.ahead().says("trigger") ? Lock.SHARE_ROW_EXCLUSIVE : Lock.ACCESS_EXCLUSIVE,
              written);
      case "cluster" -> new Clause.Configure(Lock.SHARE_UPDATE_EXCLUSIVE, written);
      case "owner", "replica", "force", "of", "not", "options", "depends" ->
          new Clause.Configure(Lock.ACCESS_EXCLUSIVE, written);
      default -> new Clause.Unknown();
    };
  }

  private static Clause setting(Cursor in, Expression written) {
    if (in.seesAny("tablespace", "logged", "unlogged", "access")) {
      return new Clause.Move(written);
    }
    Cursor.require(in.seesAny("(", "without"));
    return new Clause.Configure(
        in.sees("without", "oids") ? Lock.ACCESS_EXCLUSIVE : Lock.SHARE_UPDATE_EXCLUSIVE, written);
  }

  private static Clause alterColumn(String column, Cursor in, Expression written) {
    if (in.take("type") || in.take("set", "data", "type")) {
      TypeName type = TypeName.of(in.until("collate", "using"));
      Cursor.require(!type.text().isEmpty());
      String collation = in.until("using").text();
      return new Clause.ChangeType(
          column, type, collation, in.take("using") ? new Expression(in.rest()) : null, written);
    } else if (in.take("set", "not", "null")) {
      return in.end(new Clause.SetNotNull(column));
    } else if (in.take("drop", "not", "null")) {
      return in.end(new Clause.DropNotNull(column, written));
    } else if (in.sees("set", "default") || in.sees("drop", "default")) {
      return new Clause.SetDefault(column, in.sees("drop"), written);
    } else if (in.take("set", "statistics")) {
      return new Clause.SetStatistics(column, written);
    } else if (in.take("set", "expression", "as")) {
      return in.end(new Clause.SetExpression(column, new Expression(in.parentheses())));
    } else if (in.take("set", "(") || in.take("reset", "(")) {
      return new Clause.Configure(Lock.SHARE_UPDATE_EXCLUSIVE, written);
    }
    Cursor.require(
        in.sees("add", "generated")
            || in.seesAny("restart", "options")
            || (in.take("drop") && in.seesAny("identity", "expression"))
            || (in.take("set")
                && in.seesAny(
                    "storage",
                    "compression",
                    "generated",
                    "increment",
                    "minvalue",
                    "maxvalue",
                    "start",
                    "cache",
                    "cycle",
                    "no")));
    return new Clause.Configure(Lock.ACCESS_EXCLUSIVE, written);
  }
}
