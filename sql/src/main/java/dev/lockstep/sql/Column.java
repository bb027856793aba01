package dev.lockstep.sql;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A column's definition.
 *
 * @param collation the whole clause, or empty
 * @param value its default, or the expression that generates it
 */
public record Column(
    String name,
    TypeName type,
    String collation,
    Source source,
    @Nullable Expression value,
    List<Constraint> constraints) {
  /** Where its values come from when a write gives none. */
  public enum Source {
    NOTHING,
    DEFAULT,
    SEQUENCE,
    STORED,
    VIRTUAL
  }

  public boolean has(Constraint.Type wanted) {
    return constraints.stream().anyMatch(constraint -> constraint.type() == wanted);
  }

  /** Whether the rows that are there get anything but null. */
  public boolean isFilled() {
    return source != Source.NOTHING && (value == null || !value.isNull());
  }
}
