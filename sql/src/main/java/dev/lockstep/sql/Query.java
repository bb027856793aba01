package dev.lockstep.sql;

import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A query, a write or a call, with the queries and writes inside it.
 *
 * @param writes the statement's own comes last
 * @param sources the tables that it reads, other than through a write of theirs
 * @param defines whether it has {@code WITH}
 * @param usesIndexes whether it has {@code ON CONFLICT}, whose result depends on the indexes
 */
public record Query(
    Verb verb,
    List<Write> writes,
    List<Source> sources,
    List<Name> calls,
    boolean defines,
    boolean usesIndexes)
    implements RowCommand {
  public enum Verb {
    SELECT,
    CALL,
    INSERT,
    UPDATE,
    DELETE,
    MERGE,
    /** It is explained, prepared or declared as a cursor, so it may not run. */
    QUOTED
  }

  /** {@code filter} is the condition, if one follows the table directly. */
  public record Source(Name table, String alias, List<Term> filter) {}

  /**
   * A change to the rows of one table.
   *
   * @param alias what the statement calls the table
   * @param assignments of an update; none unless each sets one whole column to an expression
   * @param columns all that an update sets, wholly or in part
   * @param condition of a merge, that of its join, unless it also reaches the rows that do not
   *     match
   * @param joined what follows {@code FROM} or {@code USING}
   * @param changesRows whether it updates or deletes any
   * @param merges what a merge does to the table's rows in a branch that has no condition of its
   *     own
   */
  public record Write(
      Verb verb,
      Relation table,
      String alias,
      List<Assignment> assignments,
      List<String> columns,
      @Nullable Expression condition,
      @Nullable Expression joined,
      boolean changesRows,
      boolean returns,
      Set<Verb> merges) {
    public boolean joins() {
      return joined != null;
    }

    public List<Term> terms() {
      return condition == null ? List.of() : condition.terms();
    }

    /** A query for the rows that it reaches, and perhaps others. */
    public String selection() {
      return "SELECT FROM "
          + (table.only() ? "ONLY " : "")
          + table.name().quoted()
          + " AS "
          + Name.quote(alias)
          + (condition == null
              ? ""
              : (joined == null ? "" : ", " + joined.text()) + " WHERE " + condition.text());
    }

    /** Whether it has no condition, or only asks whether a column is null. */
    public boolean mayReachAllRows() {
      List<Term> terms = terms();
      return terms.isEmpty() || (terms.size() == 1 && terms.get(0).form() == Term.Form.IS_NULL);
    }
  }

  public record Assignment(String column, Expression value) {}

  @Override
  public Effects effects() {
    return Effects.writing(writes.stream().map(write -> write.table().name()).toList());
  }
}
