package dev.lockstep.sql;

import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * A statement that rebuilds or examines relations, and changes neither their definitions nor their
 * rows.
 *
 * @param scope a table or an index, a schema, or else the whole database
 * @param index the one to order by, or empty
 * @param rewrites whether it copies its tables
 * @param analyzes whether a {@code REPACK} also analyses
 */
public record Maintenance(
    Verb verb,
    ObjectKind scope,
    List<Name> names,
    String index,
    boolean concurrently,
    boolean rewrites,
    boolean analyzes,
    boolean system)
    implements Command {
  public enum Verb {
    VACUUM,
    ANALYZE,
    REINDEX,
    CLUSTER,
    REPACK
  }

  /** It evaluates the expressions of indexes. */
  @Override
  public Effects effects() {
    return Effects.NONE.runningCode(true);
  }

  /** On a partitioned table, the others that rebuild do too. */
  public boolean refusesTransaction() {
    return switch (verb) {
      case VACUUM -> true;
      case ANALYZE -> false;
      case REINDEX, CLUSTER, REPACK ->
          concurrently || analyzes || scope == ObjectKind.SCHEMA || scope == ObjectKind.DATABASE;
    };
  }

  static Maintenance read(Verb verb, Cursor in) {
    Map<String, String> given = new HashMap<>(in.options().values());
    if (verb == Verb.REINDEX) {
      boolean system = in.take("system");
      ObjectKind scope = system ? ObjectKind.DATABASE : ObjectKind.read(in);
      boolean concurrently = in.take("concurrently") || new Options(given).isOn("concurrently");
      Cursor.require(scope == ObjectKind.DATABASE || !in.isDone());
      List<Name> names = in.isDone() ? List.of() : List.of(in.name());
      return in.end(new Maintenance(verb, scope, names, "", concurrently, false, false, system));
    }
    while (verb != Verb.REPACK && in.seesAny("full", "freeze", "verbose", "analyze", "analyse")) {
      given.put(in.keyword(), "true");
    }
    List<Name> tables = in.isDone() || in.sees("using") ? List.of() : in.list(Maintenance::table);
    String index = "";
    if (verb == Verb.CLUSTER && !tables.isEmpty() && in.take("on")) {
      index = tables.get(0).last();
      tables = List.of(in.name());
    } else if (in.take("using")) {
      Cursor.require(verb == Verb.CLUSTER || (verb == Verb.REPACK && in.take("index")));
      if (!in.isDone()) {
        index = in.identifier();
      }
    }
    Options options = new Options(given);
    return in.end(
        new Maintenance(
            verb,
            tables.isEmpty() ? ObjectKind.DATABASE : ObjectKind.TABLE,
            tables,
            index,
            options.isOn("concurrently"),
            verb == Verb.CLUSTER || verb == Verb.REPACK || options.isOn("full"),
            verb == Verb.REPACK && (options.isOn("analyze") || options.isOn("analyse")),
            false));
  }

  private static Name table(Cursor in) {
    Name name = in.relation().name();
    in.anyParentheses();
    return name;
  }
}
