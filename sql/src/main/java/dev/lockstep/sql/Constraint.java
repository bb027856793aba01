package dev.lockstep.sql;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A constraint of a table, or in a column's definition.
 *
 * @param name empty if PostgreSQL chooses it
 * @param written all that follows its name
 * @param check null unless it is a check
 * @param index the one that a key takes over, or empty
 * @param valid false if it is {@code NOT VALID} or {@code NOT ENFORCED}
 * @param temporal whether it says {@code WITHOUT OVERLAPS} or {@code PERIOD}
 */
public record Constraint(
    Type type,
    String name,
    Expression written,
    List<String> columns,
    @Nullable Expression check,
    @Nullable Reference reference,
    String index,
    Timing timing,
    boolean valid,
    boolean temporal) {
  public enum Type {
    NOT_NULL,
    CHECK,
    UNIQUE,
    PRIMARY_KEY,
    FOREIGN_KEY,
    EXCLUDE
  }

  public enum Timing {
    NOT_DEFERRABLE,
    INITIALLY_IMMEDIATE,
    INITIALLY_DEFERRED
  }

  /** What a foreign key refers to. Without columns, that is the primary key. */
  public record Reference(Name table, List<String> columns) {}

  public boolean isKey() {
    return type == Type.UNIQUE || type == Type.PRIMARY_KEY;
  }
}
