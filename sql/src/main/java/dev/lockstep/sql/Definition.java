package dev.lockstep.sql;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The statements that create, change or drop objects. */
public sealed interface Definition extends Command {
  /**
   * Also a foreign table.
   *
   * @param models the tables that it is {@code LIKE}, and the type that it is {@code OF}
   * @param parents those that it inherits from, or is a partition of
   * @param bounds null unless it is a partition
   */
  record CreateTable(
      Thing table,
      Lifetime lifetime,
      boolean ifNotExists,
      List<Column> columns,
      List<Constraint> constraints,
      List<Name> models,
      boolean copiesIndexes,
      List<Name> parents,
      @Nullable Bounds bounds,
      boolean partitioned)
      implements Creation {
    @Override
    public Effects effects() {
      return Effects.creating(table)
          .and(
              Effects.changing(
                  parents.stream().map(parent -> new Thing(ObjectKind.TABLE, parent)).toList()));
    }

    public Stream<Constraint> allConstraints() {
      return Stream.concat(
          columns.stream().flatMap(column -> column.constraints().stream()), constraints.stream());
    }
  }

  /** Of what can be temporary. */
  sealed interface Creation extends Definition {
    Lifetime lifetime();
  }

  enum Lifetime {
    LASTING,
    TEMPORARY,
    EMPTIED_AT_COMMIT
  }

  /** A table or a materialized view that a query fills. Also {@code SELECT INTO}. */
  record CreateFromQuery(
      Thing table, Lifetime lifetime, boolean ifNotExists, Query query, boolean withData)
      implements Creation {
    @Override
    public Effects effects() {
      return Effects.creating(table).and(query.effects());
    }
  }

  record CreateView(Name name, Lifetime lifetime, boolean orReplace) implements Creation {
    @Override
    public Effects effects() {
      return creatingOrReplacing(new Thing(ObjectKind.VIEW, name), orReplace);
    }
  }

  /**
   * {@code CREATE INDEX}.
   *
   * @param name empty if PostgreSQL chooses it
   * @param naming where the name stands with its {@code IF NOT EXISTS}, or would stand
   * @param definition all that follows the table
   * @param columns with an empty name for each expression
   */
  record CreateIndex(
      String name,
      Span naming,
      boolean unique,
      boolean concurrently,
      boolean ifNotExists,
      Relation table,
      Expression definition,
      List<String> columns,
      boolean partial,
      List<Name> calls)
      implements Definition {
    @Override
    public Effects effects() {
      return Effects.creating(
              new Thing(ObjectKind.INDEX, table.name().beside(name), table.name(), -1))
          .runningCode(!Builtins.areAll(calls));
    }
  }

  /** A function or procedure. {@code body} is read only if it is asked for. */
  record CreateRoutine(
      Thing routine,
      boolean orReplace,
      boolean hasDefaults,
      boolean isVolatile,
      Supplier<List<Sql>> body)
      implements Definition {
    @Override
    public Effects effects() {
      return creatingOrReplacing(routine, orReplace);
    }
  }

  record CreateDomain(Name name, boolean constrained) implements Definition {
    @Override
    public Effects effects() {
      return Effects.creating(new Thing(ObjectKind.DOMAIN, name));
    }
  }

  /** Any other object. {@code more} is whether it can bring others along, as an extension does. */
  record Create(
      Thing thing, Lifetime lifetime, boolean orReplace, boolean ifNotExists, boolean more)
      implements Creation {
    @Override
    public Effects effects() {
      return creatingOrReplacing(thing, orReplace).and(more ? Effects.ALL : Effects.NONE);
    }
  }

  /** Also of a view, an index, a foreign table or a composite type. */
  record AlterTable(ObjectKind kind, Relation table, List<Clause> clauses) implements Definition {
    @Override
    public Effects effects() {
      List<Thing> changed = new ArrayList<>(List.of(new Thing(kind, table.name())));
      boolean runsCode = false;
      for (Clause clause : clauses) {
        clause.relative().ifPresent(other -> changed.add(new Thing(kind, other)));
        runsCode |= clause.expressions().anyMatch(each -> !Builtins.areAll(each.calls()));
      }
      return Effects.changing(changed)
          .runningCode(runsCode)
          .and(
              clauses.stream().anyMatch(Clause.Unknown.class::isInstance)
                  ? Effects.ALL
                  : Effects.NONE);
    }
  }

  /** {@code ALTER TABLE ALL IN TABLESPACE}, and its like. */
  record MoveAll(String tablespace) implements Definition {
    @Override
    public Effects effects() {
      return Effects.ALL;
    }
  }

  record Rename(Thing thing, String renamed) implements Definition {
    @Override
    public Effects effects() {
      return Effects.changing(
          List.of(thing, new Thing(thing.kind(), thing.name().beside(renamed), thing.table(), -1)));
    }
  }

  /** Of a column, an attribute, a constraint or an enum's value. */
  record RenamePart(Thing thing, boolean isConstraint, String part, String renamed)
      implements Definition {
    @Override
    public Effects effects() {
      return Effects.changing(List.of(thing));
    }
  }

  record SetSchema(Thing thing, String schema) implements Definition {
    @Override
    public Effects effects() {
      return Effects.changing(
          List.of(thing, new Thing(thing.kind(), Name.of(schema, thing.name().last()))));
    }
  }

  record AddEnumValue(Name type, String label) implements Definition {
    @Override
    public Effects effects() {
      return Effects.changing(List.of(new Thing(ObjectKind.TYPE, type)));
    }
  }

  /** {@code validates} is whether it checks the values that are there. */
  record ConstrainDomain(Name name, boolean validates) implements Definition {
    @Override
    public Effects effects() {
      return Effects.changing(List.of(new Thing(ObjectKind.DOMAIN, name))).runningCode(validates);
    }
  }

  /** Replaces all that a publication has. */
  record SetPublished(Thing publication) implements Definition {
    @Override
    public Effects effects() {
      return Effects.changing(List.of(publication));
    }
  }

  /** Any other change. */
  record Alter(Thing thing) implements Definition {
    @Override
    public Effects effects() {
      return Effects.changing(List.of(thing))
          .and(thing.kind() == ObjectKind.EXTENSION ? Effects.ALL : Effects.NONE);
    }
  }

  record Drop(
      ObjectKind kind,
      List<Thing> things,
      boolean ifExists,
      boolean cascade,
      boolean concurrently,
      boolean force)
      implements Definition {
    @Override
    public Effects effects() {
      return new Effects(List.of(), List.of(), things, List.of(), false, cascade);
    }
  }

  /** {@code DROP OWNED}, or else {@code REASSIGN OWNED}. */
  record Owned(boolean drops) implements Definition {
    @Override
    public Effects effects() {
      return Effects.ALL;
    }
  }

  /** A comment or a security label. */
  record Annotate(Thing thing) implements Definition {
    @Override
    public Effects effects() {
      return Effects.changing(List.of(thing));
    }
  }

  /**
   * Also a revoke, and default privileges. Those, and one on all the objects of a schema, name the
   * schemas. The grant of a role names that role.
   */
  record Grant(List<Thing> things) implements Definition {
    @Override
    public Effects effects() {
      return Effects.changing(things);
    }
  }

  private static Effects creatingOrReplacing(Thing thing, boolean orReplace) {
    return orReplace ? Effects.changing(List.of(thing)) : Effects.creating(thing);
  }
}
