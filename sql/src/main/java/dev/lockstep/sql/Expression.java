package dev.lockstep.sql;

import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * An expression or a clause. It has no tree, but answers what the planner and the workers need to
 * know.
 */
public final class Expression {
  /** Words of the grammar that a parenthesis may follow. */
  private static final Set<String> SYNTAX =
      Builtins.words(
          """
          all and any array as asymmetric between by case cast check coalesce conflict cube default distinct else elsif escape
          except exclude exists extract filter for from greatest group grouping having if ilike in include insert intersect interval join key
          lateral least like limit materialized not nullif offset on operator or over overlaps perform position return returning rollup row select
          sets some symmetric then to trim union unique using values variadic varying when where while with zone
          """);

  private static final Set<String> SYSTEM_COLUMNS =
      Builtins.words("ctid tableoid xmin xmax cmin cmax");
  private static final int MOST_NESTING = 10;

  private final Phrase phrase;

  Expression(Phrase phrase) {
    this.phrase = phrase;
  }

  /** For text that stands alone, such as what PostgreSQL prints. */
  public static Expression of(String text) {
    return new Expression(
        Lexer.statements(text)
            .findFirst()
            .map(Sql::phrase)
            .orElseGet(() -> new Phrase(text, List.of())));
  }

  Phrase phrase() {
    return phrase;
  }

  public String text() {
    return phrase.text();
  }

  /** Every word and quoted name. */
  public List<String> names() {
    return phrase.names();
  }

  /** Its strings and numbers. */
  public List<String> literals() {
    return phrase.literals().toList();
  }

  public boolean isNull() {
    return phrase.is(0, "null") && (phrase.size() == 1 || phrase.is(1, ":", ":"));
  }

  /** Whether it is one literal, with no type. */
  public boolean isConstant() {
    return phrase.size() == 1 && (phrase.isLiteral(0) || phrase.isAny(0, "true", "false", "null"));
  }

  /** Whether it is one string, with no type. */
  public boolean isString() {
    return phrase.size() == 1 && phrase.has(0, Token.Type.STRING);
  }

  /** The qualified name with which it begins, as an object's identity does. */
  public Optional<Name> leadingName() {
    int length = columnLength(phrase);
    return length == 0 ? Optional.empty() : Optional.of(new Cursor(phrase.slice(0, length)).name());
  }

  /** As a type: the numbers in its parentheses. There are none if anything else stands there. */
  public List<Long> modifiers() {
    List<Long> numbers = new ArrayList<>();
    for (Phrase item : phrase.inside(phrase.find("(")).split(",")) {
      Phrase digits = item.from(item.is(0, "-") ? 1 : 0);
      if (digits.size() != 1
          || !digits.has(0, Token.Type.OTHER)
          || !digits.isLiteral(0)
          || digits.text().length() > 9) {
        return List.of();
      }
      numbers.add(Long.parseLong(digits.text()) * (item.size() > 1 ? -1 : 1));
    }
    return numbers;
  }

  /** Whether it is that column, bare or cast to this type. */
  boolean onlyCasts(String column, TypeName type) {
    Phrase bare = phrase;
    while (bare.is(0, "(") && bare.inside(0).size() == bare.size() - 2) {
      bare = bare.inside(0);
    }
    boolean spelledOut = bare.is(0, "cast", "(") && bare.inside(1).size() == bare.size() - 3;
    Phrase cast = spelledOut ? bare.inside(1) : bare;
    return cast.isName(0)
        && cast.value(0).equals(column)
        && (cast.size() == 1
            || ((spelledOut ? cast.is(1, "as") : cast.is(1, ":", ":"))
                && cast.from(spelledOut ? 2 : 3).text().equalsIgnoreCase(type.text())));
  }

  /** The functions that it calls by name, each once. */
  public List<Name> calls() {
    Set<Name> calls = new LinkedHashSet<>();
    for (int i = 0; i < phrase.size(); i++) {
      if (!phrase.isName(i)) {
        continue;
      }
      String name = phrase.value(i);
      boolean qualified = phrase.is(i - 1, ".");
      boolean bare = !qualified && phrase.has(i, Token.Type.WORD);
      if (bare && Builtins.CLOCK_WORDS.contains(name)) {
        calls.add(Name.of(name));
      } else if (phrase.is(i + 1, "(")
          && !(bare && SYNTAX.contains(name))
          && !namesNoFunction(qualified ? i - 2 : i)) {
        calls.add(qualified ? Name.of(phrase.value(i - 2), name) : Name.of(name));
      }
    }
    return List.copyOf(calls);
  }

  /** A type has modifiers in parentheses, and a table, an alias or an update its columns. */
  private boolean namesNoFunction(int position) {
    if (phrase.is(position - 1, ")")) {
      int open = phrase.opening(position - 1);
      return !phrase.is(open - 2, "distinct", "on") && !phrase.is(open - 1, "operator");
    }
    return phrase.is(position - 2, ":", ":")
        || phrase.isAny(position - 1, "as", "into", "with", "recursive", "ordinality")
        || (phrase.is(position, "set")
            && phrase.is(position + phrase.inside(position + 1).size() + 3, "="));
  }

  /**
   * Whether it has no query, no other table and no system column, and does not take the row as a
   * whole.
   */
  public boolean readsOnlyColumnsOf(String table) {
    return IntStream.range(0, phrase.size())
        .filter(phrase::isName)
        .noneMatch(
            i ->
                phrase.isAny(i, "select", "table", "values")
                    || SYSTEM_COLUMNS.contains(phrase.value(i))
                    || (phrase.value(i).equals(table)
                        && (phrase.is(i - 1, ".")
                            || !phrase.is(i + 1, ".")
                            || phrase.is(i + 2, "*"))));
  }

  /** As a condition: all that must hold. There is nothing if it is plainly true. */
  public List<Term> terms() {
    return terms(phrase, 0);
  }

  private static List<Term> terms(Phrase condition, int nesting) {
    if (condition.says("or") || condition.says("case") || nesting > MOST_NESTING) {
      return List.of(Term.OTHER);
    }
    List<Term> terms = new ArrayList<>();
    for (Phrase term : condition.split("and")) {
      if (term.is(0, "(") && term.inside(0).size() == term.size() - 2) {
        terms.addAll(terms(term.inside(0), nesting + 1));
      } else if (!isTrue(term)) {
        terms.add(term(term));
      }
    }
    return terms;
  }

  private static boolean isTrue(Phrase term) {
    return (term.size() == 1 && term.is(0, "true"))
        || (term.size() == 3
            && term.isLiteral(0)
            && term.is(1, "=")
            && term.at(0).text().equals(term.at(2).text()));
  }

  private static Term term(Phrase term) {
    int length = columnLength(term);
    Phrase test = term.from(length);
    Term.Form form = Term.Form.OTHER;
    if (length == 0) {
      return Term.OTHER;
    } else if (test.size() == 2 && test.is(0, "is", "null")) {
      form = Term.Form.IS_NULL;
    } else if (test.size() == 3 && test.is(0, "is", "not", "null")) {
      form = Term.Form.IS_NOT_NULL;
    } else if ((test.is(0, "=") && isValue(test.from(1)))
        || (test.is(0, "in", "(")
            && test.inside(1).size() == test.size() - 3
            && test.inside(1).split(",").stream().allMatch(Expression::isValue))) {
      form = Term.Form.EQUALS_LITERAL;
    } else if (test.is(0, "=")
        && test.size() > 1
        && columnLength(test.from(1)) == test.size() - 1) {
      form = Term.Form.EQUALS_COLUMN;
    }
    return new Term(
        form,
        term.value(length - 3),
        term.value(length - 1),
        form == Term.Form.EQUALS_COLUMN ? new Cursor(test.from(1)).name().parts() : List.of());
  }

  /** A literal, perhaps with a sign or a cast. */
  private static boolean isValue(Phrase value) {
    return value.isLiteral(value.is(0, "-") ? 1 : 0)
        && IntStream.range(0, value.size())
            .takeWhile(i -> !value.is(i, ":", ":"))
            .noneMatch(value::isName);
  }

  /** How many tokens the qualified name at its start has. */
  private static int columnLength(Phrase phrase) {
    int last = 0;
    while (phrase.isName(last) && phrase.is(last + 1, ".")) {
      last += 2;
    }
    return phrase.isName(last) ? last + 1 : 0;
  }
}
