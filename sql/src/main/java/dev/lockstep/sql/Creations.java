package dev.lockstep.sql;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/** Reads what follows {@code CREATE}. */
final class Creations {
  private final Sql sql;
  private final Cursor in;
  private final boolean orReplace;
  private final boolean unique;
  private Definition.Lifetime lifetime = Definition.Lifetime.LASTING;
  private boolean ifNotExists;

  private Creations(Sql sql, Cursor in) {
    this.sql = sql;
    this.in = in;
    orReplace = in.take("or", "replace");
    unique = in.take("unique");
    in.takeAny("global", "local");
    if (in.takeAny("temp", "temporary")) {
      lifetime = Definition.Lifetime.TEMPORARY;
    }
    in.take("unlogged");
    in.takeAny("recursive", "constraint", "trusted", "default");
  }

  static Command read(Sql sql, Cursor in) {
    return new Creations(sql, in).read();
  }

  private Command read() {
    ObjectKind kind = ObjectKind.read(in);
    if (kind == ObjectKind.INDEX) {
      return index();
    }
    ifNotExists = in.take("if", "not", "exists");
    return switch (kind) {
      case TABLE, FOREIGN_TABLE, MATERIALIZED_VIEW -> table(new Thing(kind, relationName()));
      case VIEW -> new Definition.CreateView(relationName(), lifetime, orReplace);
      case FUNCTION, PROCEDURE -> routine(kind);
      case DOMAIN ->
          new Definition.CreateDomain(
              in.name(), in.ahead().says("check") || in.ahead().says("not", "null"));
      case DATABASE, TABLESPACE -> storage(kind);
      case TRIGGER, POLICY, RULE -> {
        Name name = Name.of(in.identifier());
        in.until(kind == ObjectKind.RULE ? "to" : "on");
        in.token();
        yield other(new Thing(kind, name, in.name(), -1), false);
      }
      case SCHEMA -> {
        in.take("authorization");
        yield other(
            new Thing(kind, in.name()), in.ahead().says("create") || in.ahead().says("grant"));
      }
      case STATISTICS -> {
        Name name = in.seesAny("on", "(") ? Name.of("") : in.name();
        in.until("from");
        in.expect("from");
        yield other(new Thing(kind, name, in.name(), -1), false);
      }
      case SUBSCRIPTION -> {
        Thing subscription = Thing.read(kind, in);
        in.until("with");
        in.take("with");
        yield in.end(new InstanceCommand.Subscribe(subscription, true, false, in.options()));
      }
      default -> other(Thing.read(kind, in), kind == ObjectKind.EXTENSION);
    };
  }

  private Command other(Thing thing, boolean more) {
    return new Definition.Create(thing, lifetime, orReplace, ifNotExists, more);
  }

  private Name relationName() {
    Name name = in.name();
    if (name.schema().orElse("").equals("pg_temp")) {
      lifetime = Definition.Lifetime.TEMPORARY;
    }
    return name;
  }

  private Command index() {
    boolean concurrently = in.take("concurrently");
    int endOfHead = in.since(0).end();
    int mark = in.mark();
    ifNotExists = in.take("if", "not", "exists");
    String name = !ifNotExists && in.sees("on") ? "" : in.identifier();
    Span naming = name.isEmpty() ? new Span(endOfHead, endOfHead) : in.since(mark).span();
    in.expect("on");
    Relation table = in.relation();
    Expression definition = new Expression(in.ahead());
    if (in.take("using")) {
      in.identifier();
    }
    Phrase keys = in.parentheses();
    in.until("where");
    boolean partial = in.take("where");
    return new Definition.CreateIndex(
        name,
        naming,
        unique,
        concurrently,
        ifNotExists,
        table,
        definition,
        keys.split(",").stream()
            .map(key -> key.isName(0) && !key.isAny(1, "(", ".") ? key.value(0) : "")
            .toList(),
        partial,
        Stream.of(keys, in.rest()).flatMap(part -> new Expression(part).calls().stream()).toList());
  }

  private Command table(Thing table) {
    Phrase head = in.until("as");
    if (head.says("on", "commit", "delete")) {
      lifetime = Definition.Lifetime.EMPTIED_AT_COMMIT;
    }
    if (!in.take("as")) {
      return TableGrammar.create(table, lifetime, ifNotExists, new Cursor(head));
    }
    Phrase query = in.rest();
    return new Definition.CreateFromQuery(
        table,
        lifetime,
        ifNotExists,
        Queries.read(query),
        !query.is(query.size() - 3, "with", "no", "data"));
  }

  private Command routine(ObjectKind kind) {
    Name name = in.name();
    Phrase arguments = in.parentheses();
    Phrase options = in.until("begin", "return");
    Phrase standardBody = in.rest();
    return new Definition.CreateRoutine(
        new Thing(kind, name, null, arguments.split(",").size()),
        orReplace,
        arguments.says("default") || arguments.says("="),
        !options.says("stable") && !options.says("immutable"),
        () -> Blocks.ofRoutine(sql, options, standardBody));
  }

  private Command storage(ObjectKind kind) {
    int start = in.mark();
    Thing thing = new Thing(kind, Name.of(in.identifier()));
    Span naming = in.since(start).span();
    in.take("with");
    List<InstanceCommand.Option> options = new ArrayList<>();
    while (!in.isDone() && !(kind == ObjectKind.TABLESPACE && in.sees("location"))) {
      int mark = in.mark();
      String name = in.take("connection", "limit") ? "connection_limit" : in.identifier();
      in.take("=");
      in.takeAny("-", "+");
      Phrase value = in.token();
      options.add(
          new InstanceCommand.Option(
              name,
              value.is(0, "default") ? null : value.value(0),
              value.isName(0) ? value.text() : Name.quote(value.value(0)),
              in.since(mark).span(),
              value.span()));
    }
    return new InstanceCommand.CreateStorage(thing, naming, options);
  }
}
