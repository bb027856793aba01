package dev.lockstep.operation;

import dev.lockstep.connection.Db;
import dev.lockstep.schemas.Action;
import dev.lockstep.schemas.ActionKind;
import dev.lockstep.schemas.Alteration;
import dev.lockstep.session.RaisedError;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * An index that is built concurrently under a temporary name. On a partitioned table it is one for
 * each leaf, and the statement itself attaches them.
 *
 * @param table as SQL may name it
 * @param key tells it from the saga's other objects
 */
public record TwinIndex(ScriptRun run, String table, String key) {
  private static final String LEAVES =
      """
      SELECT c.oid::pg_catalog.regclass::text, c.oid, c.relnamespace FROM pg_catalog.pg_class c
      WHERE c.relkind IN ('r', 'm') AND c.oid = ANY (
        ARRAY(SELECT relid::oid FROM pg_catalog.pg_partition_tree(?::pg_catalog.regclass)) || ?::pg_catalog.regclass::oid)
      ORDER BY c.oid
      """;

  /** An index's definition from its method on, which names neither the index nor its table. */
  public static final String DEFINITION =
      """
      (SELECT pg_catalog.substr(text, pg_catalog.strpos(text, ' USING ' || pg_catalog.quote_ident(amname) || ' (') + 1)
        FROM pg_catalog.pg_get_indexdef(c.oid) text, pg_catalog.pg_am WHERE pg_am.oid = c.relam)
      """;

  private static final String FIND =
      "SELECT c.oid, c.oid::pg_catalog.regclass::text, i.indisvalid AND i.indrelid = ?, "
          + DEFINITION
          + " FROM pg_catalog.pg_class c JOIN pg_catalog.pg_index i ON i.indexrelid = c.oid WHERE c.relname = ?::name AND c.relnamespace = ?";

  private record Leaf(String name, long oid, long schema) {}

  /** {@code name} is as SQL may name it. */
  public record Built(long oid, String name, boolean valid, String definition) {}

  public interface Building {
    void run() throws SQLException;
  }

  /** What says whether an index that an earlier attempt has built is still right. */
  public interface Check {
    boolean keeps(Built earlier, String table) throws SQLException;
  }

  public static boolean isPartitioned(Db db, String relation) throws SQLException {
    return db.exists(
        "SELECT FROM pg_catalog.pg_class WHERE oid = pg_catalog.to_regclass(?) AND relkind IN ('p', 'I')",
        relation);
  }

  /** The statement of an action without CONCURRENTLY, which a transaction can run. */
  public static String plainly(Alteration statement, Action index) {
    return "CREATE "
        + (index.getKind() == ActionKind.UNIQUE_INDEX ? "UNIQUE " : "")
        + "INDEX "
        + (index.getConditional() ? "IF NOT EXISTS " : "")
        + (index.getName().isEmpty() ? "" : Db.name(index.getName()))
        + " ON "
        + (statement.getOnly() ? "ONLY " : "")
        + statement.getTable()
        + " "
        + index.getText();
  }

  /** {@code alias} stands for its names in an error. */
  public void build(Db db, boolean unique, String definition, String alias, Check check)
      throws SQLException {
    for (Leaf leaf : leaves(db)) {
      run.watch.check();
      run.alias(name(leaf), alias);
      Built earlier = find(db, leaf).orElse(null);
      if (earlier != null
          && earlier.valid()
          && (!run.wasPassed() || check.keeps(earlier, leaf.name()))) {
        continue;
      }
      if (earlier != null) {
        db.send("DROP INDEX CONCURRENTLY " + earlier.name());
      }
      db.send(
          "CREATE "
              + (unique ? "UNIQUE " : "")
              + "INDEX CONCURRENTLY "
              + name(leaf)
              + " ON "
              + leaf.name()
              + " "
              + definition);
    }
  }

  public boolean isBegun(Db db) throws SQLException {
    for (Leaf leaf : leaves(db)) {
      if (find(db, leaf).isPresent()) {
        return true;
      }
    }
    return false;
  }

  /** Throws unless each leaf has its index. */
  public List<Built> require(Db db) throws SQLException {
    List<Built> built = new ArrayList<>();
    for (Leaf leaf : leaves(db)) {
      built.add(find(db, leaf).filter(Built::valid).orElseThrow(RaisedError::unstaged));
    }
    return built;
  }

  /** PostgreSQL prefers an equal index that a leaf had before. The sweep then drops ours. */
  public void attach(Db db, String statement) throws SQLException {
    // No leaf may come between the look and the statement, which would build its index under lock.
    db.send("LOCK TABLE " + table + " IN SHARE UPDATE EXCLUSIVE MODE");
    long[] built = require(db).stream().mapToLong(Built::oid).toArray();
    db.send(statement);
    // Long names clash, and PostgreSQL numbers them in the order in which it comes to the leaves.
    for (Built leaf :
        db.list(
            "SELECT inhrelid, inhrelid::pg_catalog.regclass::text FROM pg_catalog.pg_inherits WHERE inhrelid = ANY (?::bigint[]) ORDER BY cmin::text::bigint",
            row -> new Built(row.getLong(1), row.getString(2), true, ""),
            built)) {
      rename(db, leaf, "");
    }
  }

  /** Without a name, it gets the one that PostgreSQL would have chosen. */
  public static void rename(Db db, Built index, String name) throws SQLException {
    db.send(
        "ALTER INDEX "
            + index.name()
            + " RENAME TO "
            + Db.name(
                name.isEmpty() ? IndexNames.choose(db, index.oid(), IndexNames.Label.IDX) : name));
  }

  private String name(Leaf leaf) {
    return run.temporary(key + "/" + leaf.oid());
  }

  private List<Leaf> leaves(Db db) throws SQLException {
    return db.list(
        LEAVES, row -> new Leaf(row.getString(1), row.getLong(2), row.getLong(3)), table, table);
  }

  private Optional<Built> find(Db db, Leaf leaf) throws SQLException {
    return db.first(
        FIND,
        row -> new Built(row.getLong(1), row.getString(2), row.getBoolean(3), row.getString(4)),
        leaf.oid(),
        name(leaf),
        leaf.schema());
  }

  /** An empty name is the database's own tablespace. */
  public static void inTablespace(Db db, String tablespace, Building work) throws SQLException {
    String before = db.texts("SELECT pg_catalog.current_setting('default_tablespace')").get(0);
    db.send("SELECT " + Db.setting("default_tablespace", tablespace));
    work.run();
    db.send("SELECT " + Db.setting("default_tablespace", before));
  }
}
