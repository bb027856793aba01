package dev.lockstep.sql;

import java.util.List;

/** Reads what a grant, a revoke or a change of default privileges is about. */
final class Privileges {
  private Privileges() {}

  static Command read(Cursor in) {
    Phrase granted = in.until("on", "to", "from");
    if (!in.take("on")) {
      Cursor.require(!in.isDone());
      return grant(
          ObjectKind.ROLE,
          granted.split(",").stream().map(role -> Name.of(role.value(role.size() - 1))).toList());
    }
    if (in.take("all")) {
      in.keyword();
      in.expect("in", "schema");
      return grant(ObjectKind.SCHEMA, in.list(Cursor::name));
    }
    // A table may be called "database": then no name stands between it and TO or FROM.
    Phrase ahead = in.ahead();
    ObjectKind kind =
        ahead.isName(1) && !ahead.isAny(1, "to", "from") ? ObjectKind.read(in) : ObjectKind.TABLE;
    List<Thing> things = in.list(next -> Thing.read(kind, next));
    Cursor.require(in.takeAny("to", "from"));
    return new Definition.Grant(things);
  }

  static Command readDefaults(Cursor in) {
    Cursor scope = new Cursor(in.until("grant", "revoke"));
    scope.until("in");
    return grant(
        ObjectKind.SCHEMA, scope.take("in", "schema") ? scope.list(Cursor::name) : List.of());
  }

  private static Command grant(ObjectKind kind, List<Name> names) {
    return new Definition.Grant(names.stream().map(name -> new Thing(kind, name)).toList());
  }
}
