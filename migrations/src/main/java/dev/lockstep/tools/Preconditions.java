package dev.lockstep.tools;

import dev.lockstep.input.Quoting;
import dev.lockstep.input.Refused;
import dev.lockstep.plan.Planner;
import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.sql.Lexer;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BiFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A change set's preconditions, as a DO block. Each node checks them for itself, in the change
 * set's own transaction, as Liquibase does for each database.
 */
final class Preconditions {
  private static final Pattern CHECK = Pattern.compile("-([\\w-]+)\\s+(.*?)\\s*");
  private static final Pattern EXPECTED =
      Pattern.compile("(?i)(?:expectedResult:)?(\\w+|'[^']+'|\"[^\"]+\")\\s+(.*?)[\\s;]*");

  private final Path path;
  private final Map<Integer, String> checks = new TreeMap<>();
  private Attributes handling;

  Preconditions(Path path) {
    this.path = path;
    handling = new Attributes(path, Map.of());
  }

  void handleBy(Attributes attributes) {
    handling = attributes;
  }

  void add(int line, String rest) {
    checks.put(line, rest);
  }

  /** The result has the lines of {@code sql}, which begins at {@code firstLine}. */
  String guard(String sql, int firstLine, BiFunction<Integer, String, String> fill) {
    if (checks.isEmpty()) {
      return sql;
    }
    handling.requireOnly("onFail|onError|onFailMessage|onErrorMessage|onSqlOutput|onUpdateSql");
    String onFail = reaction("onFail");
    String onError = reaction("onError");
    StringBuilder code =
        new StringBuilder("DECLARE lockstep_failed text; lockstep_got text; BEGIN BEGIN ");
    checks.forEach(
        (line, check) -> {
          Query query = query(line, fill.apply(line, check));
          code.append("IF lockstep_failed IS NULL THEN EXECUTE ")
              .append(
                  Quoting.literal(
                      "SELECT pg_catalog.format('%s', result) FROM ("
                          + query.sql()
                          + ") checked (result)"))
              .append(" INTO lockstep_got; IF lockstep_got IS DISTINCT FROM ")
              .append(Quoting.literal(query.expected()))
              .append(" THEN lockstep_failed := ")
              .append(
                  Quoting.literal(
                      "the precondition at line "
                          + line
                          + " expects "
                          + query.expected()
                          + ", and got "))
              .append(" || coalesce(lockstep_got, 'no row'); END IF; END IF; ");
        });
    if (!onError.equals("HALT")) {
      // A lock in the way is no answer, and is retried.
      code.append(
              "EXCEPTION WHEN lock_not_available OR deadlock_detected THEN RAISE; WHEN OTHERS THEN ")
          .append(onError.equals("MARK_RAN") ? "RETURN; " : "NULL; ");
    }
    String message =
        handling.text("onFailMessage").isEmpty()
            ? "lockstep_failed"
            : Quoting.literal(handling.text("onFailMessage"));
    code.append("END; IF lockstep_failed IS NOT NULL THEN ")
        .append(
            onFail.equals("HALT")
                ? "RAISE USING MESSAGE = " + message + "; "
                : onFail.equals("MARK_RAN") ? "RETURN; " : "NULL; ")
        .append("END IF; ");
    return onFail.equals("MARK_RAN") || onError.equals("MARK_RAN")
        ? "DO " + Quoting.dollars(code + executed(sql, firstLine) + " END") + ";"
        : "DO " + Quoting.dollars(code + "END") + "; " + sql;
  }

  private String reaction(String name) {
    String reaction =
        handling.text(name).isEmpty() ? "HALT" : handling.text(name).toUpperCase(Locale.ROOT);
    if (!Set.of("HALT", "MARK_RAN", "WARN").contains(reaction)) {
      throw handling.refused(
          "Lockstep cannot follow "
              + name
              + ":"
              + handling.text(name)
              + ", because a change set is applied on every node or on none; use HALT or MARK_RAN, or pass over it with --mark-applied");
    }
    return reaction;
  }

  private record Query(String sql, String expected) {}

  private Query query(int line, String written) {
    Matcher check = CHECK.matcher(written);
    String kind = check.matches() ? check.group(1).toLowerCase(Locale.ROOT) : "";
    Matcher expected = EXPECTED.matcher(kind.isEmpty() ? "" : check.group(2));
    if (kind.equals("sql-check") && expected.matches() && Lexer.isComplete(expected.group(2))) {
      return new Query(expected.group(2), Attributes.unquoted(expected.group(1)));
    }
    Attributes named = new Attributes(path, line, kind.isEmpty() ? "" : check.group(2));
    String name = named.text(kind.replace("-exists", ""));
    if (!kind.matches("(table|view)-exists") || name.isEmpty()) {
      throw named.refused(
          "Lockstep cannot follow this precondition; write it as --precondition-sql-check expectedResult:VALUE QUERY, with no comment after it");
    }
    return new Query(
        "SELECT pg_catalog.count(*) > 0 FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace WHERE relkind IN "
            + (kind.startsWith("table") ? "('r', 'p')" : "('v')")
            + " AND pg_catalog.lower(relname) = pg_catalog.lower("
            + Quoting.literal(name)
            + ") AND pg_catalog.lower(nspname) = pg_catalog.lower("
            + (named.text("schema").isEmpty()
                ? "current_schema"
                : Quoting.literal(named.text("schema")))
            + ")",
        "t");
  }

  /** Each statement as an EXECUTE in its own place, so that an error names its line. */
  private String executed(String sql, int firstLine) {
    StringBuilder code = new StringBuilder();
    int from = 0;
    try {
      for (Statement statement : Planner.planMigration(sql, false, false).get(0).getStatements()) {
        if (statement.getTreatment() != Treatment.ORDINARY || statement.getData() != null) {
          throw new FilesRefused(
              path,
              firstLine - 1 + statement.getLine(),
              "this statement cannot be skipped on some nodes, as MARK_RAN asks; use IF NOT EXISTS or IF EXISTS in place of the precondition");
        }
        code.append(Body.blank(sql.substring(from, statement.getStart())))
            .append("EXECUTE ")
            .append(Quoting.dollars(sql.substring(statement.getStart(), statement.getEnd())))
            .append(';');
        from = statement.getEnd();
      }
    } catch (Refused e) {
      Integer line = e.refusal().getLine();
      throw new FilesRefused(
          path, line == null ? null : firstLine - 1 + line, e.refusal().getMessage());
    }
    return code + Body.blank(sql.substring(from));
  }
}
