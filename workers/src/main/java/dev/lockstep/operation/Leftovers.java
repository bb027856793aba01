package dev.lockstep.operation;

import dev.lockstep.connection.Db;
import dev.lockstep.input.Texts;
import dev.lockstep.schemas.Cause;
import dev.lockstep.session.Attempts;
import dev.lockstep.session.NodeNames;
import dev.lockstep.session.Owners;
import dev.lockstep.session.RaisedError;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Finds a node's temporary objects and tombstones by name, and drops them. */
public final class Leftovers {
  private static final String FIND = query(Operations.objectTypes());

  private static final String FIND_ONLINE = query(OnlineLeftovers.STAGED);

  private static final String FIND_IN_DATABASE =
      query(Stream.concat(Stream.of(CreateIndex.TYPE), OnlineLeftovers.TYPES.stream()).toList());

  private static final Pattern GENERATED = Pattern.compile("lockstep_(tmp|old)_[0-9a-f]{16}_.*");

  /**
   * What an interrupted REINDEX CONCURRENTLY leaves. Ours are younger than the version's ledger
   * row.
   */
  private static final String REINDEXED =
      """
      SELECT c.relname, pg_catalog.format('DROP INDEX CONCURRENTLY IF EXISTS %s.%I', c.relnamespace::pg_catalog.regnamespace, c.relname),
        c.relowner, c.relnamespace, 0
      FROM pg_catalog.pg_index i
      JOIN pg_catalog.pg_class c ON c.oid = i.indexrelid
      JOIN lockstep.applied a ON a.node = ? AND a.version = ?
      WHERE NOT i.indisvalid AND c.relname ~ '_cc(new|old)[0-9]*$'
        AND pg_catalog.age(c.xmin) BETWEEN 0 AND pg_catalog.age(a.xmin)
      """;

  /** The OID of the schema pg_toast, which only a superuser may use. */
  private static final long TOAST = 99;

  private static final String FORCE = " WITH (FORCE)";

  private record Leftover(String name, String drop, long owner, long schema, int rank) {}

  private final NodeNames names;

  public Leftovers(NodeNames names) {
    this.names = names;
  }

  public List<Long> sagas(Db db) throws SQLException {
    return find(db, FIND, names.prefix(NodeNames.TEMPORARY), names.prefix(NodeNames.TOMBSTONE))
        .stream()
        .map(leftover -> names.sagaOf(leftover.name()))
        .distinct()
        .toList();
  }

  public void drop(Db db, long saga) throws SQLException {
    dropAll(
        db,
        find(
            db,
            FIND,
            names.prefix(NodeNames.TEMPORARY, saga),
            names.prefix(NodeNames.TOMBSTONE, saga)));
  }

  public void dropReindexed(Db db, long version) throws SQLException {
    List<Leftover> indexes = db.list(REINDEXED, Leftovers::leftover, names.node(), version);
    try {
      dropAll(db, indexes);
    } catch (SQLException e) {
      List<String> drops =
          indexes.stream()
              .filter(index -> index.schema() == TOAST)
              .map(index -> index.drop() + ";")
              .toList();
      if (drops.isEmpty() || !Owners.DENIED.equals(e.getSQLState())) {
        throw e;
      }
      throw new RaisedError(
          Owners.DENIED,
          "REINDEX CONCURRENTLY has left "
              + drops.size()
              + " invalid TOAST "
              + (drops.size() == 1 ? "index" : "indexes")
              + ", which only a superuser can drop: "
              + Texts.clip(String.join(" ", drops), 800));
    }
  }

  /**
   * What came with a copy of another node, or is left from a fleet whose log is lost. A database or
   * tablespace of such a name may be a live neighbour's, and stays.
   */
  public void dropInherited(Db db) throws SQLException {
    dropAll(
        db,
        find(db, FIND_IN_DATABASE, NodeNames.TEMPORARY, NodeNames.TOMBSTONE).stream()
            .filter(
                leftover ->
                    GENERATED.matcher(leftover.name()).matches()
                        && Stream.of(NodeNames.TEMPORARY, NodeNames.TOMBSTONE)
                            .map(names::prefix)
                            .noneMatch(leftover.name()::startsWith))
            .toList());
  }

  /**
   * The statements with which a transaction drops what online statements have staged under this
   * prefix, but for indexes.
   */
  public static List<String> onlineDrops(Db db, String prefix) throws SQLException {
    List<String> drops = new ArrayList<>();
    for (Leftover leftover : find(db, FIND_ONLINE, prefix, "lockstep_none")) {
      drops.addAll(Owners.inTransaction(db, leftover.drop(), leftover.owner(), leftover.schema()));
    }
    return drops;
  }

  private static String query(List<ObjectType> types) {
    return "WITH prefix (low, high) AS (VALUES (?::name, (? || '~')::name), (?::name, (? || '~')::name)) "
        + types.stream()
            .map(
                type ->
                    "SELECT name, drop, owner, schema, %d FROM prefix, (%s) objects (name, drop, owner, schema) WHERE name > low AND name < high"
                        .formatted(type.rank(), type.query()))
            .collect(Collectors.joining(" UNION ALL "))
        + " ORDER BY 5, 1";
  }

  static void dropDatabase(Db db, String name) throws SQLException {
    for (long owner :
        db.list(
            "SELECT datdba FROM pg_catalog.pg_database WHERE datname = ?::name",
            row -> row.getLong(1),
            name)) {
      send(db, "DROP DATABASE IF EXISTS " + name + FORCE, owner, 0);
    }
  }

  /**
   * FORCE is denied for a backend that the role may not end, such as a worker of autovacuum. The
   * plain statement ends that one, and waits some seconds for any other.
   */
  private static void send(Db db, String drop, long owner, long schema) throws SQLException {
    try {
      Owners.send(db, drop, owner, schema);
    } catch (SQLException e) {
      if (!drop.endsWith(FORCE) || !Owners.DENIED.equals(e.getSQLState())) {
        throw e;
      }
      Owners.send(db, drop.substring(0, drop.length() - FORCE.length()), owner, schema);
    }
  }

  private static Leftover leftover(ResultSet row) throws SQLException {
    return new Leftover(
        row.getString(1), row.getString(2), row.getLong(3), row.getLong(4), row.getInt(5));
  }

  /** One that cannot be dropped does not keep the others. */
  private static void dropAll(Db db, List<Leftover> leftovers) throws SQLException {
    SQLException first = null;
    for (Leftover leftover : leftovers) {
      boolean checksSnapshots = leftover.rank() == OnlineLeftovers.SNAPSHOT_CHECKS.rank();
      // With a trigger still there, dropping its workshop would wait for the table's lock for long.
      if (first != null && (checksSnapshots || leftover.drop().startsWith("DROP SCHEMA"))) {
        continue;
      }
      try {
        if (checksSnapshots) {
          awaitOlderSnapshots(db, leftover);
        }

        send(db, leftover.drop(), leftover.owner(), leftover.schema());
      } catch (SQLException e) {
        first = first == null ? e : first;
      }
    }
    if (first != null) {
      throw first;
    }
  }

  private static void awaitOlderSnapshots(Db db, Leftover check) throws SQLException {
    long deadline = System.nanoTime() + Attempts.CLEANUP_WAIT.toNanos();
    for (String swap :
        db.texts(
            "SELECT xmin FROM pg_catalog.pg_statistic_ext WHERE stxname = ?::name", check.name())) {
      OpenSnapshots.await(
          db,
          swap,
          session -> {
            if (System.nanoTime() - deadline > 0) {
              throw new RaisedError(
                  Cause.TRANSIENT,
                  null,
                  session
                      + " has a snapshot from before the swap, so the old table and the check of snapshots stay for now",
                  null);
            }
          });
    }
  }

  private static List<Leftover> find(Db db, String query, String temporary, String tombstone)
      throws SQLException {
    return db.list(query, Leftovers::leftover, temporary, temporary, tombstone, tombstone);
  }
}
