package dev.lockstep.sql;

import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** Reads a statement by its first word. One that is not as expected in any way is unknown. */
final class Grammar {
  private Grammar() {}

  static Command read(Sql sql) {
    try {
      return read(sql, new Cursor(sql.phrase()));
    } catch (Cursor.Unreadable e) {
      return new Command.Unknown();
    }
  }

  private static Command read(Sql sql, Cursor in) {
    if (in.seesAny(
            "select", "insert", "update", "delete", "merge", "with", "values", "table", "call", "(")
        || (sql.nesting() > 0 && in.sees("perform"))) {
      return Settings.readCall(in.ahead())
          .orElseGet(() -> Queries.statement(in.rest(), sql.nesting() > 0));
    }
    String verb = in.keyword();
    return switch (verb) {
      case "create" -> Creations.read(sql, in);
      case "alter" -> Alterations.read(in);
      case "drop" -> drop(in);
      case "grant", "revoke" -> Privileges.read(in);
      case "comment", "security" -> annotation(in);
      case "reassign" ->
          in.take("owned", "by") ? new Definition.Owned(false) : new Command.Unknown();
      case "import" -> importForeignSchema(in);
      case "do" -> Blocks.read(sql, in);
      case "copy" -> copy(in);
      case "truncate" -> truncate(in);
      case "lock" -> lock(in);
      case "refresh" -> refresh(in);
      case "execute", "fetch", "move" -> new RowCommand.Indirect();
      case "explain", "declare", "prepare" -> quoted(verb, in);
      case "vacuum", "reindex", "cluster", "repack" ->
          Maintenance.read(Maintenance.Verb.valueOf(verb.toUpperCase(Locale.ROOT)), in);
      case "analyze", "analyse" -> Maintenance.read(Maintenance.Verb.ANALYZE, in);
      case "set" -> Settings.readSet(in);
      case "reset" -> Settings.readReset(in);
      case "begin", "start" -> new SessionCommand.Begin(Settings.isUnusualMode(in.rest()));
      case "commit", "end", "rollback", "abort" ->
          ending(in, verb.equals("commit") || verb.equals("end"));
      case "savepoint" -> in.end(new SessionCommand.Savepoint(in.identifier()));
      case "release" -> new SessionCommand.Release(savepoint(in));
      case "listen", "unlisten", "notify" -> new SessionCommand.Signal();
      case "discard" ->
          in.take("all") ? new SessionCommand.DiscardAll() : new SessionCommand.Other();
      case "wait" -> new SessionCommand.Wait();
      case "show", "close", "deallocate", "checkpoint", "load" -> new SessionCommand.Other();
      default -> new Command.Unknown();
    };
  }

  private static Command drop(Cursor in) {
    if (in.take("owned", "by")) {
      return new Definition.Owned(true);
    }
    ObjectKind kind = ObjectKind.read(in);
    boolean concurrently = kind == ObjectKind.INDEX && in.take("concurrently");
    boolean ifExists = in.take("if", "exists");
    List<Thing> things = in.list(next -> Thing.read(kind, next));
    boolean force =
        kind == ObjectKind.DATABASE
            && (in.take("(", "force", ")") || in.take("with", "(", "force", ")"));
    boolean cascade = in.sees("cascade");
    if (kind == ObjectKind.DATABASE || kind == ObjectKind.TABLESPACE) {
      Cursor.require(things.size() == 1 && things.get(0).name().schema().isEmpty());
    } else {
      in.takeAny("cascade", "restrict");
    }
    return in.end(new Definition.Drop(kind, things, ifExists, cascade, concurrently, force));
  }

  /** Only the other server knows the tables' names. */
  private static Command importForeignSchema(Cursor in) {
    in.expect("foreign", "schema");
    in.until("into");
    in.expect("into");
    Thing tables = new Thing(ObjectKind.FOREIGN_TABLE, Name.of(in.identifier(), Blocks.COMPUTED));
    return new Definition.Create(tables, Definition.Lifetime.LASTING, false, false, true);
  }

  private static Command annotation(Cursor in) {
    in.until("on");
    in.expect("on");
    Thing thing = Thing.read(ObjectKind.read(in), in);
    in.expect("is");
    return new Definition.Annotate(thing);
  }

  private static Command copy(Cursor in) {
    in.take("binary");
    Query query = in.sees("(") ? Queries.read(in.parentheses()) : null;
    Name table = query == null ? in.name() : null;
    in.anyParentheses();
    boolean inward = in.take("from");
    Cursor.require(inward || in.take("to"));
    return new RowCommand.Copy(table, query, inward, in.seesAny("stdin", "stdout"));
  }

  private static Command truncate(Cursor in) {
    in.take("table");
    List<Name> tables = in.list(next -> next.relation().name());
    if (in.takeAny("restart", "continue")) {
      in.expect("identity");
    }
    boolean cascade = in.sees("cascade");
    in.takeAny("cascade", "restrict");
    return in.end(new RowCommand.Truncate(tables, cascade));
  }

  private static Command lock(Cursor in) {
    in.take("table");
    List<Name> tables = in.list(next -> next.relation().name());
    Lock lock = Lock.ACCESS_EXCLUSIVE;
    if (in.take("in")) {
      Phrase words = in.until("mode");
      String mode = String.join(" ", words.names());
      lock =
          Stream.of(Lock.values())
              .filter(each -> each.words().equalsIgnoreCase(mode))
              .findFirst()
              .orElse(null);
      Cursor.require(lock != null || mode.equals("access share") || mode.equals("row share"));
      in.expect("mode");
    }
    in.take("nowait");
    return in.end(new RowCommand.LockTables(tables, lock));
  }

  private static Command refresh(Cursor in) {
    in.expect("materialized", "view");
    boolean concurrently = in.take("concurrently");
    return new RowCommand.Refresh(in.name(), concurrently);
  }

  /** What the query would write counts as written, since the script may run it. */
  private static Command quoted(String verb, Cursor in) {
    if (verb.equals("explain")) {
      in.options();
      in.takeAny("analyze", "analyse");
      in.take("verbose");
    } else if (verb.equals("prepare")
        && in.sees("transaction")
        && in.ahead().has(1, Token.Type.STRING)) {
      return new SessionCommand.TwoPhase(false);
    } else {
      in.until(verb.equals("prepare") ? "as" : "for");
      in.token();
    }
    Query query = Queries.read(in.rest());
    return new Query(
        Query.Verb.QUOTED,
        query.writes(),
        query.sources(),
        query.calls(),
        query.defines(),
        query.usesIndexes());
  }

  private static Command ending(Cursor in, boolean commits) {
    if (in.take("prepared")) {
      return new SessionCommand.TwoPhase(true);
    }
    in.takeAny("work", "transaction");
    if (!commits && in.take("to")) {
      return new SessionCommand.RollbackTo(savepoint(in));
    }
    boolean chain = in.take("and", "chain");
    in.take("and", "no", "chain");
    return in.end(commits ? new SessionCommand.Commit(chain) : new SessionCommand.Rollback());
  }

  private static String savepoint(Cursor in) {
    if (in.ahead().size() > 1) {
      in.expect("savepoint");
    }
    return in.end(in.identifier());
  }
}
