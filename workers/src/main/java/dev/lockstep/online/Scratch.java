package dev.lockstep.online;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.connection.Db;
import dev.lockstep.operation.TwinIndex;
import dev.lockstep.schemas.Action;
import dev.lockstep.schemas.ActionKind;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * An empty, temporary copy of a table, in a transaction that is rolled back. The actions run there
 * as written, so PostgreSQL checks them. The catalog then tells what to build on the real table.
 */
final class Scratch {
  /**
   * An index or a check to stage. {@code definition} is what to build, and {@code printed} how
   * PostgreSQL prints that.
   */
  record Twin(
      int position,
      Sort sort,
      String key,
      String alias,
      String definition,
      String printed,
      String tablespace) {}

  enum Sort {
    INDEX,
    UNIQUE_INDEX,
    CHECK,
    NOT_NULL
  }

  private record Wish(
      int position, Sort sort, String key, String alias, @Nullable String written) {}

  private static final String INDEX =
      "SELECT "
          + TwinIndex.DEFINITION
          + ", coalesce((SELECT spcname FROM pg_catalog.pg_tablespace WHERE oid = c.reltablespace), '') FROM pg_catalog.pg_class c WHERE c.oid = ('pg_temp.' || ?)::pg_catalog.regclass";
  private static final String CHECK =
      "SELECT pg_catalog.pg_get_constraintdef(oid), '' FROM pg_catalog.pg_constraint WHERE conname = ?::name AND connamespace = pg_catalog.pg_my_temp_schema()";

  final Db db;
  final String name;
  private final TableChange change;
  private final Map<String, Wish> wishes = new LinkedHashMap<>();

  Scratch(Db db, TableChange change) throws SQLException {
    this.db = db;
    this.change = change;
    name = "pg_temp." + Db.name(change.table.ownName());
    db.send("BEGIN");
    // Its indexes then show where the real ones would go.
    db.send(
        "SELECT pg_catalog.set_config('temp_tablespaces', coalesce(pg_catalog.quote_ident(nullif(pg_catalog.current_setting('default_tablespace'), '')), ''), true)");
    db.send("CREATE TABLE " + name + " (LIKE " + change.table.name() + ")");
  }

  void alter(String clause) throws SQLException {
    db.send("ALTER TABLE " + name + " " + clause);
  }

  void proveNotNull(String column) throws SQLException {
    String twin = change.notNullTwin(column).name();
    if (!change.hasNotNull(db, column) && wish(Sort.NOT_NULL, twin, column, null)) {
      alter("ADD CONSTRAINT " + twin + " CHECK (" + Db.name(column) + " IS DISTINCT FROM NULL)");
    }
  }

  void addCheck(String twin, Action check) throws SQLException {
    wish(Sort.CHECK, twin, check.getName(), check.getText());
    alter("ADD CONSTRAINT " + twin + " " + check.getText());
  }

  void addKey(String key, Action constraint) throws SQLException {
    wish(Sort.UNIQUE_INDEX, key, constraint.getName(), null);
    alter("ADD CONSTRAINT " + change.run.temporary(key) + " " + constraint.getText());
  }

  void addIndex(String key, Action index) throws SQLException {
    Sort sort = index.getKind() == ActionKind.UNIQUE_INDEX ? Sort.UNIQUE_INDEX : Sort.INDEX;
    wish(sort, key, index.getName(), index.getText());
    db.send(
        "CREATE "
            + (sort == Sort.UNIQUE_INDEX ? "UNIQUE " : "")
            + "INDEX "
            + change.run.temporary(key)
            + " ON "
            + name
            + " "
            + index.getText());
  }

  /** Rolls back. */
  List<Twin> finish() throws SQLException {
    List<Twin> twins = new ArrayList<>();
    for (Wish wish : wishes.values()) {
      List<String> printed = print(wish.sort(), nameOf(wish.sort(), wish.key()));
      twins.add(
          new Twin(
              wish.position(),
              wish.sort(),
              wish.key(),
              wish.alias(),
              requireNonNullElse(wish.written(), printed.get(0)),
              printed.get(0),
              printed.get(1)));
    }
    db.send("ROLLBACK");
    return twins;
  }

  private boolean wish(Sort sort, String key, String alias, @Nullable String written) {
    change.run.alias(nameOf(sort, key), alias);
    return wishes.putIfAbsent(key, new Wish(change.run.position(), sort, key, alias, written))
        == null;
  }

  private String nameOf(Sort sort, String key) {
    return isIndex(sort) ? change.run.temporary(key) : key;
  }

  private List<String> print(Sort sort, String twin) throws SQLException {
    return db.list(
            isIndex(sort) ? INDEX : CHECK, row -> List.of(row.getString(1), row.getString(2)), twin)
        .get(0);
  }

  static boolean isIndex(Sort sort) {
    return sort == Sort.INDEX || sort == Sort.UNIQUE_INDEX;
  }
}
