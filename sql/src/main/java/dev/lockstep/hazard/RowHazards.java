package dev.lockstep.hazard;

import static java.util.Objects.requireNonNull;

import dev.lockstep.sql.Builtins;
import dev.lockstep.sql.Lock;
import dev.lockstep.sql.Name;
import dev.lockstep.sql.Query;
import dev.lockstep.sql.RowCommand;
import dev.lockstep.sql.Term;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** The hazards of statements that read, write or lock rows. */
final class RowHazards {
  /** PostgreSQL's own that return at once, beside its stable ones. */
  private static final Set<String> QUICK =
      Set.of("set_config", "setval", "nextval", "count", "min", "max");

  private final Findings findings;

  RowHazards(Findings findings) {
    this.findings = findings;
  }

  void look(RowCommand command) {
    if (command instanceof Query query) {
      lookAtQuery(query);
    } else if (command instanceof RowCommand.Copy copy && copy.query() != null) {
      lookAtQuery(copy.query());
    } else if (command instanceof RowCommand.Truncate truncate) {
      truncate.tables().forEach(table -> lookAtTruncate(table, truncate.cascade()));
    } else if (command instanceof RowCommand.Refresh refresh) {
      lookAtRefresh(refresh);
    } else if (command instanceof RowCommand.LockTables locking && locking.lock() != null) {
      Lock lock = locking.lock();
      locking.tables().forEach(table -> findings.lock(table, lock));
    }
  }

  /** For a CREATE with a query. */
  void fill(Name table, Query query) {
    lookAtQuery(query);
    if (!sources(query).isEmpty()) {
      findings.fill(table);
    }
  }

  private void lookAtQuery(Query query) {
    Map<Name, Hazard.Work> read = new LinkedHashMap<>();
    query.writes().forEach(write -> lookAtWrite(query, write, read));
    sources(query).forEach(table -> read.putIfAbsent(table, Hazard.Work.MAY_SCAN));
    read.keySet().removeIf(table -> !mayBeLarge(table));
    if (read.isEmpty()) {
      query.calls().stream()
          .filter(
              call ->
                  query.verb() == Query.Verb.CALL
                      || (query.writes().isEmpty()
                          && query.sources().isEmpty()
                          && mayTakeLong(call)))
          .findFirst()
          .ifPresent(
              call ->
                  findings.addIfLocked(
                      "it runs " + call + ", which may take long,",
                      List.of(),
                      Hazard.Work.MAY_SCAN));
      return;
    }
    query.writes().stream()
        .filter(write -> write.verb() == Query.Verb.INSERT)
        .forEach(write -> findings.fill(write.table().name()));
    Map.Entry<Name, Hazard.Work> first = read.entrySet().iterator().next();
    findings.addIfLocked(
        (first.getValue() == Hazard.Work.SCAN ? "it scans " : "it may scan ") + first.getKey(),
        List.copyOf(read.keySet()),
        first.getValue());
  }

  private void lookAtWrite(Query query, Query.Write write, Map<Name, Hazard.Work> read) {
    Name table = write.table().name();
    boolean merges = write.verb() == Query.Verb.MERGE;
    boolean all = !merges && write.terms().isEmpty();
    Hazard.Work work = all ? Hazard.Work.SCAN : Hazard.Work.MAY_SCAN;
    boolean lookUp = isLookUp(query, write);
    if (!lookUp && (merges || write.changesRows())) {
      read.put(table, work);
    }
    if (!write.changesRows()) {
      return;
    }
    boolean empties =
        (all && write.verb() == Query.Verb.DELETE)
            || (write.merges().contains(Query.Verb.DELETE) && !lookUp);
    findings.lookThrough(table);
    if (empties) {
      findings.assumeOld(table, "");
    }
    findings.lock(table, Lock.ROW_EXCLUSIVE);
    if (empties) {
      findings.add(
          Hazard.Type.DATA_LOSS,
          "it " + (all ? "deletes" : "may delete") + " every row of " + table,
          Advice.CONFIRM,
          table,
          work);
    }
    if (!lookUp && !findings.isBackfill()) {
      findings.add(
          Hazard.Type.WHOLE_TABLE_UPDATE,
          (all
                  ? "it locks every row of "
                  : "it does not look its rows up by a unique key, so it may lock many rows of ")
              + table
              + " until the commit",
          findings.wayToBatches(write),
          table,
          work);
    }
  }

  /**
   * Whether it finds its rows by a unique key, whose values are literals or variables, or come from
   * a list.
   */
  private boolean isLookUp(Query query, Query.Write write) {
    boolean listed =
        write.joins()
            && query.sources().isEmpty()
            && Builtins.areAll(
                query.defines() ? query.calls() : requireNonNull(write.joined()).calls());
    Set<String> given = new HashSet<>();
    for (Term term : write.terms()) {
      boolean own = term.table().equals(write.alias()) || term.table().isEmpty();
      boolean otherIsOwn =
          term.other().size() > 1
              && term.other().get(term.other().size() - 2).equals(write.alias());
      if (own
          && (term.form() == Term.Form.EQUALS_LITERAL
              || (findings.hasSingleValues()
                  && !write.joins()
                  && !term.other().isEmpty()
                  && !otherIsOwn
                  && !term.other().equals(List.of(term.column())))
              || (listed && term.other().size() > 1 && !otherIsOwn))) {
        given.add(term.column());
      } else if (listed && !own && otherIsOwn) {
        given.add(term.other().get(term.other().size() - 1));
      }
    }
    return hasKey(write.table().name(), given);
  }

  private void lookAtTruncate(Name table, boolean cascade) {
    if (cascade) {
      // An old table may have come to refer to a new one.
      findings.entrust(table);
    }
    findings.assumeOld(table, "");
    findings.lock(table, Lock.ACCESS_EXCLUSIVE);
    findings.add(
        Hazard.Type.DATA_LOSS,
        "it deletes every row of "
            + table
            + (cascade ? ", and of every table that refers to it" : ""),
        Advice.CONFIRM,
        table,
        Hazard.Work.NONE);
  }

  private void lookAtRefresh(RowCommand.Refresh refresh) {
    Name view = refresh.view();
    if (refresh.concurrently() || !findings.isOld(view)) {
      findings.addIfLocked("it runs the query of " + view, List.of(view), Hazard.Work.MAY_SCAN);
    } else {
      findings.lock(view, Lock.ACCESS_EXCLUSIVE);
      findings.add(
          Hazard.Type.TABLE_REWRITE,
          "it rewrites " + view,
          Advice.CONCURRENT_REFRESH,
          view,
          Hazard.Work.REWRITE);
    }
  }

  /** Those of which it may read many rows. */
  private List<Name> sources(Query query) {
    return query.sources().stream()
        .filter(source -> !isByKey(source.table(), source.filter()) && mayBeLarge(source.table()))
        .map(Query.Source::table)
        .toList();
  }

  private boolean mayBeLarge(Name table) {
    String first = table.parts().get(0);
    return (findings.isOld(table) || findings.isFilled(table))
        && !first.startsWith("pg_")
        && !first.equals("information_schema");
  }

  private static boolean mayTakeLong(Name function) {
    String name = function.last();
    return !Builtins.areAll(List.of(function))
        && !QUICK.contains(name)
        && !name.startsWith("to_reg")
        && (!name.startsWith("pg_") || name.startsWith("pg_sleep"));
  }

  /** Whether the condition picks single rows by literal values of a unique key. */
  private boolean isByKey(Name table, List<Term> condition) {
    return hasKey(
        table,
        condition.stream()
            .filter(term -> term.form() == Term.Form.EQUALS_LITERAL)
            .map(Term::column)
            .collect(Collectors.toSet()));
  }

  private boolean hasKey(Name table, Set<String> columns) {
    return findings.schema.table(table).keys.stream().anyMatch(columns::containsAll);
  }
}
