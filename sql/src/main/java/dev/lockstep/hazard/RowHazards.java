package dev.lockstep.hazard;

import dev.lockstep.sql.Builtins;
import dev.lockstep.sql.Lock;
import dev.lockstep.sql.Name;
import dev.lockstep.sql.Query;
import dev.lockstep.sql.RowCommand;
import dev.lockstep.sql.Term;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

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
    if (write.verb() == Query.Verb.MERGE) {
      read.put(table, Hazard.Work.MAY_SCAN);
      lookAtMerge(query, write);
    }
    if (write.verb() != Query.Verb.UPDATE && write.verb() != Query.Verb.DELETE) {
      return;
    }
    List<Term> terms = write.terms();
    boolean all = terms.isEmpty();
    findings.lookThrough(table);
    if (all && write.verb() == Query.Verb.DELETE) {
      findings.assumeOld(table, "");
    }
    findings.lock(table, Lock.ROW_EXCLUSIVE);
    if (all && write.verb() == Query.Verb.DELETE) {
      findings.add(
          Hazard.Type.DATA_LOSS,
          "it deletes every row of " + table,
          Advice.CONFIRM,
          table,
          Hazard.Work.SCAN);
    } else if (write.verb() == Query.Verb.UPDATE
        && (write.mayReachAllRows()
            || (write.joins()
                && !sources(query).isEmpty()
                && terms.stream().allMatch(term -> term.form() == Term.Form.EQUALS_COLUMN)))) {
      findings.add(
          Hazard.Type.WHOLE_TABLE_UPDATE,
          "it " + (all ? "locks" : "may lock") + " every row of " + table + " until the commit",
          Advice.BATCHES,
          table,
          all ? Hazard.Work.SCAN : Hazard.Work.MAY_SCAN);
    }
    // With a second table, the key in the condition may be that one's.
    if (write.joins() || !isByKey(table, terms)) {
      read.put(table, all ? Hazard.Work.SCAN : Hazard.Work.MAY_SCAN);
    }
  }

  private void lookAtMerge(Query query, Query.Write merge) {
    Name table = merge.table().name();
    findings.lookThrough(table);
    if (merge.merges().contains(Query.Verb.DELETE)) {
      findings.assumeOld(table, "");
      findings.lock(table, Lock.ROW_EXCLUSIVE);
      findings.add(
          Hazard.Type.DATA_LOSS,
          "it may delete every row of " + table,
          Advice.CONFIRM,
          table,
          Hazard.Work.MAY_SCAN);
    } else if (merge.merges().contains(Query.Verb.UPDATE) && !sources(query).isEmpty()) {
      findings.lock(table, Lock.ROW_EXCLUSIVE);
      findings.add(
          Hazard.Type.WHOLE_TABLE_UPDATE,
          "it may lock every row of " + table + " until the commit",
          Advice.BATCHES,
          table,
          Hazard.Work.MAY_SCAN);
    }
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

  /** Whether the condition picks single rows by literal values of a unique column. */
  private boolean isByKey(Name table, List<Term> condition) {
    return condition.stream()
        .anyMatch(
            term ->
                term.form() == Term.Form.EQUALS_LITERAL
                    && findings.schema.table(table).keys.contains(term.column()));
  }
}
