package dev.lockstep.online;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.connection.Db;
import dev.lockstep.operation.TwinIndex;
import dev.lockstep.schemas.Action;
import dev.lockstep.schemas.ActionKind;
import dev.lockstep.schemas.Mention;
import dev.lockstep.session.NodeNames;
import dev.lockstep.sql.Expression;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * An empty, temporary copy of a table, in a transaction that is rolled back. The actions run there
 * as written, so PostgreSQL checks them. The columns then get their temporary names, and the
 * catalog tells what to build on the real table.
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

  private record Wish(int position, Sort sort, String key, String alias, @Nullable Text written) {}

  /** A definition, and where it may name columns. */
  private record Text(String sql, List<Mention> mentions) {
    static Text of(Action action) {
      return new Text(action.getText(), action.getMentions());
    }

    static Text printed(String sql) {
      return new Text(sql, Expression.of(sql).mentions());
    }
  }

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
    for (String staged :
        db.texts(
            "SELECT attname FROM pg_catalog.pg_attribute WHERE attrelid = ?::pg_catalog.regclass AND pg_catalog.starts_with(attname, ?)",
            name,
            NodeNames.TEMPORARY)) {
      alter("DROP " + staged);
    }
  }

  void alter(String clause) throws SQLException {
    db.send("ALTER TABLE " + name + " " + clause);
  }

  boolean isRewrittenBy(String clause) throws SQLException {
    String file = "SELECT pg_catalog.pg_relation_filenode(?::pg_catalog.regclass)";
    List<String> before = db.texts(file, name);
    alter(clause);
    return !db.texts(file, name).equals(before);
  }

  List<String> columnsAmong(List<String> words) throws SQLException {
    return db.texts(
        "SELECT attname FROM pg_catalog.pg_attribute WHERE attrelid = ?::pg_catalog.regclass AND attnum > 0 AND attname = ANY (?::name[])",
        name,
        words.toArray(String[]::new));
  }

  void proveNotNull(String column) throws SQLException {
    String twin = change.notNullTwin(column).name();
    if (!change.isNotNullAlready(db, column) && wish(Sort.NOT_NULL, twin, column, null)) {
      alter("ADD CONSTRAINT " + twin + " CHECK (" + Db.name(column) + " IS DISTINCT FROM NULL)");
    }
  }

  void addCheck(String twin, Action check) throws SQLException {
    wish(Sort.CHECK, twin, check.getName(), Text.of(check));
    alter("ADD CONSTRAINT " + twin + " " + check.getText());
  }

  void addKey(String key, Action constraint) throws SQLException {
    wish(Sort.UNIQUE_INDEX, key, constraint.getName(), null);
    alter("ADD CONSTRAINT " + change.run.temporary(key) + " " + constraint.getText());
  }

  void addIndex(String key, Action index) throws SQLException {
    Sort sort = index.getKind() == ActionKind.UNIQUE_INDEX ? Sort.UNIQUE_INDEX : Sort.INDEX;
    wish(sort, key, index.getName(), Text.of(index));
    create(sort, change.run.temporary(key), index.getText());
  }

  /**
   * An index or check of the real table, which a type change will affect. {@code key} is a check's
   * temporary name.
   */
  void copy(Sort sort, String key, String alias, String definition, String tablespace)
      throws SQLException {
    if (wish(sort, key, alias, Text.printed(definition))) {
      create(sort, nameOf(sort, key), definition);
      if (sort != Sort.CHECK) {
        db.send(
            "ALTER INDEX pg_temp." + nameOf(sort, key) + " SET TABLESPACE " + Db.name(tablespace));
      }
    }
  }

  /** Rolls back. */
  List<Twin> finish() throws SQLException {
    for (Map.Entry<String, String> column : change.columns.names().entrySet()) {
      alter("RENAME " + Db.name(column.getKey()) + " TO " + column.getValue());
    }
    List<Twin> twins = new ArrayList<>();
    for (Wish wish : wishes.values()) {
      List<String> printed = print(wish.sort(), nameOf(wish.sort(), wish.key()));
      twins.add(
          new Twin(
              wish.position(),
              wish.sort(),
              wish.key(),
              wish.alias(),
              asWritten(wish, printed.get(0)),
              printed.get(0),
              printed.get(1)));
    }
    db.send("ROLLBACK");
    return twins;
  }

  /**
   * What PostgreSQL prints does not always parse to the very same expression. So the script's own
   * text is preferred, with the temporary names put in, if that proves to mean the same.
   */
  private String asWritten(Wish wish, String printed) throws SQLException {
    Text written = wish.written();
    if (written == null) {
      return printed;
    }
    StringBuilder text = new StringBuilder(written.sql());
    for (int i = written.mentions().size() - 1; i >= 0; i--) {
      Mention mention = written.mentions().get(i);
      String staged = change.columns.names().get(mention.getName());
      if (staged != null) {
        text.replace(mention.getStart(), mention.getEnd(), " " + staged + " ");
      }
    }
    String trial = change.run.temporary("trial");
    db.send("SAVEPOINT trial");
    try {
      create(wish.sort(), trial, text.toString());
      return print(wish.sort(), trial).get(0).equals(printed) ? text.toString() : printed;
    } catch (SQLException e) {
      if (!requireNonNullElse(e.getSQLState(), "").matches("(42|22|0A).*")) {
        throw e;
      }
      return printed;
    } finally {
      db.send("ROLLBACK TO trial");
    }
  }

  private boolean wish(Sort sort, String key, String alias, @Nullable Text written) {
    change.run.alias(nameOf(sort, key), alias);
    return wishes.putIfAbsent(key, new Wish(change.run.position(), sort, key, alias, written))
        == null;
  }

  private String nameOf(Sort sort, String key) {
    return isIndex(sort) ? change.run.temporary(key) : key;
  }

  private void create(Sort sort, String twin, String definition) throws SQLException {
    if (isIndex(sort)) {
      db.send(
          "CREATE "
              + (sort == Sort.UNIQUE_INDEX ? "UNIQUE " : "")
              + "INDEX "
              + twin
              + " ON "
              + name
              + " "
              + definition);
    } else {
      alter("ADD CONSTRAINT " + twin + " " + definition);
    }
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
