package dev.lockstep.shadow;

import dev.lockstep.catalog.CatalogQueries;
import dev.lockstep.connection.Db;
import dev.lockstep.schemas.Action;
import dev.lockstep.schemas.ActionKind;
import dev.lockstep.schemas.Alteration;
import dev.lockstep.sql.Builtins;
import dev.lockstep.sql.Name;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Why a table cannot be copied.
 *
 * @param what words that can follow "because"
 * @param wayOn null if there is no online way
 * @param names a statement that removes it has one of these
 */
public record Obstacle(String what, @Nullable String wayOn, List<String> names) {
  /**
   * Stands in a way on for the sentence that says how to cut the script, which depends on how that
   * was submitted.
   */
  public static final String CUT = "{cut}";

  private static final String OF_TABLE = CatalogQueries.resource(Obstacle.class, "obstacles.sql");
  private static final String OF_UPDATE =
      CatalogQueries.resource(Obstacle.class, "update-obstacles.sql");

  /** Functions that are not immutable, but read nothing besides the clock and the settings. */
  private static final String[] SELF_CONTAINED =
      ("nextval gen_salt pgp_sym_encrypt pgp_pub_encrypt extract age array_to_string to_number row_to_json array_to_json"
              + " json_object jsonb_object json_populate_record jsonb_populate_record convert_to convert_from make_timestamptz"
              + " quote_literal quote_nullable to_tsquery plainto_tsquery time timetz timestamp timestamptz numeric money date_add date_subtract")
          .split(" ", -1);

  private static final String OF_CALLS =
      """
      SELECT DISTINCT proname, pronamespace = 'pg_catalog'::pg_catalog.regnamespace FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_language l ON l.oid = prolang
      WHERE proname = ANY (?::name[]) AND provolatile <> 'i' AND NOT (lanname IN ('c', 'internal') AND provolatile = 's' AND pronamespace <> 'pg_catalog'::pg_catalog.regnamespace)
        AND NOT (proname = ANY (?::name[]) AND (lanname IN ('c', 'internal') OR pronamespace = 'pg_catalog'::pg_catalog.regnamespace))
      ORDER BY 1
      """;

  Obstacle(String what, @Nullable String wayOn) {
    this(what, wayOn, List.of());
  }

  public static List<Obstacle> ofTable(Db db, long table) throws SQLException {
    return db.listOften(OF_TABLE, Obstacle::read, table);
  }

  /** For the table as it is at the statement's place in the script. */
  public static List<Obstacle> ofStatement(Db db, long table, Alteration statement)
      throws SQLException {
    List<Obstacle> found = new ArrayList<>();
    for (Action action : statement.getActions()) {
      if (action.getKind() == ActionKind.FILL) {
        found.addAll(
            db.list(OF_UPDATE, Obstacle::read, table, action.getColumns().toArray(String[]::new)));
      }
      if (action.getKind() != ActionKind.ADD_COLUMN || Calls.of(action).isAnyVolatile(db)) {
        found.addAll(ofCalls(db, Calls.of(action)));
      }
    }
    return found;
  }

  private static List<Obstacle> ofCalls(Db db, Calls calls) throws SQLException {
    Stream<String> known =
        calls.names().stream()
            .filter(
                call -> Builtins.areAll(List.of(call)) && !call.last().equals("current_setting"))
            .map(Name::last);
    return calls.names().isEmpty()
        ? List.of()
        : db.list(
            OF_CALLS,
            row -> ofFunction(row.getString(1), row.getBoolean(2)),
            calls.bare(),
            Stream.concat(known, Stream.of(SELF_CONTAINED)).toArray(String[]::new));
  }

  static Obstacle ofFunction(String name, boolean builtIn) {
    return new Obstacle(
        "the function "
            + name
            + (builtIn
                ? " may give another value in another session, or later"
                : " is not immutable, so it may read or write other rows"),
        builtIn
            ? "Write its value as a literal"
            : "If the function only computes, declare it IMMUTABLE; otherwise run the UPDATE as a backfill, with the comment \"-- lockstep: batch\" above it",
        List.of(name));
  }

  static Obstacle ofSetting(String function, String setting) {
    return new Obstacle(
        "the function "
            + function
            + " may read the script's setting "
            + setting
            + ", which rows that are written later would be copied without",
        "Pass the value as an argument, or set it after the statements on the table");
  }

  private static Obstacle read(ResultSet row) throws SQLException {
    return new Obstacle(
        row.getString(1),
        row.getString(2),
        Stream.of((String[]) row.getArray(3).getArray()).filter(Objects::nonNull).toList());
  }
}
