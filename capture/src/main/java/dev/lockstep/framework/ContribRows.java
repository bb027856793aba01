package dev.lockstep.framework;

import dev.lockstep.connection.Db;
import dev.lockstep.input.Quoting;
import dev.lockstep.sql.ClientSql;
import dev.lockstep.sql.Expression;
import dev.lockstep.sql.Name;
import dev.lockstep.sql.Query;
import dev.lockstep.sql.SessionCommand;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * The rows that Django's own applications keep: content types, permissions and the first site.
 * Django finds them by their ids, which differ between targets. The files find them by their names.
 */
final class ContribRows {
  private static final String TYPES = "django_content_type";
  private static final String PERMISSIONS = "auth_permission";
  private static final String SITES = "django_site";
  static final List<String> TABLES = List.of(TYPES, PERMISSIONS, SITES);

  /** The order gives the rows the ids that Django would give them. */
  private static final String ADD_TYPES =
      """
      INSERT INTO django_content_type (app_label, model)
      SELECT app_label, model FROM (VALUES
        %s
      ) wanted (place, app_label, model)
      WHERE NOT EXISTS (SELECT FROM django_content_type t WHERE t.app_label = wanted.app_label AND t.model = wanted.model)
      ORDER BY place;""";

  /** A content type that is missing gives a null, and so an error. */
  private static final String ADD_PERMISSIONS =
      """
      INSERT INTO auth_permission (content_type_id, codename, name)
      SELECT t.id, wanted.codename, wanted.name FROM (VALUES
        %s
      ) wanted (place, app_label, model, codename, name)
      LEFT JOIN django_content_type t ON t.app_label = wanted.app_label AND t.model = wanted.model
      WHERE NOT EXISTS (SELECT FROM auth_permission p WHERE p.content_type_id = t.id AND p.codename = wanted.codename)
      ORDER BY place;""";

  private static final String RENAME_TYPE =
      """
      -- lockstep: allow whole-table-update, scan-under-lock
      UPDATE django_content_type SET model = %3$s WHERE app_label = %1$s AND model = %2$s
        AND NOT EXISTS (SELECT FROM django_content_type WHERE app_label = %1$s AND model = %3$s);""";

  private static final String REFERRING =
      """
      SELECT relname FROM pg_catalog.pg_constraint JOIN pg_catalog.pg_class c ON c.oid = conrelid
      WHERE confrelid IN (pg_catalog.to_regclass('django_content_type'), pg_catalog.to_regclass('auth_permission'))
      """;

  private static final String BY_ID =
      "it finds content types or permissions by ids that PostgreSQL has returned, and those differ between tenants";

  private final String history;
  private final Db db;

  ContribRows(String history, Db db) {
    this.history = history;
    this.db = db;
  }

  List<Observed> adapt(List<Observed> statements) throws SQLException {
    // A session's handlers of post_migrate run after its last use of the history table.
    Map<Integer, Integer> lastUse = new HashMap<>();
    for (int i = 0; i < statements.size(); i++) {
      if (statements.get(i).touchesOnly(List.of(history))) {
        lastUse.put(statements.get(i).sent().session.number(), i);
      }
    }
    List<String> referring = db.texts(REFERRING);
    List<Observed> adapted = new ArrayList<>(statements);
    for (int i = 0; i < adapted.size(); i++) {
      Observed each = adapted.get(i);
      if (each.part() != Observed.Part.MIGRATION) {
        continue;
      }
      if (i > lastUse.getOrDefault(each.sent().session.number(), Integer.MAX_VALUE)) {
        adapted.set(i, afterMigrations(each, referring));
      } else if (each.touchesOnly(List.of(TYPES, PERMISSIONS)) && each.writes().isEmpty()) {
        readInMigration(adapted, i);
      }
    }
    return adapted;
  }

  private Observed afterMigrations(Observed each, List<String> referring) throws SQLException {
    if (each.writes().isEmpty()) {
      boolean onlyLooks = each.touchesOnly(TABLES) && !ClientSql.selectsOnly(each.sql(), "setval");
      return onlyLooks ? each.as(Observed.Part.LEFT_OUT) : each;
    } else if (each.is(Query.Verb.INSERT, TYPES) && each.sent().rows() > 0) {
      return listing(
          each,
          ADD_TYPES,
          "SELECT ARRAY[app_label, model]::text[] FROM django_content_type WHERE id = ANY (?::bigint[]) ORDER BY id");
    } else if (each.is(Query.Verb.INSERT, PERMISSIONS) && each.sent().rows() > 0) {
      return listing(
          each,
          ADD_PERMISSIONS,
          "SELECT ARRAY[app_label, model, codename, p.name]::text[] FROM auth_permission p JOIN django_content_type t ON t.id = content_type_id"
              + " WHERE p.id = ANY (?::bigint[]) ORDER BY p.id");
    } else if (each.is(Query.Verb.UPDATE, SITES) && each.sent().count() == 0) {
      // Django tries to update a row before it inserts one with a given id.
      return each.as(Observed.Part.LEFT_OUT);
    } else if (each.is(Query.Verb.INSERT, SITES)) {
      return firstSite(each);
    }
    boolean usesIds =
        each.writes().stream()
            .map(Name::last)
            .anyMatch(table -> table.equals(TYPES) || referring.contains(table));
    return usesIds ? each.as(Observed.Part.OBSTACLE, BY_ID) : each;
  }

  /** The statement that adds the rows whose ids this one has returned. */
  private Observed listing(Observed insert, String template, String query) throws SQLException {
    List<List<String>> rows =
        db.list(
            query, row -> Db.array(row, 1), (Object) insert.sent().values().toArray(String[]::new));
    if (rows.isEmpty()) {
      return insert.as(Observed.Part.LEFT_OUT);
    }
    String values =
        IntStream.range(0, rows.size())
            .mapToObj(
                i ->
                    rows.get(i).stream()
                        .map(Quoting::literal)
                        .collect(Collectors.joining(", ", "(" + (i + 1) + ", ", ")")))
            .collect(Collectors.joining(",\n  "));
    return insert.as(Observed.Part.BOOKKEEPING, Framework.MAY_SCAN + template.formatted(values));
  }

  private static Observed firstSite(Observed insert) {
    List<Map<String, Expression>> rows = ClientSql.insertedRows(insert.sql());
    return rows.size() != 1
        ? insert
        : insert.as(
            Observed.Part.BOOKKEEPING,
            Framework.MAY_SCAN
                + "INSERT INTO django_site (%s) SELECT %s WHERE NOT EXISTS (SELECT FROM django_site);"
                    .formatted(
                        rows.get(0).keySet().stream()
                            .map(Name::quote)
                            .collect(Collectors.joining(", ")),
                        rows.get(0).values().stream()
                            .map(Expression::text)
                            .collect(Collectors.joining(", "))));
  }

  /** After a RenameModel, Django reads the content type's row, and at once updates it by its id. */
  private static void readInMigration(List<Observed> statements, int position) {
    Observed read = statements.get(position);
    List<String> row = read.sent().values();
    int next = position + 1;
    while (next < statements.size()
        && statements.get(next).sql().command() instanceof SessionCommand) {
      next++;
    }
    if (row.isEmpty()) {
      statements.set(position, read.as(Observed.Part.PREMISE));
    } else if (row.size() == 3
        && next < statements.size()
        && renames(statements.get(next), row.get(0))) {
      String renamed = statements.get(next).sql().literals().findFirst().orElseThrow();
      statements.set(
          position,
          read.as(
              Observed.Part.BOOKKEEPING,
              RENAME_TYPE.formatted(
                  Quoting.literal(row.get(1)),
                  Quoting.literal(row.get(2)),
                  Quoting.literal(renamed))));
      statements.set(next, statements.get(next).as(Observed.Part.LEFT_OUT));
    }
  }

  private static boolean renames(Observed update, String id) {
    return update.is(Query.Verb.UPDATE, TYPES)
        && update.sql().writes().allMatch(write -> write.columns().equals(List.of("model")))
        && update.sql().literals().skip(1).toList().equals(List.of(id));
  }
}
