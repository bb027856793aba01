package dev.lockstep.sql;

/** A token, as offsets into the script. {@code depth} counts the parentheses around it. */
record Token(Type type, int start, int end, int depth) {
  enum Type {
    WORD,
    QUOTED,
    STRING,
    OTHER
  }
}
