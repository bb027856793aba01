package dev.lockstep.migrate;

import dev.lockstep.events.Problem;
import dev.lockstep.plan.Lexer;
import dev.lockstep.plan.ScriptRefused;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What runs of a file. Everything else is blanked out, so that lines keep their numbers. */
public record UpPart(String sql, boolean noTransaction, boolean wantsPlaceholders) {
  private static final Pattern GOOSE =
      Pattern.compile("(?im)^[ \\t\\uFEFF]*--[ \\t]*\\+[ \\t]*goose[ \\t]+(.*?)[ \\t]*$");
  private static final Pattern DBMATE =
      Pattern.compile(
          "(?im)^[ \\t\\uFEFF]*--[ \\t]*migrate[ \\t]*:[ \\t]*((?:up|down)\\b.*?)[ \\t]*$");
  private static final Pattern SQLX =
      Pattern.compile("(?i)[\\s\\uFEFF]*--[ \\t]*no-transaction\\b");

  /**
   * Of tools that Lockstep does not read. Their down parts must not be taken for comments and run.
   */
  private static final Pattern UNKNOWN =
      Pattern.compile(
          "(?im)^[ \\t]*(--[ \\t]*(\\+migrate[ \\t]+down|!downs|//@undo|down migration)\\b|-{4} create above / drop below -{4})");

  static Convention conventionOf(String text) {
    return GOOSE.matcher(text).find()
        ? Convention.GOOSE
        : DBMATE.matcher(text).find() ? Convention.DBMATE : Convention.NUMBERED;
  }

  /** Of a single file, by its own markers. */
  public static String of(String text) {
    return conventionOf(text) == Convention.NUMBERED ? text : of(conventionOf(text), text).sql();
  }

  static UpPart of(Convention convention, String text) {
    if (convention == Convention.GOOSE || convention == Convention.DBMATE) {
      return cut(
          text,
          convention == Convention.GOOSE ? GOOSE : DBMATE,
          convention == Convention.GOOSE ? "-- +goose Up" : "-- migrate:up");
    }
    if (conventionOf(text) != Convention.NUMBERED
        || UNKNOWN
            .matcher(text)
            .results()
            .anyMatch(
                marker ->
                    !isBlank(text.substring(marker.start()))
                        && !isBlank(text.substring(0, marker.start())))) {
      throw new Problem(
          "it has another tool's markers for an up and a down part, and as a file of "
              + convention.word()
              + " its down part would run");
    }
    return new UpPart(text, SQLX.matcher(text).lookingAt(), false);
  }

  private static UpPart cut(String text, Pattern annotation, String opening) {
    StringBuilder sql = new StringBuilder();
    Matcher marker = annotation.matcher(text);
    boolean begun = false;
    boolean up = false;
    boolean noTransaction = false;
    boolean placeholders = false;
    int from = 0;
    while (true) {
      boolean more = marker.find();
      String part = text.substring(from, more ? marker.start() : text.length());
      if (!begun && !isBlank(part)) {
        throw new Problem(
            more ? "it has statements before the line " + opening : "it lacks the line " + opening);
      }
      sql.append(up ? part : part.replaceAll("[^\\r\\n]", ""));
      if (!more) {
        return new UpPart(sql.toString(), noTransaction, placeholders);
      }
      String word = marker.group(1).toLowerCase(Locale.ROOT).replaceAll("\\s+", " ");
      if (!word.matches("(up|down)\\b.*|statement(begin|end)|no transaction|envsub o(n|ff)")) {
        throw new Problem("it has the unknown annotation " + marker.group().strip());
      }
      // Where the tool ends a statement, the file need not have a semicolon.
      sql.append(up && word.matches("(up|down)\\b.*|statementend") ? ";" : "");
      begun |= word.matches("(up|down)\\b.*");
      up = word.startsWith("up") || (up && !word.startsWith("down"));
      noTransaction |=
          word.equals("no transaction")
              || (word.startsWith("up") && word.contains("transaction:false"));
      placeholders |= word.equals("envsub on");
      from = marker.end();
    }
  }

  private static boolean isBlank(String sql) {
    try {
      return new Lexer(sql).next() == null;
    } catch (ScriptRefused unclosed) {
      return false;
    }
  }
}
