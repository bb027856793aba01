package dev.lockstep.sql;

import dev.lockstep.input.Refused;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;

/** Finds the SQL statements in PL/pgSQL, whichever branch they are in. */
final class Blocks {
  /** Stands for a piece of a statement that a block computes as it runs. */
  static final String COMPUTED = "…";

  private static final int MOST_NESTING = 8;
  private static final Pattern PLACEHOLDER = Pattern.compile("%(?:\\d+\\$)?-?\\d*([IsL%])");

  /** The statements of PL/pgSQL's own. An assignment is the only other. */
  private static final String[] OWN = {
    "end",
    "raise",
    "return",
    "null",
    "exit",
    "continue",
    "get",
    "open",
    "fetch",
    "move",
    "close",
    "assert"
  };

  private final List<Sql> body = new ArrayList<>();
  private final Set<Name> calls = new LinkedHashSet<>();
  private final int nesting;
  private boolean declaring;
  private boolean loops;

  private Blocks(Sql outer) {
    nesting = outer.nesting() + 1;
  }

  static Command read(Sql sql, Cursor in) {
    Phrase code = null;
    String language = "plpgsql";
    while (!in.isDone()) {
      if (in.take("language")) {
        language = in.token().value(0);
      } else {
        Cursor.require(code == null && in.seesString());
        code = in.token();
      }
    }
    if (code == null) {
      throw new Cursor.Unreadable();
    }
    Blocks block = new Blocks(sql);
    block.take(sql, code, language.equalsIgnoreCase("plpgsql"));
    return new RowCommand.Block(block.body, List.copyOf(block.calls), block.loops);
  }

  static List<Sql> ofRoutine(Sql sql, Phrase options, Phrase standardBody) {
    Blocks block = new Blocks(sql);
    if (standardBody.is(0, "begin", "atomic")) {
      for (Phrase statement : standardBody.from(2).split(";")) {
        if (!statement.isEmpty()) {
          block.takePiece(new Sql(statement, sql.lineOf(statement), null, block.nesting));
        }
      }
    } else if (options.says("as") && options.has(options.find("as") + 1, Token.Type.STRING)) {
      String language = options.value(options.find("language") + 1).toLowerCase(Locale.ROOT);
      block.take(
          sql,
          options.at(options.find("as") + 1),
          language.equals("plpgsql") || language.equals("sql"));
    }
    return block.body;
  }

  private void take(Sql outer, Phrase code, boolean readable) {
    Optional<List<Sql>> pieces =
        readable ? cut(code.value(0), outer.lineOf(code)) : Optional.empty();
    pieces.ifPresentOrElse(all -> all.forEach(this::takePiece), () -> addUnknown(outer, code));
  }

  /** Empty if it cannot be read, which PostgreSQL will report. */
  private Optional<List<Sql>> cut(String code, int line) {
    try {
      return nesting > MOST_NESTING
          ? Optional.empty()
          : Optional.of(Lexer.statements(new Lexer(code, line, nesting)).toList());
    } catch (Refused unreadable) {
      return Optional.empty();
    }
  }

  /** What stands between two semicolons: words of control, and then a statement. */
  private void takePiece(Sql piece) {
    Cursor in = new Cursor(piece.phrase());
    loops |= piece.phrase().says("loop");
    calls.addAll(new Expression(piece.phrase()).calls());
    try {
      skipControl(piece, in);
      Phrase statement = in.rest();
      if (statement.isEmpty()) {
        return;
      }
      if (statement.is(0, "execute")) {
        takeComputed(piece, statement.from(1));
      } else if (declaring || statement.isAny(0, OWN) || statement.isAny(1, ":", "=", ".", "[")) {
        takeCode(piece, statement);
      } else {
        body.add(new Sql(statement, piece.lineOf(statement), null, nesting));
      }
    } catch (Cursor.Unreadable e) {
      addUnknown(piece, piece.phrase());
    }
  }

  private void skipControl(Sql piece, Cursor in) {
    while (true) {
      if (in.take("<", "<")) {
        in.identifier();
        in.expect(">", ">");
      } else if (in.take("#")) {
        in.token();
        in.token();
      } else if (in.seesAny("declare", "begin")) {
        declaring = in.keyword().equals("declare");
      } else if (declaring) {
        return;
      } else if (in.takeAny("if", "elsif", "elseif", "when", "case")) {
        takeCode(piece, in.until("then"));
        in.expect("then");
      } else if (in.takeAny("while", "for", "foreach")) {
        takeCode(piece, in.until("loop"));
        in.expect("loop");
      } else if (!in.takeAny("else", "loop", "exception")) {
        return;
      }
    }
  }

  /** A condition, a loop or an assignment may hold a query. */
  private void takeCode(Sql piece, Phrase code) {
    if (code.says("execute")) {
      takeComputed(piece, code.from(code.find("execute") + 1));
      return;
    }
    Query query = Queries.within(code);
    if (!query.sources().isEmpty() || !query.writes().isEmpty()) {
      body.add(new Sql(code, piece.lineOf(code), query));
    }
  }

  private void takeComputed(Sql piece, Phrase after) {
    Phrase text = new Cursor(after).until("into", "using");
    Cursor.require(!text.isEmpty());
    cut(template(text), piece.lineOf(text))
        .ifPresentOrElse(body::addAll, () -> addUnknown(piece, text));
  }

  /** The text that an expression gives, with a mark for each piece that is no literal. */
  private static String template(Phrase expression) {
    StringBuilder text = new StringBuilder();
    for (Phrase piece : expression.split("|")) {
      Cursor in = new Cursor(piece);
      in.take("pg_catalog", ".");
      if (new Expression(piece).isString()) {
        text.append(piece.value(0));
      } else if (in.take("format", "(") && in.seesString() && in.ahead().isAny(1, ",", ")")) {
        text.append(formatted(piece.inside(piece.find("(")).split(",")));
      } else if (!piece.isEmpty()) {
        text.append(
            in.seesAny("quote_literal", "quote_nullable") ? "'" + COMPUTED + "'" : COMPUTED);
      }
    }
    return text.toString();
  }

  private static String formatted(List<Phrase> arguments) {
    return PLACEHOLDER
        .matcher(arguments.get(0).value(0))
        .replaceAll(
            found ->
                switch (found.group(1)) {
                  case "%" -> "%";
                  case "L" -> "'" + COMPUTED + "'";
                  default -> COMPUTED;
                });
  }

  private void addUnknown(Sql outer, Phrase part) {
    body.add(new Sql(part, outer.lineOf(part), new Command.Unknown()));
  }
}
