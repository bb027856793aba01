package dev.lockstep.plan;

/** A token, as offsets into the script. {@code depth} counts the parentheses around it. */
public record Token(Type type, int start, int end, int depth) {
  public enum Type {
    WORD,
    QUOTED,
    STRING,
    OTHER
  }
}
