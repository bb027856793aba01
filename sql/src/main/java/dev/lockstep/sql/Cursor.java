package dev.lockstep.sql;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;

/**
 * Takes a phrase's tokens from left to right. What is not as expected makes it {@link Unreadable}.
 */
final class Cursor {
  /** The statement is none that Lockstep knows. */
  static final class Unreadable extends RuntimeException {
    Unreadable() {
      super(null, null, false, false);
    }
  }

  private final Phrase phrase;
  private int at;

  Cursor(Phrase phrase) {
    this.phrase = phrase;
  }

  static void require(boolean expected) {
    if (!expected) {
      throw new Unreadable();
    }
  }

  boolean isDone() {
    return at >= phrase.size();
  }

  boolean sees(String... words) {
    return phrase.is(at, words);
  }

  boolean seesAny(String... alternatives) {
    return phrase.isAny(at, alternatives);
  }

  boolean seesName() {
    return phrase.isName(at);
  }

  boolean seesString() {
    return phrase.has(at, Token.Type.STRING);
  }

  /** Takes these words if they come next. */
  boolean take(String... words) {
    boolean there = sees(words);
    at += there ? words.length : 0;
    return there;
  }

  boolean takeAny(String... alternatives) {
    boolean there = seesAny(alternatives);
    at += there ? 1 : 0;
    return there;
  }

  void expect(String... words) {
    require(take(words));
  }

  /** Returns what was read, if nothing is left. */
  <T> T end(T read) {
    require(isDone());
    return read;
  }

  /** The next token, whatever it is. */
  Phrase token() {
    require(!isDone());
    return phrase.at(at++);
  }

  /** The next token if it is a bare word, and otherwise an empty text. */
  String keyword() {
    return phrase.has(at, Token.Type.WORD) ? phrase.value(at++) : "";
  }

  String identifier() {
    require(seesName());
    return phrase.value(at++);
  }

  String string() {
    require(seesString());
    return phrase.value(at++);
  }

  Name name() {
    List<String> parts = new ArrayList<>(2);
    do {
      parts.add(identifier());
    } while (take("."));
    return new Name(parts);
  }

  /** A table, with or without its heirs. */
  Relation relation() {
    boolean only = take("only");
    Name name = only && sees("(") ? new Cursor(parentheses()).name() : name();
    take("*");
    return new Relation(name, only);
  }

  <T> List<T> list(Function<Cursor, T> item) {
    List<T> items = new ArrayList<>();
    do {
      items.add(item.apply(this));
    } while (take(","));
    return items;
  }

  Phrase parentheses() {
    require(sees("("));
    Phrase inside = phrase.inside(at);
    at += inside.size() + 2;
    return inside;
  }

  /** Empty if no parenthesis comes next. */
  Phrase anyParentheses() {
    return sees("(") ? parentheses() : phrase.slice(0, 0);
  }

  /** A list such as {@code (verbose, full false)}. An option without a value is {@code true}. */
  Options options() {
    Map<String, String> values = new HashMap<>();
    for (Phrase option : anyParentheses().split(",")) {
      values.put(
          option.value(0),
          option.size() == 1 ? "true" : option.value(option.size() - 1).toLowerCase(Locale.ROOT));
    }
    return new Options(values);
  }

  /** Up to one of these words, where it stands outside parentheses, brackets and a CASE. */
  Phrase until(String... words) {
    int from = at;
    int level = isDone() ? 0 : phrase.depth(at);
    for (int nested = 0; !isDone(); at++) {
      if (phrase.depth(at) > level || phrase.is(at - 1, ".")) {
        continue;
      }
      if (nested == 0 && seesAny(words) && !(sees("from") && phrase.is(at - 1, "distinct"))) {
        break;
      }
      nested += seesAny("case", "[") ? 1 : nested > 0 && seesAny("end", "]") ? -1 : 0;
    }
    return phrase.slice(from, at);
  }

  Phrase rest() {
    Phrase rest = ahead();
    at = phrase.size();
    return rest;
  }

  /** What is left, without taking it. */
  Phrase ahead() {
    return phrase.from(at);
  }

  int mark() {
    return at;
  }

  Phrase since(int mark) {
    return phrase.slice(mark, at);
  }
}
