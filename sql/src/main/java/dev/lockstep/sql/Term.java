package dev.lockstep.sql;

/** One of the conditions that an expression joins with {@code AND}. */
public record Term(Form form, String column) {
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
