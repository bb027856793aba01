package dev.lockstep.scripts;

import dev.lockstep.harness.Unchecked;
import dev.lockstep.sql.Clause;
import dev.lockstep.sql.Column;
import dev.lockstep.sql.Command;
import dev.lockstep.sql.Constraint;
import dev.lockstep.sql.Definition;
import dev.lockstep.sql.Effects;
import dev.lockstep.sql.Maintenance;
import dev.lockstep.sql.Name;
import dev.lockstep.sql.ObjectKind;
import dev.lockstep.sql.Query;
import dev.lockstep.sql.RowCommand;
import dev.lockstep.sql.SessionCommand;
import dev.lockstep.sql.Thing;
import java.util.Locale;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** What Lockstep has read of a statement, in the words that facts.js uses for PostgreSQL's tree. */
final class StatementFacts {
  private static final Set<ObjectKind> BY_KIND_ALONE =
      Set.of(
          ObjectKind.CAST,
          ObjectKind.OPERATOR,
          ObjectKind.TRANSFORM,
          ObjectKind.LARGE_OBJECT,
          ObjectKind.USER_MAPPING,
          ObjectKind.PARAMETER);

  private final Set<String> facts = new TreeSet<>();

  static Set<String> of(Command command) {
    StatementFacts read = new StatementFacts();
    read.take(command);
    return read.facts;
  }

  private void take(Command command) {
    if (command instanceof Definition.Rename rename) {
      add("changes", thing(rename.thing()));
      add("renames", rename.renamed());
    } else if (command instanceof Definition.SetSchema move) {
      add("changes", thing(move.thing()));
      add("moves to", move.schema());
    } else if (command instanceof Definition.CreateIndex index) {
      facts.add(
          "index "
              + index.name()
              + " on "
              + whole(index.table().name())
              + " ("
              + String.join(",", index.columns())
              + ")");
      flag("unique", index.unique());
      flag("concurrently", index.concurrently());
      flag("ifNotExists", index.ifNotExists());
      flag("partial", index.partial());
      flag("only", index.table().only());
    } else {
      Effects effects = command.effects();
      effects.creates().forEach(thing -> add("creates", thing(thing)));
      effects.changes().forEach(thing -> add("changes", thing(thing)));
      effects.drops().forEach(thing -> add("drops", thing(thing)));
      effects.writes().forEach(table -> add("writes", whole(table)));
      takeDefinition(command);
      takeOther(command);
    }
  }

  private void takeDefinition(Command command) {
    flag(
        "temporary",
        command instanceof Definition.Creation creation
            && !(command instanceof Definition.Create)
            && creation.lifetime() != Definition.Lifetime.LASTING);
    if (command instanceof Definition.CreateTable table) {
      flag("ifNotExists", table.ifNotExists());
      flag("partitioned", table.partitioned());
      flag("partition", table.bounds() != null);
      table.models().forEach(model -> add("like", whole(model)));
      table.columns().forEach(this::takeColumn);
      table.constraints().forEach(this::takeConstraint);
    } else if (command instanceof Definition.CreateFromQuery table) {
      flag("ifNotExists", table.ifNotExists());
      takeOther(table.query());
    } else if (command instanceof Definition.AlterTable alter) {
      alter.clauses().forEach(this::takeClause);
    } else if (command instanceof Definition.Drop drop) {
      flag("cascade", drop.cascade());
      flag("concurrently", drop.concurrently());
      flag("ifExists", drop.ifExists());
    } else if (command instanceof Definition.RenamePart rename) {
      facts.add("renames " + rename.part() + " " + rename.renamed());
    } else if (command instanceof Definition.AddEnumValue value) {
      facts.add("adds value " + value.label());
    } else if (command instanceof Definition.CreateRoutine routine) {
      add("arguments", "" + routine.routine().arguments());
      flag("volatile", routine.isVolatile());
    }
  }

  @SuppressWarnings("EnumOrdinal")
  private void takeOther(Command command) {
    if (command instanceof Query query) {
      query
          .writes()
          .forEach(
              write ->
                  add(
                      words(write.verb()),
                      whole(write.table().name()),
                      write.condition() == null || write.verb() == Query.Verb.MERGE
                          ? ""
                          : "where"));
      query.sources().forEach(source -> add("reads", whole(source.table())));
      query.calls().forEach(call -> add("+calls", whole(call)));
    } else if (command instanceof RowCommand.Copy copy && copy.query() != null) {
      takeOther(copy.query());
    } else if (command instanceof RowCommand.Truncate truncate) {
      flag("cascade", truncate.cascade());
    } else if (command instanceof RowCommand.Refresh refresh) {
      flag("concurrently", refresh.concurrently());
    } else if (command instanceof RowCommand.LockTables locking) {
      locking
          .tables()
          .forEach(
              table ->
                  add(
                      "locks",
                      whole(table),
                      "" + (locking.lock() == null ? 2 : locking.lock().ordinal() + 3)));
    } else if (command instanceof Maintenance upkeep) {
      upkeep.names().forEach(name -> add("maintains", whole(name)));
      flag("rewrites", upkeep.rewrites());
      flag("concurrently", upkeep.concurrently());
    } else if (command instanceof SessionCommand.Setting setting) {
      add("sets", setting.name());
      flag("local", setting.local());
    } else if (command instanceof SessionCommand || command instanceof Command.Unknown) {
      add(command.getClass().getSimpleName());
    }
  }

  private void takeClause(Clause clause) {
    String kind = clause.getClass().getSimpleName();
    if (clause instanceof Clause.AddColumn add) {
      takeColumn(add.column());
    } else if (clause instanceof Clause.AddConstraint add) {
      takeConstraint(add.constraint());
    } else {
      // The first field of the others is the name of their column or constraint, if they have one.
      Object first =
          Stream.of(clause.getClass().getRecordComponents())
              .findFirst()
              .map(field -> Unchecked.get(() -> field.getAccessor().invoke(clause)))
              .orElse(null);
      add(
          kind,
          first instanceof String name ? name : "",
          clause instanceof Clause.ChangeType change && change.using() != null ? "using" : "");
    }
  }

  private void takeColumn(Column column) {
    add("column", column.name(), words(column.source()));
    column.constraints().forEach(this::takeConstraint);
  }

  private void takeConstraint(Constraint constraint) {
    Constraint.Reference reference = constraint.reference();
    add(
        words(constraint.type()),
        constraint.name(),
        String.join(".", constraint.columns()),
        reference == null ? "" : whole(reference.table()),
        reference == null ? "" : String.join(".", reference.columns()),
        constraint.index(),
        switch (constraint.timing()) {
          case NOT_DEFERRABLE -> "";
          case INITIALLY_IMMEDIATE -> "deferrable";
          case INITIALLY_DEFERRED -> "deferred";
        },
        constraint.valid() ? "" : "not valid");
  }

  private static String thing(Thing thing) {
    return thing.kind().words()
        + (BY_KIND_ALONE.contains(thing.kind())
            ? ""
            : " "
                + (thing.table() == null ? "" : whole(thing.table()) + ".")
                + whole(thing.name()));
  }

  private static String whole(Name name) {
    return String.join(".", name.parts());
  }

  private static String words(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT).replace('_', ' ');
  }

  private void flag(String flag, boolean set) {
    if (set) {
      facts.add(flag);
    }
  }

  private void add(String... words) {
    facts.add(Stream.of(words).filter(word -> !word.isEmpty()).collect(Collectors.joining(" ")));
  }
}
