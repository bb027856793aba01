package dev.lockstep.sql;

import java.util.List;

/** A partition's bounds, by the strings and numbers in them. */
public record Bounds(boolean isDefault, List<String> values) {
  static Bounds read(Cursor in) {
    if (in.take("default")) {
      return new Bounds(true, List.of());
    }
    in.expect("for", "values");
    int mark = in.mark();
    Cursor.require(in.takeAny("in", "from", "with"));
    in.parentheses();
    if (in.take("to")) {
      in.parentheses();
    }
    return new Bounds(false, in.since(mark).literals().toList());
  }
}
