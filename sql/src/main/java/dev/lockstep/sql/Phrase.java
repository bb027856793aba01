package dev.lockstep.sql;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Some consecutive tokens of a script. A position out of range matches nothing. */
final class Phrase {
  final String script;
  private final List<Token> tokens;

  Phrase(String script, List<Token> tokens) {
    this.script = script;
    this.tokens = tokens;
  }

  int size() {
    return tokens.size();
  }

  boolean isEmpty() {
    return tokens.isEmpty();
  }

  int start() {
    return tokens.get(0).start();
  }

  int end() {
    return tokens.get(size() - 1).end();
  }

  Span span() {
    return new Span(start(), end());
  }

  String text() {
    return isEmpty() ? "" : script.substring(start(), end());
  }

  /** Whether these keywords or symbols stand in a row from this position, in any letter case. */
  boolean is(int position, String... words) {
    if (position < 0 || position + words.length > size()) {
      return false;
    }
    for (int i = 0; i < words.length; i++) {
      Token token = tokens.get(position + i);
      if (token.end() - token.start() != words[i].length()) {
        return false;
      }
      for (int c = 0; c < words[i].length(); c++) {
        if (Spelling.fold(script.charAt(token.start() + c)) != words[i].charAt(c)) {
          return false;
        }
      }
    }
    return true;
  }

  boolean isAny(int position, String... alternatives) {
    for (String word : alternatives) {
      if (is(position, word)) {
        return true;
      }
    }
    return false;
  }

  boolean has(int position, Token.Type type) {
    return position >= 0 && position < size() && tokens.get(position).type() == type;
  }

  boolean isName(int position) {
    return has(position, Token.Type.WORD) || has(position, Token.Type.QUOTED);
  }

  boolean isLiteral(int position) {
    return has(position, Token.Type.STRING)
        || (has(position, Token.Type.OTHER)
            && Character.isDigit(script.charAt(tokens.get(position).start())));
  }

  /** A name as the catalog spells it, a string without its quotes, or a symbol. */
  String value(int position) {
    if (position < 0 || position >= size()) {
      return "";
    }
    Token token = tokens.get(position);
    return Spelling.value(token.type(), script.substring(token.start(), token.end()));
  }

  /** How many more parentheses stand around this token than around the first. */
  int depth(int position) {
    return tokens.get(position).depth() - tokens.get(0).depth();
  }

  /** The first position of these words outside parentheses, or -1. */
  int find(String... words) {
    for (int i = 0; i < size(); i++) {
      if (is(i, words) && depth(i) == 0) {
        return i;
      }
    }
    return -1;
  }

  boolean says(String... words) {
    return find(words) >= 0;
  }

  Phrase slice(int from, int to) {
    boolean any = from >= 0 && from < Math.min(to, size());
    return new Phrase(script, any ? tokens.subList(from, Math.min(to, size())) : List.of());
  }

  Phrase from(int position) {
    return slice(position, size());
  }

  Phrase at(int position) {
    return slice(position, position + 1);
  }

  /** From this position to the end of the parentheses that it stands in. */
  Phrase rest(int position) {
    int end = position;
    while (end < size() && depth(end) >= depth(position)) {
      end++;
    }
    return slice(position, end);
  }

  /** The position of the parenthesis that the one at this position closes. */
  int opening(int closing) {
    int open = closing - 1;
    while (open > 0 && depth(open) > depth(closing)) {
      open--;
    }
    return open;
  }

  /** What the parenthesis at this position encloses. */
  Phrase inside(int position) {
    return is(position, "(") && !is(position + 1, ")") ? rest(position + 1) : slice(0, 0);
  }

  /** The parts between a word or symbol, where it stands outside parentheses and brackets. */
  List<Phrase> split(String separator) {
    List<Phrase> parts = new ArrayList<>();
    for (int from = 0, to = 0, brackets = 0; !isEmpty() && to <= size(); to++) {
      brackets += is(to, "[") ? 1 : is(to, "]") ? -1 : 0;
      if (to == size() || (brackets == 0 && is(to, separator) && depth(to) == 0)) {
        parts.add(slice(from, to));
        from = to + 1;
      }
    }
    return parts;
  }

  /** Every word and quoted name, once. */
  List<String> names() {
    return IntStream.range(0, size())
        .filter(this::isName)
        .mapToObj(this::value)
        .distinct()
        .toList();
  }

  /** Its strings and numbers. */
  Stream<String> literals() {
    return IntStream.range(0, size()).filter(this::isLiteral).mapToObj(this::value);
  }
}
