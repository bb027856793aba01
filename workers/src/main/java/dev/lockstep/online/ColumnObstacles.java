package dev.lockstep.online;

import dev.lockstep.connection.Db;
import dev.lockstep.schemas.Action;
import dev.lockstep.schemas.ActionKind;
import dev.lockstep.sql.Expression;
import dev.lockstep.sql.Name;
import java.sql.SQLException;
import java.util.Optional;
import java.util.stream.Stream;

/** Why a column cannot be staged, as words that can follow "because". */
final class ColumnObstacles {
  private static final String UNFOLLOWABLE =
      """
      SELECT pg_catalog.format('the new values depend on the generated column %I', attname) FROM pg_catalog.pg_attribute
        WHERE attrelid = ? AND attgenerated <> '' AND attname = ANY (?::name[])
      UNION ALL SELECT pg_catalog.format(CASE pronamespace WHEN 'pg_catalog'::pg_catalog.regnamespace
          THEN 'the function %I would give another value in the application''s sessions'
          ELSE 'the function %I is not immutable, so it may read or write other rows' END, proname)
        FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_language l ON l.oid = prolang
        WHERE proname = ANY (?::name[]) AND provolatile <> 'i' AND CASE pronamespace WHEN 'pg_catalog'::pg_catalog.regnamespace
          THEN proname IN ('current_setting', 'set_config', 'currval', 'lastval', 'inet_client_addr') ELSE lanname NOT IN ('c', 'internal') END
      """;

  /**
   * Its code, without comments, strings and RETURNs, has NEW or OLD but no field after it, or a
   * star on a transition table.
   */
  private static final String WHOLE_ROW_TRIGGER =
      """
      SELECT pg_catalog.format('its trigger %I uses the row as a whole, and would see other columns than it expects', tgname)
      FROM pg_catalog.pg_trigger JOIN pg_catalog.pg_proc p ON p.oid = tgfoid JOIN pg_catalog.pg_language l ON l.oid = prolang,
        pg_catalog.regexp_replace(prosrc, ?, ' ', 'gi') code
      WHERE tgrelid = ? AND NOT tgisinternal AND lanname = 'plpgsql'
        AND (code ~* ? OR (coalesce(tgnewtable, tgoldtable) IS NOT NULL AND code ~* ?))
      ORDER BY tgname
      """;

  private static final String NOT_CODE =
      "--[^\\n]*|/\\*(?:[^*]|\\*+[^*/])*\\*+/|'[^']*'|\\mreturn\\M[^;]*;|\\m(?:new|old)\\s+is\\s+(?:not\\s+)?(?:null|distinct\\s+from\\s+(?:new|old))";
  private static final String BARE_ROW = "\\m(new|old)\\M(?!\\s*\\.\\s*[\"\\w])";
  private static final String STAR = "(select|\\.|,)\\s*\\*|jsonb?";

  private static final String CONSTRAINED_DOMAIN =
      """
      WITH RECURSIVE types (id) AS (SELECT pg_catalog.to_regtype(?)::oid
        UNION ALL SELECT (SELECT nullif(typbasetype, 0) FROM pg_catalog.pg_type WHERE oid = id) FROM types WHERE id IS NOT NULL)
      SELECT FROM types WHERE (SELECT typnotnull OR typdefault IS NOT NULL FROM pg_catalog.pg_type WHERE oid = id)
        OR (SELECT true FROM pg_catalog.pg_constraint WHERE contypid = id ORDER BY contypid LIMIT 1)
      """;

  private ColumnObstacles() {}

  /** {@code computed} says whether a trigger would evaluate the action's expression. */
  static Optional<String> of(Db db, Place place, boolean computed) throws SQLException {
    if (isConstrainedDomain(db, place.action().getType())) {
      return Optional.of(
          "the type of "
              + place.action().getName()
              + " is a domain with a constraint or a default");
    }
    Optional<String> published =
        db.first(
            "SELECT 'it is in the publication ' || pubname || ', whose subscribers lack the staged column' FROM pg_catalog.pg_publication_tables WHERE schemaname = (SELECT nspname FROM pg_catalog.pg_namespace WHERE oid = ?::pg_catalog.regnamespace) AND tablename = ?::name",
            row -> row.getString(1),
            place.table().schema(),
            place.table().ownName());
    Optional<String> first = published.isPresent() ? published : wholeRowTrigger(db, place.table());
    return first.isPresent() || !computed ? first : unfollowable(db, place);
  }

  static boolean isConstrainedDomain(Db db, String type) throws SQLException {
    return db.exists(CONSTRAINED_DOMAIN, type);
  }

  static Optional<String> wholeRowTrigger(Db db, Table table) throws SQLException {
    return db.first(
        WHOLE_ROW_TRIGGER, row -> row.getString(1), NOT_CODE, table.oid(), BARE_ROW, STAR);
  }

  /** Why a trigger on the table could not keep the action's expressions up to date. */
  static Optional<String> unfollowable(Db db, Place place) throws SQLException {
    return db.first(
        UNFOLLOWABLE,
        row -> row.getString(1),
        place.table().oid(),
        place.action().getWords().toArray(String[]::new),
        calls(place.action()));
  }

  static boolean callsVolatile(Db db, Action action) throws SQLException {
    return db.exists(
        "SELECT FROM pg_catalog.pg_proc WHERE proname = ANY (?::name[]) AND provolatile = 'v'",
        (Object) calls(action));
  }

  private static String[] calls(Action action) {
    return Stream.concat(
            action.getExpressions().stream(),
            action.getKind() == ActionKind.FILL ? Stream.of(action.getText()) : Stream.empty())
        .flatMap(text -> Expression.of(text).calls().stream())
        .map(Name::last)
        .toArray(String[]::new);
  }
}
