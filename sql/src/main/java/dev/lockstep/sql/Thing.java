package dev.lockstep.sql;

import static java.util.Objects.requireNonNullElse;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An object that a statement names.
 *
 * @param table what a column, constraint, trigger, policy or rule is on
 * @param arguments how many a routine has, or -1 if the statement does not say
 */
public record Thing(ObjectKind kind, Name name, @Nullable Name table, int arguments) {
  public Thing(ObjectKind kind, Name name) {
    this(kind, name, null, -1);
  }

  /** The name that PostgreSQL looks up in the search path. */
  public Name holder() {
    return requireNonNullElse(table, name);
  }

  static Thing read(ObjectKind kind, Cursor in) {
    if (kind.isOnTable()) {
      Name own = Name.of(in.identifier());
      in.expect("on");
      if (kind == ObjectKind.CONSTRAINT && in.ahead().isName(1) && !in.sees("domain", "is")) {
        in.take("domain");
      }
      return new Thing(kind, own, in.name(), -1);
    }
    return switch (kind) {
      case COLUMN -> {
        List<String> parts = in.name().parts();
        Cursor.require(parts.size() > 1);
        int last = parts.size() - 1;
        yield new Thing(kind, Name.of(parts.get(last)), new Name(parts.subList(0, last)), -1);
      }
      case CAST -> new Thing(kind, Name.of(in.parentheses().text()));
      case LARGE_OBJECT -> new Thing(kind, Name.of(in.token().text()));
      case OPERATOR -> {
        Name name = operator(in);
        in.parentheses();
        yield new Thing(kind, name);
      }
      case OPERATOR_CLASS, OPERATOR_FAMILY -> {
        Name name = in.name();
        if (in.take("using")) {
          in.identifier();
        }
        yield new Thing(kind, name);
      }
      case TRANSFORM, USER_MAPPING -> {
        in.expect("for");
        in.until("language", "server");
        in.token();
        yield new Thing(kind, in.name());
      }
      default -> {
        Name name = in.name();
        yield new Thing(
            kind,
            name,
            null,
            kind.isRoutine() && in.sees("(") ? in.parentheses().split(",").size() : -1);
      }
    };
  }

  private static Name operator(Cursor in) {
    List<String> parts = new ArrayList<>();
    while (in.seesName()) {
      parts.add(in.identifier());
      in.expect(".");
    }
    parts.add(in.until("(").text());
    return new Name(parts);
  }
}
