package dev.lockstep.sql;

import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/**
 * Definitions as PostgreSQL prints them. Read again, two of its forms give another tree than the
 * one that was printed, and so another dump.
 */
public final class Printed {
  private record Edit(int start, int end, String text) {}

  private Printed() {}

  /** One statement, in words that give the very tree again. */
  public static String exactly(String statement) {
    if (!statement.contains("ARRAY[")
        && !statement.contains(" AND ")
        && !statement.contains(" OR ")) {
      return statement;
    }
    Phrase phrase = Lexer.alone(statement, 1).phrase();
    List<Edit> edits = new ArrayList<>();
    for (int i = 0; i < phrase.size(); i++) {
      if (phrase.isAny(i, "any", "all") && phrase.is(i + 1, "(", "(", "array", "[")) {
        // The cast was implicit, as in IN on a varchar. Written out, it would move to the elements.
        Phrase cast = phrase.inside(i + 1).from(phrase.inside(i + 2).size() + 2);
        if (cast.is(0, ":", ":") && cast.is(cast.size() - 2, "[", "]")) {
          edits.add(new Edit(cast.start(), cast.end(), ""));
        }
      } else if (phrase.is(i, "(", "(")) {
        // The parser would merge the two, as after BETWEEN. A cast that does nothing parts them.
        Phrase inner = phrase.inside(i + 1);
        int after = i + inner.size() + 3;
        if ((phrase.is(after, "and") && inner.says("and"))
            || (phrase.is(after, "or") && inner.says("or"))) {
          int end = phrase.at(after - 1).end();
          edits.add(new Edit(end, end, "::pg_catalog.bool"));
        }
      }
    }
    edits.sort(Comparator.comparingInt(Edit::start).reversed());
    StringBuilder text = new StringBuilder(statement);
    edits.forEach(edit -> text.replace(edit.start(), edit.end(), edit.text()));
    return text.toString();
  }
}
