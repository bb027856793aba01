package dev.lockstep.plan;

import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Looks into the PL/pgSQL of a DO block. SQL that the block puts together stays unseen. */
public final class Blocks {
  private static final String[] VERBS = {
    "alter",
    "create",
    "drop",
    "insert",
    "update",
    "delete",
    "merge",
    "with",
    "truncate",
    "lock",
    "commit",
    "rollback",
    "vacuum",
    "reindex",
    "cluster",
    "refresh",
    "call",
    "select",
    "perform",
    "execute"
  };

  private Blocks() {}

  /**
   * The SQL statements of a block, with their lines in the script, whichever branch they are in.
   */
  public static List<Sql> statements(Sql sql) {
    int language = sql.is(0, "do") ? sql.find("language") : -1;
    int body = language == 1 ? 3 : 1;
    if (!sql.is(0, "do")
        || !sql.has(body, Token.Type.STRING)
        || (language > 0 && !sql.value(language + 1).equalsIgnoreCase("plpgsql"))) {
      return List.of();
    }
    try {
      return inString(sql, body).flatMap(Blocks::afterControlWords).toList();
    } catch (ScriptRefused unreadable) {
      // PostgreSQL reports it.
      return List.of();
    }
  }

  private static Stream<Sql> inString(Sql sql, int position) {
    String quoted = sql.text(position, position + 1);
    int tag = quoted.indexOf('$', 1) + 1;
    String code =
        quoted.startsWith("$")
            ? quoted.substring(tag, quoted.length() - tag)
            : quoted.startsWith("'") ? sql.value(position) : "";
    return Lexer.statements(new Lexer(code, sql.lineOf(position)));
  }

  private static Stream<Sql> afterControlWords(Sql piece) {
    int verb =
        IntStream.range(0, piece.size())
            .filter(
                i ->
                    piece.isAny(i, VERBS)
                        && !piece.isAny(i + 1, ":", "=", ".")
                        && (i == 0
                            || (piece.depth(i) == 0
                                && piece.isAny(i - 1, "begin", "then", "else", "loop"))))
            .findFirst()
            .orElse(piece.size());
    // A condition, a loop or an assignment before it may hold a query.
    Stream<Sql> queries =
        IntStream.range(1, verb)
            .filter(i -> piece.is(i, "select"))
            .limit(1)
            .mapToObj(i -> piece.statementAt(i).slice(0, verb - i));
    if (piece.is(verb, "execute")) {
      return Stream.concat(
          queries,
          piece.size() == verb + 2 && piece.has(verb + 1, Token.Type.STRING)
              ? inString(piece, verb + 1)
              : Stream.empty());
    }
    return verb == piece.size()
        ? queries
        : Stream.concat(queries, Stream.of(piece.statementAt(verb)));
  }

  /** A block that has one cannot run within a transaction. */
  static Optional<Sql> firstCommit(Sql sql) {
    return statements(sql).stream()
        .filter(
            inner ->
                inner.isAny(0, "commit", "rollback") && (inner.size() == 1 || inner.is(1, "and")))
        .findFirst();
  }

  /** Refuses the statements that PostgreSQL never runs in a block. */
  static void check(Sql sql) {
    for (Sql inner : statements(sql)) {

      if (Heads.isUpkeep(inner) || Targets.read(inner).isPresent()) {
        throw inner.refused(
            "PostgreSQL does not run this statement inside a DO block; write it outside the block");
      }
    }
  }
}
