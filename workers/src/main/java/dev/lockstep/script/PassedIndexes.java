package dev.lockstep.script;

import dev.lockstep.connection.Db;
import dev.lockstep.node.Job;
import dev.lockstep.operation.ScriptPass;
import dev.lockstep.session.Diagnosis;
import dev.lockstep.session.NodeNames;
import java.sql.SQLException;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.postgresql.util.ServerErrorMessage;

/**
 * The indexes that other sagas have staged, retired or are rebuilding. At this version they do not
 * exist, and a node that joins later runs the script without them. A script that has used one is
 * therefore run again, after dropping it in the same transaction. The saga that was passed finds it
 * gone, and stages it again.
 */
final class PassedIndexes {
  /**
   * Its parameters are the prefixes of the saga's own names, the node, and the version of a
   * REINDEX.
   */
  private static final String OTHERS =
      """
      SELECT c.relname, c.oid::pg_catalog.regclass::text
      FROM pg_catalog.pg_class c JOIN pg_catalog.pg_index i ON i.indexrelid = c.oid
      WHERE ((c.relname > 'lockstep_' AND c.relname < 'lockstep_u' AND c.relname ~ '^lockstep_(tmp|old)_[0-9a-f]{16}_'
          AND NOT pg_catalog.starts_with(c.relname, ?) AND NOT pg_catalog.starts_with(c.relname, ?))
        OR (NOT i.indisvalid AND c.relname ~ '_cc(new|old)[0-9]*$' AND pg_catalog.age(c.xmin) BETWEEN 0 AND
          (SELECT pg_catalog.age(xmin) FROM lockstep.applied WHERE node = ? AND version = ?)))
        AND c.relnamespace <> 'pg_toast'::pg_catalog.regnamespace
      """;

  /**
   * Asked in the transaction. A unique index decides ON CONFLICT, and allows a concurrent refresh.
   * A foreign key or a partitioned index can bind to one. LIKE leaves a new index of the same kind
   * on another table.
   */
  private static final String USED =
      """
      WITH mine AS (SELECT relation, mode FROM pg_catalog.pg_locks WHERE pid = pg_catalog.pg_backend_pid() AND locktype = 'relation')
      """
          + OTHERS
          + """
      AND ((i.indisunique AND i.indrelid IN (SELECT relation FROM mine WHERE mode IN ('RowExclusiveLock', 'ExclusiveLock')))
        OR EXISTS (SELECT FROM pg_catalog.pg_constraint WHERE conindid = c.oid)
        OR EXISTS (SELECT FROM pg_catalog.pg_inherits WHERE inhrelid = c.oid)
        OR (i.indrelid IN (SELECT relation FROM mine) AND EXISTS (
          SELECT FROM pg_catalog.pg_index copy JOIN pg_catalog.pg_class other ON other.oid = copy.indexrelid
          WHERE copy.indrelid <> i.indrelid AND other.relam = c.relam AND copy.indclass = i.indclass
            AND copy.indisunique = i.indisunique
            AND copy.indexrelid IN (SELECT relation FROM mine WHERE mode = 'AccessExclusiveLock'))))
      """;

  private record Index(String name, String qualified) {}

  private final ScriptPass pass;
  private final Set<String> inTheWay = new LinkedHashSet<>();

  PassedIndexes(ScriptPass pass) {
    this.pass = pass;
  }

  List<String> drops() {
    return inTheWay.stream().map(index -> "DROP INDEX IF EXISTS " + index).toList();
  }

  /** For a transaction that has run its script. Returns whether it has found more. */
  boolean noteThoseUsedBy(Db transaction) throws SQLException {
    return note(find(transaction, USED));
  }

  /** Such as a duplicate key, or a function that cannot be dropped because the index needs it. */
  boolean noteThoseNamedBy(SQLException error) throws SQLException {
    ServerErrorMessage server = Diagnosis.serverMessage(error);
    String words = server == null ? "" : server.getMessage() + " " + server.getDetail();
    return note(
        find(pass.fence.acting, OTHERS).stream()
            .filter(index -> words.contains(index.name()))
            .toList());
  }

  private boolean note(List<Index> indexes) {
    return inTheWay.addAll(indexes.stream().map(Index::qualified).toList());
  }

  private List<Index> find(Db db, String query) throws SQLException {
    Job job = pass.job;
    return !job.overlap().getPasses()
        ? List.of()
        : db.list(
            query,
            row -> new Index(row.getString(1), row.getString(2)),
            pass.names.prefix(NodeNames.TEMPORARY, job.saga()),
            pass.names.prefix(NodeNames.TOMBSTONE, job.saga()),
            pass.names.node(),
            job.overlap().getReindexed() > 0 ? job.overlap().getReindexed() : -1);
  }
}
