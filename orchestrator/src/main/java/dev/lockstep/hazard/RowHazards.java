package dev.lockstep.hazard;

import dev.lockstep.plan.Sql;
import java.util.BitSet;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;

/** The hazards of statements that read or write rows. */
final class RowHazards {
  private final Sql sql;
  private final Findings findings;

  RowHazards(Sql sql, Findings findings) {
    this.sql = sql;
    this.findings = findings;
  }

  void look() {
    if (sql.is(0, "truncate")) {
      lookAtTruncate();
      return;
    }
    Map<String, Hazard.Work> read = new LinkedHashMap<>();
    for (int i = 0; i < (sql.is(0, "with") ? sql.size() : 1); i++) {
      if (sql.isAny(i, "update", "delete") && (i == 0 || sql.isAny(i - 1, "(", ")"))) {
        lookAtWrite(sql.rest(i), read);
      }
    }
    if (sql.is(0, "merge", "into")) {
      read.put(sql.qualifiedName(sql.past(2, "only")), Hazard.Work.MAY_SCAN);
    }
    sources().forEach(table -> read.putIfAbsent(table, Hazard.Work.MAY_SCAN));
    read.keySet().removeIf(table -> !mayBeLarge(table));
    if (sql.is(0, "insert", "into") && !read.isEmpty() && !findings.isOld(sql.qualifiedName(2))) {
      findings.filled.add(sql.qualifiedName(2));
    }
    if (!read.isEmpty()) {
      Map.Entry<String, Hazard.Work> first = read.entrySet().iterator().next();
      findings.addIfLocked(
          (first.getValue() == Hazard.Work.SCAN ? "it scans " : "it may scan ") + first.getKey(),
          first.getKey(),
          first.getValue());
    } else if (callsUnknownCode()) {
      findings.addIfLocked(
          "it runs " + sql.qualifiedName(1) + ", which may take long,", "", Hazard.Work.MAY_SCAN);
    }
  }

  /** For a CREATE with a query. */
  void fill(String table) {
    if (!sql.says("with", "no", "data")) {
      look();
      findings.filled.addAll(
          sources().stream().anyMatch(this::mayBeLarge) ? Set.of(table) : Set.of());
    }
  }

  private boolean mayBeLarge(String table) {
    return (findings.isOld(table) || findings.filled.contains(table))
        && !table.matches("pg_.*|information_schema\\..*|");
  }

  private void lookAtTruncate() {
    for (Sql item : sql.from(sql.past(1, "table")).split(",")) {
      String table = item.qualifiedName(item.past(0, "only"));
      findings.assumeOld(table);
      findings.lock(table, Lock.ACCESS_EXCLUSIVE);
      findings.add(
          Hazard.Type.DATA_LOSS,
          "it deletes every row of "
              + table
              + (sql.says("cascade") ? ", and of every table that refers to it" : ""),
          Advice.CONFIRM,
          table,
          Hazard.Work.NONE);
    }
  }

  private void lookAtWrite(Sql write, Map<String, Hazard.Work> read) {
    String table = write.qualifiedName(write.past(write.past(1, "from"), "only"));
    Sql condition =
        write.slice(
            write.says("where") ? write.findOutside("where") + 1 : -1,
            write.says("returning") ? write.findOutside("returning") : write.size());
    boolean all =
        condition.size() == 0
            || (condition.size() == 1 && condition.is(0, "true"))
            || (condition.size() == 3 && condition.is(0, "1", "=", "1"));
    if (all && write.is(0, "delete")) {
      findings.assumeOld(table);
    }
    findings.lock(table, Lock.ROW_EXCLUSIVE);
    if (all && write.is(0, "delete")) {
      findings.add(
          Hazard.Type.DATA_LOSS,
          "it deletes every row of " + table,
          Advice.CONFIRM,
          table,
          Hazard.Work.SCAN);
    } else if (write.is(0, "update")
        && (all
            || (condition.size() == 3 && condition.is(1, "is", "null"))
            || (write.says("from") && isOnlyAJoin(condition)))) {
      findings.add(
          Hazard.Type.WHOLE_TABLE_UPDATE,
          "it " + (all ? "locks" : "may lock") + " every row of " + table + " until the commit",
          Advice.BATCHES,
          table,
          all ? Hazard.Work.SCAN : Hazard.Work.MAY_SCAN);
    }
    // With a second table, the key in the condition may be that one's.
    if (write.says("using")
        || (write.is(0, "update") && write.says("from"))
        || !isByKey(table, condition)) {
      read.put(table, all ? Hazard.Work.SCAN : Hazard.Work.MAY_SCAN);
    }
  }

  private boolean isOnlyAJoin(Sql condition) {
    return sources().stream().anyMatch(this::mayBeLarge)
        && condition.split("and").stream()
            .allMatch(
                term ->
                    term.is(term.afterQualifiedName(0), "=")
                        && term.afterQualifiedName(term.afterQualifiedName(0) + 1) == term.size());
  }

  /** A routine that is not one of PostgreSQL's quick ones. */
  private boolean callsUnknownCode() {
    int open = sql.afterQualifiedName(1);
    String name = sql.value(open - 1);
    return sql.is(0, "call")
        || (sql.isAny(0, "select", "perform")
            && sql.is(open, "(")
            && !Columns.STABLE.contains(name)
            && !name.matches(
                "set_config|setval|nextval|count|exists|coalesce|cast|array|to_reg.*|pg_(?!sleep).*"));
  }

  /** Whether the condition picks single rows by literal values of a unique column. */
  private boolean isByKey(String table, Sql condition) {
    return !condition.says("or")
        && condition.split("and").stream()
            .anyMatch(
                term -> {
                  int operator = term.afterQualifiedName(0);
                  return findings.schema.table(table).keys.contains(term.value(operator - 1))
                      && ((term.is(operator, "=") && KnownTable.isLiteral(term, operator + 1))
                          || (term.is(operator, "in", "(")
                              && KnownTable.isLiteral(term, operator + 2)));
                });
  }

  /**
   * The tables after a FROM, JOIN or USING, other than a DELETE's own and those that the statement
   * defines.
   */
  private Set<String> sources() {
    Set<String> tables = new LinkedHashSet<>();
    Set<String> defined = new HashSet<>();
    // FROM also stands in calls such as extract, whose parentheses hold no query.
    BitSet inQuery = new BitSet();
    for (int i = 0; i < sql.size(); i++) {
      int depth = Math.max(0, sql.depth(i));
      if (sql.is(i, "(")) {
        inQuery.clear(depth + 1);
      } else if (sql.isAny(i, "select", "perform", "update", "delete", "merge")) {
        inQuery.set(depth);
      } else if (sql.is(i, "as") && sql.isAny(i + 1, "(", "materialized", "not")) {
        defined.add(sql.value(i - 1));
      } else if ((sql.is(i, "table") && sql.isAny(i - 1, "as", "("))
          || (inQuery.get(depth)
              && sql.isAny(i, "from", "join", "using")
              && !sql.isAny(i - 1, "distinct", "delete"))) {
        int name = sql.past(sql.past(i + 1, "only"), "lateral");
        String table = sql.qualifiedName(name);
        if (!sql.is(sql.afterQualifiedName(name), "(") && !isByKey(table, lookup(name))) {
          tables.add(table);
        }
      }
    }
    tables.removeAll(defined);
    return tables;
  }

  /** The start of the condition that directly follows a table's name. */
  private Sql lookup(int name) {
    int where = sql.afterQualifiedName(name);
    return sql.slice(
        sql.is(where, "where") && !sql.is(where + 4, "or") ? where + 1 : -1, where + 5);
  }
}
