package dev.lockstep.sql;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Reads the definitions of columns and constraints, which are the same in a new table and in an old
 * one.
 */
final class ColumnGrammar {
  /** The words that end a type or a default. */
  private static final String[] PARTS = {
    "collate",
    "default",
    "not",
    "null",
    "constraint",
    "check",
    "unique",
    "primary",
    "references",
    "generated",
    "storage",
    "compression",
    "options"
  };

  private ColumnGrammar() {}

  static boolean seesConstraint(Cursor in) {
    return in.seesAny("constraint", "check", "foreign", "unique", "primary", "not")
        || in.sees("exclude", "using")
        || in.sees("exclude", "(");
  }

  static Constraint constraint(Cursor in) {
    return in.end(constraint(in.take("constraint") ? in.identifier() : "", null, in));
  }

  /** A partition's column has no type. */
  static Column column(Cursor in) {
    String name = in.identifier();
    int mark = in.mark();
    if (!in.take("with", "options") && !in.seesAny(PARTS)) {
      in.until(PARTS);
    } else if (in.seesAny("storage", "compression", "options", "generated")
        && !in.ahead().isAny(1, "always", "by", "(")) {
      in.token();
      in.until(PARTS);
    }
    TypeName type = TypeName.of(in.since(mark));
    Column.Source source = type.isSerial() ? Column.Source.SEQUENCE : Column.Source.NOTHING;
    Expression value = null;
    String collation = "";

    List<Constraint> constraints = new ArrayList<>();
    while (!in.isDone()) {
      String constraint = in.take("constraint") ? in.identifier() : "";
      mark = in.mark();
      if (in.take("collate")) {
        in.name();
        collation = in.since(mark).text();
      } else if (in.take("default")) {
        Cursor.require(source == Column.Source.NOTHING);
        source = Column.Source.DEFAULT;
        mark = in.mark();
        in.take("null");
        in.until(PARTS);
        Cursor.require(!in.since(mark).isEmpty());
        value = new Expression(in.since(mark));
      } else if (in.take("generated", "always", "as")
          || in.take("generated", "by", "default", "as")) {
        source = in.take("identity") ? Column.Source.SEQUENCE : Column.Source.VIRTUAL;
        Phrase inside = in.anyParentheses();
        value = source == Column.Source.SEQUENCE ? null : new Expression(inside);
        source = in.take("stored") ? Column.Source.STORED : source;
        in.take("virtual");
      } else if (in.takeAny("storage", "compression", "options")) {

        if (in.anyParentheses().isEmpty()) {
          in.token();
        }
      } else if (!in.take("null")) {
        constraints.add(constraint(constraint, name, in));
      }
    }
    return new Column(name, type, collation, source, value, constraints);
  }

  /** {@code column} is the one in whose definition it stands. */
  private static Constraint constraint(String name, @Nullable String column, Cursor in) {
    int mark = in.mark();
    Constraint.Type type;
    Phrase key = null;
    Expression check = null;
    Constraint.Reference reference = null;
    String index = "";
    if (in.take("not", "null")) {
      type = Constraint.Type.NOT_NULL;
      key = column == null ? in.token() : null;
    } else if (in.take("check")) {
      type = Constraint.Type.CHECK;
      check = new Expression(in.parentheses());
    } else if (in.seesAny("foreign", "references")) {
      type = Constraint.Type.FOREIGN_KEY;
      key = in.take("foreign", "key") ? in.parentheses() : null;
      reference = reference(in);
    } else if (in.take("exclude")) {
      type = Constraint.Type.EXCLUDE;
      in.until("(");
      in.parentheses();
      indexParameters(in);
    } else {
      type = in.take("primary", "key") ? Constraint.Type.PRIMARY_KEY : Constraint.Type.UNIQUE;
      Cursor.require(type == Constraint.Type.PRIMARY_KEY || in.take("unique"));
      if (in.take("nulls")) {
        in.take("not");
        in.expect("distinct");
      }
      if (column == null && in.take("using", "index")) {
        index = in.identifier();
      } else if (column == null) {
        key = in.parentheses();
      }
      indexParameters(in);
    }
    Phrase attributes = attributes(in);
    return new Constraint(
        type,
        name,
        new Expression(in.since(mark)),
        key != null ? columns(key) : Stream.ofNullable(column).toList(),
        check,
        reference,
        index,
        attributes.says("deferred")
            ? Constraint.Timing.INITIALLY_DEFERRED
            : attributes.says("deferrable") && !attributes.says("not", "deferrable")
                ? Constraint.Timing.INITIALLY_IMMEDIATE
                : Constraint.Timing.NOT_DEFERRABLE,
        !attributes.says("not", "valid") && !attributes.says("not", "enforced"),
        key != null && key.split(",").stream().anyMatch(part -> part.size() > 1));
  }

  private static Constraint.Reference reference(Cursor in) {
    in.expect("references");
    Name table = in.name();
    List<String> columns = columns(in.anyParentheses());
    if (in.take("match")) {
      in.keyword();
    }
    while (in.take("on", "delete") || in.take("on", "update")) {
      if (!in.take("restrict") && !in.take("no", "action")) {
        Cursor.require(in.take("cascade") || in.take("set", "null") || in.take("set", "default"));
        in.anyParentheses();
      }
    }
    return new Constraint.Reference(table, columns);
  }

  private static void indexParameters(Cursor in) {
    while (in.seesAny("include", "with", "where", "using")) {
      if (in.take("using", "index", "tablespace")) {
        in.identifier();
      } else {
        in.token();
        in.parentheses();
      }
    }
  }

  private static Phrase attributes(Cursor in) {
    int mark = in.mark();
    for (boolean more = true; more; ) {
      more =
          in.takeAny("deferrable", "enforced")
              || in.take("not", "deferrable")
              || in.take("not", "enforced")
              || in.take("not", "valid")
              || in.take("no", "inherit")
              || in.take("initially", "deferred")
              || in.take("initially", "immediate");
    }
    return in.since(mark);
  }

  private static List<String> columns(Phrase list) {
    return list.split(",").stream()
        .map(column -> column.value(column.size() == 2 && column.is(0, "period") ? 1 : 0))
        .toList();
  }
}
