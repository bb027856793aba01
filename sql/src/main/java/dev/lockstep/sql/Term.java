package dev.lockstep.sql;

import java.util.List;

/**
 * One of the conditions that an expression joins with {@code AND}.
 *
 * @param table what stands before the column's name, or empty
 * @param other the parts of the name that it equals, if there is one
 */
public record Term(Form form, String table, String column, List<String> other) {
  static final Term OTHER = new Term(Form.OTHER, "", "", List.of());

  public enum Form {
    /** The column equals a literal, or one of a list of them. */
    EQUALS_LITERAL,
    /** It equals another column, or a word such as TRUE. */
    EQUALS_COLUMN,
    IS_NULL,
    IS_NOT_NULL,
    OTHER
  }
}
