package dev.lockstep.sql;

/** Reads what follows {@code ALTER}. */
final class Alterations {
  private Alterations() {}

  static Command read(Cursor in) {
    if (in.take("system")) {
      return new InstanceCommand.AlterSystem();
    }
    if (in.take("default", "privileges")) {
      return Privileges.readDefaults(in);
    }
    ObjectKind kind = ObjectKind.read(in);
    if (in.take("all", "in", "tablespace")) {
      return new Definition.MoveAll(in.identifier());
    }
    in.take("if", "exists");
    int mark = in.mark();
    Relation relation = kind.isRelation() || kind == ObjectKind.INDEX ? in.relation() : null;
    Thing thing = relation != null ? new Thing(kind, relation.name()) : Thing.read(kind, in);
    Span naming = in.since(mark).span();
    if (in.take("rename")) {
      return rename(thing, in);
    }
    if (!kind.isOfInstance() && in.sees("set", "schema") && in.ahead().isName(2)) {
      in.expect("set", "schema");
      return in.end(new Definition.SetSchema(thing, in.identifier()));
    }
    if (relation != null) {
      return TableGrammar.alter(kind, relation, in);
    }
    return switch (kind) {
      case TYPE -> type(thing, in);
      case DOMAIN ->
          in.seesAny("add", "validate") || in.sees("set", "not", "null")
              ? new Definition.ConstrainDomain(thing.name(), !in.ahead().says("not", "valid"))
              : new Definition.Alter(thing);
      case ROLE -> role(thing, naming, in);
      case DATABASE -> database(thing, naming, in);
      case PUBLICATION ->
          in.sees("set") && !in.sees("set", "(")
              ? new Definition.SetPublished(thing)
              : new Definition.Alter(thing);
      case SUBSCRIPTION -> subscription(thing, in);
      default -> new Definition.Alter(thing);
    };
  }

  private static Command rename(Thing thing, Cursor in) {
    if (in.take("to")) {
      return in.end(new Definition.Rename(thing, in.identifier()));
    }
    boolean isConstraint = in.take("constraint");
    if (!in.ahead().is(1, "to")) {
      Cursor.require(in.takeAny("column", "attribute", "value"));
    }
    String part = in.token().value(0);
    in.expect("to");
    return new Definition.RenamePart(thing, isConstraint, part, in.token().value(0));
  }

  private static Command type(Thing type, Cursor in) {
    if (in.take("add", "value")) {
      in.take("if", "not", "exists");
      return new Definition.AddEnumValue(type.name(), in.string());
    }
    return in.ahead().is(1, "attribute")
        ? TableGrammar.alter(ObjectKind.TYPE, new Relation(type.name(), false), in)
        : new Definition.Alter(type);
  }

  private static Command role(Thing role, Span naming, Cursor in) {
    if (in.take("in", "database")) {
      Phrase database = in.token();
      return new InstanceCommand.SetDefault(role.name().last(), database.value(0), database.span());
    }
    return in.seesAny("set", "reset")
        ? new InstanceCommand.SetDefault(role.name().last(), null, naming)
        : new Definition.Alter(role);
  }

  private static Command database(Thing database, Span naming, Cursor in) {
    if (in.sees("set", "tablespace")
        || (!in.seesAny("set", "reset", "owner") && in.ahead().says("tablespace"))) {
      return new InstanceCommand.MoveDatabase(database);
    }
    return in.seesAny("set", "reset")
        ? new InstanceCommand.SetDefault(null, database.name().last(), naming)
        : new Definition.Alter(database);
  }

  private static Command subscription(Thing subscription, Cursor in) {
    boolean refreshes = in.sees("refresh") || in.ahead().is(1, "publication");
    in.until("(");
    return new InstanceCommand.Subscribe(subscription, false, refreshes, in.options());
  }
}
