package dev.lockstep.plan;

import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;

/** The hazards in the actions of an ALTER TABLE on a table that may have rows. */
final class TableHazards {
  static final String VALIDATE_LATER =
      "Add it NOT VALID, and VALIDATE CONSTRAINT in a later saga, which does not block writes.";

  private final Sql sql;
  private final String table;
  private final Set<String> created;
  private final List<Hazard> found;
  private int start;
  private int end;

  TableHazards(Sql sql, String table, Set<String> created, List<Hazard> found) {
    this.sql = sql;
    this.table = table;
    this.created = created;
    this.found = found;
  }

  void look(int first) {
    for (start = first; start > 0 && start < sql.size(); start = end + 1) {
      end =
          IntStream.range(start, sql.size())
              .filter(i -> sql.isOutside(i, ","))
              .findFirst()
              .orElse(sql.size());
      lookAtAction();
    }
  }

  private void lookAtAction() {
    int subject = start + (sql.is(start + 1, "column") ? 2 : 1);
    if (sql.is(start, "add")
        && sql.isAny(
            start + 1, "constraint", "check", "foreign", "unique", "primary", "exclude", "not")) {
      lookAtConstraint();
    } else if (sql.is(start, "add")) {
      lookAtNewColumn(subject + (sql.is(subject, "if", "not", "exists") ? 3 : 0));
    } else if (sql.is(start, "drop") && !sql.is(start + 1, "constraint")) {
      String column = table + "." + sql.value(subject + (sql.is(subject, "if", "exists") ? 2 : 0));
      if (!created.contains(column)) {
        add(
            Hazard.Type.BREAKS_CLIENTS,
            "dropping column " + column + " breaks the clients that read or write it",
            "Deploy clients that no longer use it first, and drop it in a later release.");
      }
    } else if (sql.is(start, "alter")
        && (sql.is(subject + 1, "type") || sql.is(subject + 1, "set", "data", "type"))) {
      add(
          Hazard.Type.TYPE_CHANGE,
          "changing the type of "
              + table
              + "."
              + sql.value(subject)
              + " may rewrite the table while all access is blocked, and breaks prepared statements",
          "Add a new column, fill it in batches, and switch to it. submit --dry-run shows whether this change rewrites.");
    } else if (sql.is(start, "alter") && sql.is(subject + 1, "set", "not", "null")) {
      add(
          Hazard.Type.SCAN_UNDER_LOCK,
          "SET NOT NULL scans "
              + table
              + " while all access is blocked, unless a valid CHECK proves it",
          "Add CHECK ("
              + sql.value(subject)
              + " IS NOT NULL) NOT VALID, validate it in a later saga, and then SET NOT NULL.");
    } else if (sql.is(start, "attach", "partition")
        && !created.contains(sql.qualifiedName(start + 2))) {
      add(
          Hazard.Type.SCAN_UNDER_LOCK,
          "attaching scans " + sql.qualifiedName(start + 2) + " while all access to it is blocked",
          "Give it a valid CHECK that matches the bounds, in an earlier saga.");
    } else if (sql.is(start, "validate") && created.contains(table + " " + sql.value(start + 2))) {
      add(
          Hazard.Type.SCAN_UNDER_LOCK,
          "validating in the same transaction scans "
              + table
              + " under the lock that adding the constraint took",
          "Move VALIDATE CONSTRAINT to a later saga.");
    } else if (sql.is(start, "set")
        && sql.isAny(start + 1, "tablespace", "logged", "unlogged", "access")) {
      rewrites("Copy the rows into a new table in batches, and swap the two.");
    }
  }

  private void lookAtConstraint() {
    int kind = start + (sql.is(start + 1, "constraint") ? 3 : 1);
    if (has("not", "valid")) {
      created.add(table + " " + sql.value(start + 2));
    } else if (sql.isAny(kind, "check", "foreign", "not")) {
      add(
          Hazard.Type.SCAN_UNDER_LOCK,
          "adding this constraint scans " + table + " while writes are blocked",
          VALIDATE_LATER);
    } else if (!sql.is(kind + (sql.is(kind, "primary") ? 2 : 1), "using", "index")) {
      buildsIndex();
    }
  }

  private void lookAtNewColumn(int name) {
    created.add(table + "." + sql.value(name));
    boolean numbered =
        sql.isAny(name + 1, "serial", "bigserial", "smallserial", "serial2", "serial4", "serial8")
            || has("as", "identity");
    if (numbered
        || has("stored")
        || (has("default")
            && IntStream.range(start, end)
                .anyMatch(i -> Hazards.callsVolatile(sql, i) || sql.is(i, "nextval", "(")))) {
      rewrites(
          "Add the column without a computed value, set its default afterwards, and fill the old rows in batches.");
    }
    if (has("unique") || has("primary", "key")) {
      buildsIndex();
    }
    if (has("check") || (has("references") && has("default"))) {
      add(
          Hazard.Type.SCAN_UNDER_LOCK,
          "the new column's constraint scans " + table + " while all access is blocked",
          VALIDATE_LATER);
    }
  }

  private void buildsIndex() {
    add(
        Hazard.Type.BLOCKING_INDEX,
        "this constraint builds an index while all access to " + table + " is blocked",
        "CREATE UNIQUE INDEX CONCURRENTLY first, and then ADD CONSTRAINT ... USING INDEX; the two can be one saga.");
  }

  private void rewrites(String safer) {
    add(Hazard.Type.TABLE_REWRITE, "it rewrites " + table + " while all access is blocked", safer);
  }

  private boolean has(String... words) {
    return IntStream.range(start, end).anyMatch(i -> sql.isOutside(i, words));
  }

  private void add(Hazard.Type type, String message, String safer) {
    found.add(new Hazard(type, sql.line(), message, safer));
  }
}
