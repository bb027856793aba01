package dev.lockstep.plan;

import dev.lockstep.schemas.Kind;
import dev.lockstep.schemas.Splice;
import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.Target;
import dev.lockstep.schemas.Treatment;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;

/**
 * Reads the statements that are staged or retired. One that does not have the expected shape stays
 * ordinary, and PostgreSQL then reports its syntax error.
 */
final class Targets {
  /** Stands for the statement's own position in its plan, until that is known. */
  static final int SELF = -2;

  private static final int DELETE = -1;

  /** Reads the statements that begin with some words. */
  @SuppressWarnings("ArrayRecordComponent") // It is never compared.
  private record Recogniser(Function<Sql, Optional<Statement>> reader, String... head) {}

  private static final List<Recogniser> RECOGNISERS =
      List.of(
          new Recogniser(sql -> createIndex(sql, 3), "create", "index", "concurrently"),
          new Recogniser(sql -> createIndex(sql, 4), "create", "unique", "index", "concurrently"),
          new Recogniser(Targets::createDatabase, "create", "database"),
          new Recogniser(Targets::createTablespace, "create", "tablespace"),
          new Recogniser(Targets::dropIndex, "drop", "index", "concurrently"),
          new Recogniser(sql -> drop(sql, Kind.DROP_DATABASE), "drop", "database"),
          new Recogniser(sql -> drop(sql, Kind.DROP_TABLESPACE), "drop", "tablespace"));

  private Targets() {}

  static Optional<Statement> read(Sql sql) {
    for (Recogniser recogniser : RECOGNISERS) {
      if (sql.is(0, recogniser.head())) {
        return recogniser.reader().apply(sql);
      }
    }
    return Optional.empty();
  }

  static Target named(String name) {
    return new Target(name, false, false, "", new ArrayList<>(), new ArrayList<>(), -1);
  }

  private static Optional<Statement> createIndex(Sql sql, int afterHead) {
    boolean conditional = sql.is(afterHead, "if", "not", "exists");
    int name = afterHead + (conditional ? 3 : 0);
    boolean unnamed = !conditional && sql.is(name, "on");
    int on = unnamed ? name : name + 1;
    int table = on + (sql.is(on + 1, "only") ? 2 : 1);
    int afterTable = sql.afterQualifiedName(table);
    if ((!unnamed && !isSimpleName(sql, name)) || !sql.is(on, "on") || afterTable < 0) {
      return Optional.empty();
    }
    Target target = named(unnamed ? "" : sql.value(name));
    target.setConditional(conditional);
    target.setTable(sql.spelledName(table));
    int endOfHead = sql.tokens().get(afterHead - 1).end() - sql.start();
    target
        .getSplices()
        .add(unnamed ? new Splice(endOfHead, endOfHead, SELF) : sql.splice(afterHead, on, SELF));
    Statement statement = sql.planned(Treatment.STAGED, Kind.CREATE_INDEX, target);
    statement.setAlteration(Alterations.read(sql).orElse(null));
    return Optional.of(statement);
  }

  private static Optional<Statement> dropIndex(Sql sql) {
    boolean conditional = sql.is(3, "if", "exists");
    int name = conditional ? 5 : 3;
    int end = sql.afterQualifiedName(name);
    if (sql.is(end, ",")) {
      throw sql.refused(
          "DROP INDEX CONCURRENTLY does not support dropping multiple objects; write one statement for each");
    }
    if (sql.is(end, "cascade")) {
      throw sql.refused("DROP INDEX CONCURRENTLY does not support CASCADE");
    }
    if (end + (sql.is(end, "restrict") ? 1 : 0) != sql.size()) {
      return Optional.empty();
    }
    Target target = named(sql.spelledName(name));
    target.setConditional(conditional);
    return Optional.of(sql.planned(Treatment.RETIRED, Kind.DROP_INDEX, target));
  }

  /**
   * The owner may be a role of the same script, and IS_TEMPLATE, ALLOW_CONNECTIONS and CONNECTION
   * LIMIT would keep staging out.
   */
  private static Optional<Statement> createDatabase(Sql sql) {
    if (!isSimpleName(sql, 2)) {
      return Optional.empty();
    }
    Target target = named(sql.value(2));
    target.getSplices().add(sql.splice(2, 3, SELF));
    String owner = null;
    int option = sql.is(3, "with") ? 4 : 3;
    while (option < sql.size()) {
      int afterName = option + (sql.is(option, "connection", "limit") ? 2 : 1);
      int value = afterName + (sql.is(afterName, "=") ? 1 : 0);
      int end = value + (sql.isAny(value, "-", "+") ? 2 : 1);
      if (end > sql.size()) {
        return Optional.empty();
      }
      if (sql.isAny(option, "owner", "is_template", "allow_connections", "connection")
          && !sql.is(value, "default")) {
        target.getSplices().add(sql.splice(option, end, DELETE));
        if (sql.is(option, "owner")) {
          owner = sql.isName(value) ? sql.text(value, end) : quoted(sql.value(value));
        } else {
          target.getDeferred().add(sql.text(option, end));
        }
      }
      option = end;
    }
    // Last, because a role that gives a database away may no longer alter it.
    if (owner != null) {
      target.getDeferred().add("OWNER TO " + owner);
    }
    return Optional.of(sql.planned(Treatment.STAGED, Kind.CREATE_DATABASE, target));
  }

  private static Optional<Statement> createTablespace(Sql sql) {
    if (!isSimpleName(sql, 2)) {
      return Optional.empty();
    }
    Target target = named(sql.value(2));
    target.getSplices().add(sql.splice(2, 3, SELF));
    if (sql.is(3, "owner") && isSimpleName(sql, 4)) {
      target.getSplices().add(sql.splice(3, 5, DELETE));
      target.getDeferred().add("OWNER TO " + sql.text(4, 5));
    }
    return Optional.of(sql.planned(Treatment.STAGED, Kind.CREATE_TABLESPACE, target));
  }

  private static Optional<Statement> drop(Sql sql, Kind kind) {
    boolean conditional = sql.is(2, "if", "exists");
    int name = conditional ? 4 : 2;
    int options = name + (sql.is(name + 1, "with") ? 2 : 1);
    boolean force = kind == Kind.DROP_DATABASE && sql.is(options, "(", "force", ")");
    if (!isSimpleName(sql, name) || sql.size() != (force ? options + 3 : name + 1)) {
      return Optional.empty();
    }
    Target target = named(sql.value(name));
    target.setConditional(conditional);
    target.setForce(force);
    return Optional.of(sql.planned(Treatment.RETIRED, kind, target));
  }

  private static boolean isSimpleName(Sql sql, int position) {
    if (sql.is(position, "u", "&")) {
      throw sql.refused("write this name in plain double quotes, without U& escapes");
    }
    return sql.isName(position);
  }

  /**
   * A REINDEX or CLUSTER of one relation, which PostgreSQL runs in a transaction unless it is
   * partitioned.
   */
  static Optional<Statement> rebuild(Sql sql) {
    int afterOptions = sql.is(1, "(") ? sql.findOutside(")") + 1 : 1;
    int name = sql.is(0, "reindex") ? afterOptions + 1 : sql.past(afterOptions, "verbose");
    return sql.isAny(0, "reindex", "cluster") && sql.isName(name)
        ? Optional.of(sql.planned(Treatment.ORDINARY, Kind.REBUILD, named(sql.spelledName(name))))
        : Optional.empty();
  }

  private static String quoted(String name) {
    return '"' + name.replace("\"", "\"\"") + '"';
  }
}
