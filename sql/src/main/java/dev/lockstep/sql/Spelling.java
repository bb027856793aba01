package dev.lockstep.sql;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What a token stands for, once PostgreSQL has taken its quotes and escapes away. */
final class Spelling {
  private static final int NAME_BYTES = 63;
  private static final Pattern BACKSLASHED =
      Pattern.compile(
          "(?s)''|'(?:\\s|--[^\\r\\n]*+)++'|\\\\(?:([0-7]{1,3})|x(\\p{XDigit}{1,2})|u(\\p{XDigit}{4})|U(\\p{XDigit}{8})|(.))");

  private Spelling() {}

  /** PostgreSQL folds only the letters of ASCII. */
  static char fold(char c) {
    return c >= 'A' && c <= 'Z' ? (char) (c + ('a' - 'A')) : c;
  }

  static String value(Token.Type type, String text) {
    return switch (type) {
      case OTHER -> text;
      case WORD -> truncated(folded(text));
      case QUOTED -> truncated(unquoted(text));
      case STRING -> unquoted(text);
    };
  }

  private static String folded(String word) {
    char[] letters = word.toCharArray();
    for (int i = 0; i < letters.length; i++) {
      letters[i] = fold(letters[i]);
    }
    return new String(letters);
  }

  private static String truncated(String name) {
    if (name.length() <= NAME_BYTES / 3) {
      return name;
    }
    CharBuffer rest = CharBuffer.wrap(name);
    UTF_8.newEncoder().encode(rest, ByteBuffer.allocate(NAME_BYTES), true);
    return name.substring(0, rest.position());
  }

  private static String unquoted(String text) {
    return switch (fold(text.charAt(0))) {
      case '$' -> {
        int tag = text.indexOf('$', 1) + 1;
        yield text.substring(tag, text.length() - tag);
      }
      case 'e' ->
          BACKSLASHED
              .matcher(text.substring(2, text.length() - 1))
              .replaceAll(escape -> Matcher.quoteReplacement(unescaped(escape)));
      case 'u' -> unicode(text.substring(2));
      default -> {
        String quote = text.substring(0, 1);
        yield text.substring(1, text.length() - 1).replace(quote + quote, quote);
      }
    };
  }

  private static String unescaped(MatchResult escape) {
    for (int group = 1; group <= 4; group++) {
      if (escape.group(group) != null) {
        return character(escape.group(group), group == 1 ? 8 : 16);
      }
    }
    if (escape.group(5) == null) {
      return escape.group().equals("''") ? "'" : "";
    }
    int control = "bfnrt".indexOf(escape.group(5));
    return control < 0 ? escape.group(5) : "\b\f\n\r\t".substring(control, control + 1);
  }

  /** What follows {@code U&}, with its {@code UESCAPE} if it has one. */
  private static String unicode(String text) {
    int end = 1;
    while (text.charAt(end) != text.charAt(0)
        || (end + 1 < text.length() && text.charAt(end + 1) == text.charAt(0))) {
      end += text.charAt(end) == text.charAt(0) ? 2 : 1;
    }
    String mark = end + 1 == text.length() ? "\\" : "" + text.charAt(text.length() - 2);
    return Pattern.compile(
            Pattern.quote(mark)
                + "(?:\\+(\\p{XDigit}{6})|(\\p{XDigit}{4})|"
                + Pattern.quote(mark)
                + ")")
        .matcher(unquoted(text.substring(0, end + 1)))
        .replaceAll(
            escape -> {
              String digits = escape.group(1) != null ? escape.group(1) : escape.group(2);
              return Matcher.quoteReplacement(digits == null ? mark : character(digits, 16));
            });
  }

  private static String character(String digits, int radix) {
    long code = Long.parseLong(digits, radix);
    return code > Character.MAX_CODE_POINT ? "?" : Character.toString((int) code);
  }
}
