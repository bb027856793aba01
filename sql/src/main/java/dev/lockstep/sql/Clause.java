package dev.lockstep.sql;

import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One of the actions of an {@code ALTER TABLE}. */
public sealed interface Clause {
  /** The lock that it takes on its table. */
  default Lock lock() {
    return Lock.ACCESS_EXCLUSIVE;
  }

  /** Those that it evaluates on the table's rows. */
  default Stream<Expression> expressions() {
    return Stream.empty();
  }

  /** A parent or a partition that it changes too. */
  default Optional<Name> relative() {
    return Optional.empty();
  }

  record AddColumn(Column column, boolean ifNotExists, Expression written) implements Clause {
    @Override
    public Stream<Expression> expressions() {
      return Stream.concat(
          Stream.ofNullable(column.value()),
          column.constraints().stream().flatMap(each -> Stream.ofNullable(each.check())));
    }
  }

  record AddConstraint(Constraint constraint) implements Clause {
    @Override
    public Lock lock() {
      return constraint.type() == Constraint.Type.FOREIGN_KEY
          ? Lock.SHARE_ROW_EXCLUSIVE
          : Lock.ACCESS_EXCLUSIVE;
    }

    @Override
    public Stream<Expression> expressions() {
      return Stream.ofNullable(
          constraint.type() == Constraint.Type.EXCLUDE ? constraint.written() : constraint.check());
    }
  }

  record DropColumn(String column, Expression written) implements Clause {}

  record DropConstraint(String name, Expression written) implements Clause {}

  /** {@code collation} is the whole clause, or empty. */
  record ChangeType(
      String column,
      TypeName type,
      String collation,
      @Nullable Expression using,
      Expression written)
      implements Clause {
    @Override
    public Stream<Expression> expressions() {
      return Stream.ofNullable(using);
    }

    /** Whether its USING is more than the cast that it would make anyway. */
    public boolean computes() {
      return using != null && !using.onlyCasts(column, type);
    }
  }

  record SetNotNull(String column) implements Clause {}

  record DropNotNull(String column, Expression written) implements Clause {}

  /** With {@code drops}, it is {@code DROP DEFAULT}. */
  record SetDefault(String column, boolean drops, Expression written) implements Clause {}

  record SetStatistics(String column, Expression written) implements Clause {
    @Override
    public Lock lock() {
      return Lock.SHARE_UPDATE_EXCLUSIVE;
    }
  }

  record SetExpression(String column, Expression value) implements Clause {
    @Override
    public Stream<Expression> expressions() {
      return Stream.of(value);
    }
  }

  record Validate(String constraint) implements Clause {
    @Override
    public Lock lock() {
      return Lock.SHARE_UPDATE_EXCLUSIVE;
    }
  }

  /** {@code bounds} is null for an index. */
  record Attach(Name partition, @Nullable Bounds bounds) implements Clause {
    @Override
    public Lock lock() {
      return Lock.SHARE_UPDATE_EXCLUSIVE;
    }

    @Override
    public Optional<Name> relative() {
      return Optional.of(partition);
    }
  }

  record Detach(Name partition, boolean concurrently) implements Clause {
    @Override
    public Optional<Name> relative() {
      return Optional.of(partition);
    }
  }

  /** Also {@code NO INHERIT}. */
  record Inherit(Name parent) implements Clause {
    @Override
    public Optional<Name> relative() {
      return Optional.of(parent);
    }
  }

  /** A new tablespace, access method or persistence, for which the rows are copied. */
  record Move(Expression written) implements Clause {}

  /** Changes only the catalog, such as an owner, an option or a trigger's state. */
  record Configure(Lock lock, Expression written) implements Clause {}

  record Unknown() implements Clause {}
}
