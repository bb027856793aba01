package dev.lockstep.input;

import java.util.List;
import java.util.OptionalInt;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Masks the passwords that SQL text, connection strings and URLs hold. */
public final class Secrets {
  /**
   * A literal after PASSWORD, in any quoting, also with its quotes doubled inside another literal.
   * The literal 'password' itself has none after it.
   */
  private static final Pattern LITERAL =
      Pattern.compile(
          "(?is)(?!(?<=[^'\\w]')password'(?!'))(\\bpassword\"?(?:\\s|/\\*.{0,200}?\\*/|--[^\\n]*+){0,200}+)"
              + "(?:E'(?:[^'\\\\]++|\\\\.|'')*+'?|''[^']++(?:'')?|(?:U&)?'(?:[^']++|'')*+'?"
              + "|(\\$\\w*+\\$).*?(?:\\2|\\z))");

  private static final Pattern PARAMETER =
      Pattern.compile("(?i)(password\\s*+=\\s*+)(?!:'secret\\.)(?:'{1,2}[^']++'{0,2}|[^\\s']++)");
  private static final Pattern USER_INFO = Pattern.compile("(://[^\\s:/@']*+:)[^\\s']+@");

  /** A role's password whose quotes were forgotten, or are of the wrong kind. */
  private static final Pattern MISQUOTED =
      Pattern.compile(
          "(?i)(\\b(?:create|alter)\\s++(?:role|user|group)\\b[^;]{0,500}?\\bpassword\\s++)(?!null\\b|(?:e|u&)?'|\\$|:'secret\\.)[^\\s;]++");

  /** The arguments of format(), or the rest of a concatenation, that supply a password. */
  private static final Pattern ASSEMBLED =
      Pattern.compile(
          "(?i)(\\bpassword\\s++(?:%[\\w$]++[^']{0,200}+'\\s*+,|'{1,3}+\\s*+\\|\\|))[^;]++");

  /** Every pattern above needs one of these, and this one is much quicker. */
  private static final Pattern SUSPECT = Pattern.compile("(?i)password|://");

  private static final Pattern SPACED =
      Pattern.compile(
          "(?is)\\bpassword\"?(?:\\s|/\\*.{0,200}?\\*/|--[^\\n]*+){1,200}+(?:(?:E|U&)?'|\\$\\w*+\\$)");

  private static final Pattern UNSPACED =
      Pattern.compile(
          "(?i)\\b(?:create|alter)\\s++(?:role|user|group)\\b[^;]{0,500}?\\bpassword\"?'");

  private static final Pattern IN_CONNECTION =
      Pattern.compile(
          "(?i)(?:[?&]|\\b(?:host|hostaddr|port|dbname|user)\\s*+=[^'\\n;]{0,500}?|')password\\s*+=\\s*+[^\\s':]|\\bPGPASSWORD=");

  private static final Pattern EMPTY = Pattern.compile("''(?![^\\s;,)])");

  private static final Pattern CODE = Pattern.compile("[\\s;(]");

  private Secrets() {}

  /** Masks a message about some SQL, which may quote a password from it with no keyword near. */
  public static String maskAbout(String sql, String message) {
    String masked = message;
    for (Pattern pattern : List.of(LITERAL, MISQUOTED, PARAMETER, USER_INFO)) {
      Matcher found = pattern.matcher(sql);
      while (found.find()) {
        String secret =
            sql.substring(found.end(1), found.end())
                .replaceAll("^(?:[Ee]?['\"]+|\\$\\w*\\$)|(?:['\"@]+|\\$\\w*\\$)$", "");
        masked =
            secret.isEmpty()
                ? masked
                : masked.replaceAll("(?<!\\w)" + Pattern.quote(secret) + "(?!\\w)", "***");
      }
    }
    return masked;
  }

  /** Keeps the line breaks, so that line numbers still hold. */
  public static String mask(String text) {
    if (!SUSPECT.matcher(text).find()) {
      return text;
    }
    String masked = hide(MISQUOTED, hide(LITERAL, hide(ASSEMBLED, text, " ***"), "'***'"), "***");
    return hide(USER_INFO, hide(PARAMETER, masked, "***"), "***@");
  }

  /**
   * Whether a script spells a password out. The mask also hides what only looks like one, such as
   * the end of {@code COMMENT … IS 'the password'}, or the value in {@code SET password =
   * crypt(…)}.
   */
  public static boolean holdsPassword(String text) {
    return SUSPECT.matcher(text).find()
        && (Stream.of(ASSEMBLED, MISQUOTED, USER_INFO, UNSPACED, IN_CONNECTION)
                .anyMatch(pattern -> pattern.matcher(text).find())
            || PARAMETER.matcher(text).results().anyMatch(found -> isText(text, found.end(1)))
            || SPACED.matcher(text).find());
  }

  /** An empty literal is none, unless its quotes are doubled ones. */
  private static boolean isText(String text, int at) {
    return text.startsWith("'", at) && !EMPTY.matcher(text).region(at, text.length()).lookingAt();
  }

  /**
   * The first line on which the mask hides what could be code and not just a password: something
   * with a blank, a semicolon or a parenthesis.
   */
  public static OptionalInt lineOfMaskedCode(String text) {
    return Stream.of(ASSEMBLED, LITERAL, MISQUOTED, PARAMETER, USER_INFO)
        .flatMap(pattern -> pattern.matcher(text).results())
        .filter(found -> CODE.matcher(text).region(found.end(1), found.end()).find())
        .mapToInt(found -> found.end(1))
        .sorted()
        .limit(1)
        .map(offset -> 1 + Texts.lineBreaks(text.substring(0, offset)))
        .findFirst();
  }

  private static String hide(Pattern pattern, String text, String mask) {
    return pattern
        .matcher(text)
        .replaceAll(
            found ->
                Matcher.quoteReplacement(
                    found.group(1)
                        + mask
                        + text.substring(found.end(1), found.end()).replaceAll("[^\\n]", "")));
  }
}
