package dev.lockstep.tools;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Evaluates terms that are joined by a tool's own words for and, or and not, with parentheses. */
final class Condition {
  private static final int MOST_TOKENS = 500;

  private final Deque<String> tokens = new ArrayDeque<>();
  private final String or;
  private final String and;
  private final String not;

  /** Each operator is a regular expression. */
  Condition(String text, String or, String and, String not) {
    this.or = "(?i)" + or;
    this.and = "(?i)" + and;
    this.not = "(?i)" + not;
    Matcher operator = Pattern.compile("(?i)[()]|" + or + "|" + and + "|" + not).matcher(text);
    int from = 0;
    for (; operator.find(); from = operator.end()) {
      tokens.add(text.substring(from, operator.start()).strip());
      tokens.add(operator.group());
    }
    tokens.add(text.substring(from).strip());
    tokens.removeIf(String::isEmpty);
  }

  /** Throws {@link IllegalArgumentException} if the text is no condition. */
  boolean holds(Predicate<String> term) {
    boolean result = tokens.size() <= MOST_TOKENS && any(term);
    if (!tokens.isEmpty()) {
      throw new IllegalArgumentException();
    }
    return result;
  }

  private boolean any(Predicate<String> term) {
    boolean result = all(term);
    while (take(or)) {
      result |= all(term);
    }
    return result;
  }

  private boolean all(Predicate<String> term) {
    boolean result = one(term);
    while (take(and)) {
      result &= one(term);
    }
    return result;
  }

  private boolean one(Predicate<String> term) {
    if (take(not)) {
      return !one(term);
    }
    if (take("\\(")) {
      boolean result = any(term);
      if (!take("\\)")) {
        throw new IllegalArgumentException();
      }
      return result;
    }
    if (tokens.isEmpty() || take(or) || take(and) || take("\\)")) {
      throw new IllegalArgumentException();
    }
    return term.test(tokens.removeFirst());
  }

  private boolean take(String operator) {
    return !tokens.isEmpty() && tokens.getFirst().matches(operator) && tokens.pollFirst() != null;
  }
}
