package dev.lockstep.capture;

import dev.lockstep.framework.Observed;
import dev.lockstep.input.Texts;
import dev.lockstep.sql.Builtins;
import dev.lockstep.sql.ClientSql;
import dev.lockstep.sql.Command;
import dev.lockstep.sql.Definition;
import dev.lockstep.sql.Name;
import dev.lockstep.sql.ObjectKind;
import dev.lockstep.sql.Query;
import dev.lockstep.sql.RowCommand;
import dev.lockstep.sql.SessionCommand;
import dev.lockstep.sql.Sql;
import dev.lockstep.wire.Sent;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Judges a run's statements in their order. What a statement has told the command may have steered
 * it, so an answer is harmless only if it is known to be the same on every target.
 */
final class StatementJudge {
  private static final Judgement PLAIN = new Judgement.Keep(false, false);
  private static final String FOREIGN_KEY_VIOLATION = "23503";
  private static final Set<String> CONFLICTS = Set.of("23505", "23P01");

  private final KnownNames names;
  private final CaptureRequest request;

  /** The tables that this migration has made, and filled with nothing from elsewhere. */
  private final Set<String> fresh = new HashSet<>();

  /** The tables that this migration has inserted into. */
  private final Set<String> filled = new HashSet<>();

  /** The tables of which this migration has asserted a read. */
  private final Set<String> asserted = new HashSet<>();

  /** The cursors and prepared statements whose queries have been judged, by session and name. */
  private final Set<String> judged = new HashSet<>();

  StatementJudge(KnownNames names, CaptureRequest request) {
    this.names = names;
    this.request = request;
  }

  void beginMigration() {
    fresh.clear();
    filled.clear();
    asserted.clear();
  }

  Judgement of(Observed statement) {
    Judgement judgement = judge(statement);
    if (judgement instanceof Judgement.Keep && statement.isCommitted()) {
      noteFresh(statement);
      statement
          .sql()
          .writes()
          .filter(write -> !write.changesRows())
          .forEach(write -> filled.add(write.table().name().last()));
    } else if (judgement instanceof Judgement.Assert read) {
      read.tables().forEach(table -> asserted.add(table.last()));
    }
    return judgement;
  }

  private Judgement judge(Observed statement) {
    Sql sql = statement.sql();
    Command command = sql.command();
    if (statement.sent().fate() == Sent.Fate.FAILED) {
      return failure(statement);
    } else if (command instanceof SessionCommand session) {
      return ofSession(session, sql);
    } else if (command instanceof RowCommand.Indirect && judged.contains(handle(statement))) {
      return Judgement.LEAVE_OUT;
    } else if (command instanceof RowCommand.Copy copy && !copy.inward() && copy.client()) {
      return new Judgement.Refuse(
          "it copies rows out of the database, where the scratch one has none");
    } else if (command instanceof Query query && statement.isQuery()) {
      return read(statement, query);
    }
    return change(statement);
  }

  /** An error is an answer too. */
  private Judgement failure(Observed statement) {
    String sqlstate = statement.sent().sqlstate();
    boolean aboutRows =
        sqlstate.equals(FOREIGN_KEY_VIOLATION)
            || (CONFLICTS.contains(sqlstate)
                && !unknownTables(statement.writes()).stream()
                    .map(Name::last)
                    .allMatch(filled::contains))
            || (sqlstate.matches("(2[123]|P0).*") && !unknownTables(statement.reads()).isEmpty());
    return aboutRows
        ? new Judgement.Refuse(
            "it goes on after an error that depends on the application's rows, which the scratch database lacks")
        : Judgement.LEAVE_OUT;
  }

  private static Judgement ofSession(SessionCommand command, Sql sql) {
    if (command instanceof SessionCommand.TwoPhase) {
      return new Judgement.Refuse("it prepares a transaction of its own");
    }
    return command instanceof SessionCommand.SetConstraints
            || Set.of("notify", "load").contains(ClientSql.verb(sql))
        ? PLAIN
        : Judgement.LEAVE_OUT;
  }

  private Judgement read(Observed statement, Query query) {
    Sql sql = statement.sql();
    List<Name> opaque = names.opaqueCalls(sql);
    if (!opaque.isEmpty()) {
      boolean tellsNothing = statement.sent().onlyVoid() || ClientSql.selectsOnly(sql, "setval");
      return tellsNothing && query.verb() == Query.Verb.SELECT
          ? PLAIN
          : new Judgement.Refuse(
              "it gets a value from "
                  + opaque.get(0)
                  + "(), which may differ on a target; if the value is not needed, call the function with PERFORM in a DO block");
    }
    if (query.verb() == Query.Verb.QUOTED) {
      judged.add(handle(statement));
    }
    List<Name> tables = ownTables(statement.reads());
    List<Name> unknown =
        statement.part() == Observed.Part.PREMISE ? List.of() : unknownTables(tables);
    if (!unknown.isEmpty()) {
      return readsRows(unknown);
    }
    Optional<String> varying =
        sql.calls().stream()
            .filter(Builtins::varies)
            .map(Name::last)
            .findFirst()
            .or(() -> tables.isEmpty() ? KnownNames.aboutRows(sql) : Optional.empty());
    if (varying.isPresent()) {
      return new Judgement.Refuse(
          "it asks PostgreSQL for " + varying.get() + ", which differs on each target");
    } else if (tables.isEmpty()) {
      return Judgement.LEAVE_OUT;
    }
    return Set.of("prepare", "explain").contains(ClientSql.verb(sql))
        ? readsRows(tables)
        : new Judgement.Assert(ClientSql.query(sql), tables);
  }

  private Judgement change(Observed statement) {
    Sql sql = statement.sql();
    List<Query.Write> writes = sql.command() instanceof Query query ? query.writes() : List.of();
    boolean onlyInserts = !writes.isEmpty() && writes.stream().noneMatch(Query.Write::changesRows);
    boolean conflicts = sql.command() instanceof Query query && query.usesIndexes();
    List<Name> sources = ownTables(statement.reads());
    List<Name> reached =
        Stream.concat(
                sources.stream(),
                onlyInserts && !conflicts ? Stream.empty() : statement.writes().stream())
            .toList();
    boolean answers =
        statement.sent().rows() > 0 || (!writes.isEmpty() && sql.names().contains("returning"));
    boolean callsCode =
        names.opaqueCalls(sql).stream().anyMatch(call -> !call.last().equals("nextval"));
    if (answers && (writes.isEmpty() || callsCode)) {
      return new Judgement.Refuse(
          "it gets rows from a statement whose result Lockstep cannot foresee on a target");
    }
    // An insert that conflicts returns nothing, or else the row that it has met. Of that row, only
    // an id is tried otherwise.
    boolean mayReturnNothing = conflicts && sql.names().contains("nothing");
    boolean meetsRow =
        conflicts
            && !mayReturnNothing
            && statement.sent().values().size() > statement.sent().rows();
    List<String> returned =
        (onlyInserts && !meetsRow ? sources : reached).stream().map(Name::last).distinct().toList();
    if (answers && !fresh.containsAll(returned)) {
      return new Judgement.Refuse("it has a write return rows of " + Texts.names(returned));
    }
    boolean isKnown =
        reached.stream()
            .map(Name::last)
            .allMatch(table -> fresh.contains(table) || asserted.contains(table));
    return new Judgement.Keep(
        answers, statement.sent().count() >= 0 && !isKnown && (!answers || mayReturnNothing));
  }

  private static Judgement readsRows(List<Name> tables) {
    List<Name> each = tables.stream().distinct().toList();
    return new Judgement.Refuse(
        "it reads the rows of " + Texts.names(each.stream().map(Name::toString).toList()), each);
  }

  /** Without the catalogs, and without those whose reads the user has called harmless. */
  private List<Name> ownTables(List<Name> tables) {
    return tables.stream()
        .filter(table -> !names.isCatalog(table) && !request.ignoreReads().contains(table.last()))
        .toList();
  }

  private List<Name> unknownTables(List<Name> tables) {
    return ownTables(tables).stream()
        .filter(
            table -> !fresh.contains(table.last()) && !request.withRows().contains(table.last()))
        .toList();
  }

  private void noteFresh(Observed statement) {
    Sql sql = statement.sql();
    if (sql.command() instanceof Definition.CreateTable create) {
      if (!create.ifNotExists() && create.table().kind() == ObjectKind.TABLE) {
        fresh.add(create.table().name().last());
      }
    } else if (sql.effects().unknown()
        || sql.command() instanceof RowCommand.Block
        || sql.command() instanceof Definition.Rename
        || sql.clauses().anyMatch(clause -> clause.relative().isPresent())
        || (sql.command() instanceof Query && !names.opaqueCalls(sql).isEmpty())) {
      fresh.clear();
    } else if (!fresh.containsAll(ownTables(statement.reads()).stream().map(Name::last).toList())) {
      statement.writes().forEach(table -> fresh.remove(table.last()));
    }
  }

  private static String handle(Observed statement) {
    return statement.sent().session.number() + " " + ClientSql.handle(statement.sql());
  }
}
