package dev.lockstep.ledger;

import static java.util.Objects.requireNonNull;

import dev.lockstep.catalog.Catalog;
import dev.lockstep.connection.Db;
import dev.lockstep.input.Limits;
import dev.lockstep.schemas.Consult;
import dev.lockstep.schemas.Consulted;
import dev.lockstep.schemas.LedgerRow;
import dev.lockstep.schemas.Migration;
import dev.lockstep.schemas.MigrationStatus;
import dev.lockstep.schemas.Recite;
import dev.lockstep.schemas.Recited;
import dev.lockstep.schemas.RecordedMigration;
import dev.lockstep.schemas.TrialRow;
import dev.lockstep.session.NodeNames;
import java.nio.ByteBuffer;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Reads the history that a ledger holds, which may be another node's if the database is a copy. The
 * row of a trial, and those that an adoption has set aside, have an {@code @} in their node, and
 * are no part of it.
 */
public final class LedgerHistory {
  private static final String LAST =
      """
      SELECT node, version, fleet_id, saga, coalesce(details ->> 'uid', '') FROM %s
      WHERE %s ORDER BY version DESC LIMIT 1
      """;

  private static final String GAP =
      """
      SELECT coalesce(min(version) + 1, 0) FROM (
        SELECT version, lead(version) OVER (ORDER BY version) AS next FROM lockstep.applied WHERE node = ?) rows
      WHERE next > version + 1
      """;

  /** The last row under one node's name. An adoption's row has no saga. */
  public record Last(String node, long version, String fleetId, String saga, String uid) {}

  private final NodeNames names;
  private final Db db;
  private final Map<String, Boolean> tables;
  private final boolean exists;
  private final boolean recordsMigrations;
  private @Nullable List<Last> own;
  private @Nullable List<RunLedger.Note> lastRun;

  /** It is for one look, and asks for the node's last row only once. */
  public LedgerHistory(NodeNames names, Db db) throws SQLException {
    this.names = names;
    this.db = db;
    tables = LedgerLayout.tables(db);
    exists = tables.containsKey("applied");
    recordsMigrations = tables.containsKey("recorded_migrations");
  }

  public boolean recordsMigrations() {
    return recordsMigrations;
  }

  public Optional<Last> own() throws SQLException {
    if (own == null) {
      own = last("node = ?").stream().toList();
    }
    return own.stream().findFirst();
  }

  /** What a run without a server has noted, if that has written the last version. */
  public Optional<RunLedger.Note> lastRun() throws SQLException {
    if (lastRun == null) {
      lastRun =
          !tables.getOrDefault("serverless", false)
              ? List.of()
              : new RunLedger(names.node())
                  .read(db, fleetId(), own().map(Last::version).orElse(0L)).stream().toList();
    }
    return lastRun.stream().findFirst();
  }

  /** Of the other node that has got furthest. */
  public Optional<Last> other() throws SQLException {
    return last("node <> ? AND strpos(node, '@') = 0");
  }

  /** Whose rows an order means. A ledger without rows of its own has only another's. */
  public Optional<Last> meant(boolean inherited) throws SQLException {
    Optional<Last> own = own();
    return inherited || own.isEmpty() ? other() : own;
  }

  /** The fleet that wrote it; empty if it is empty. */
  public String fleetId() throws SQLException {
    Optional<Last> last = meant(false);
    return last.isPresent() || !recordsMigrations
        ? last.map(Last::fleetId).orElse("")
        : db.first(
                "SELECT fleet_id FROM lockstep.recorded_migrations WHERE strpos(node, '@') = 0 ORDER BY fleet_id <> ? LIMIT 1",
                row -> row.getString(1),
                names.fleetId())
            .orElse("");
  }

  /** The trial that its own ledger has after this version. */
  public Optional<TrialRow> trialAfter(long version) throws SQLException {
    return exists ? new TrialLedger(names.node()).at(db, version + 1) : Optional.empty();
  }

  /** 0 if it has none. */
  public long first() throws SQLException {
    return exists
        ? number(
            "SELECT coalesce(min(version), 0) FROM lockstep.applied WHERE node = ?", names.node())
        : 0;
  }

  public long gap() throws SQLException {
    return exists ? number(GAP, names.node()) : 0;
  }

  public long revision() throws SQLException {
    return recordsMigrations
        ? number(
            "SELECT coalesce(max(revision), 0) FROM lockstep.recorded_migrations WHERE node = ?",
            names.node())
        : 0;
  }

  /**
   * A table's row type is not rewritten with it, so its transaction is that of the table's
   * creation.
   */
  public boolean isOlderThanEveryTable() throws SQLException {
    return exists
        && db.exists(
            "SELECT FROM ("
                + Catalog.TABLES
                + """
            ) tables JOIN pg_type t ON t.oid = reltype
            HAVING max(age(t.xmin)) < least(
              (SELECT min(age(xmin)) FROM lockstep.applied WHERE node IN (?, ?)),
              (SELECT age(xmin) FROM pg_type WHERE typrelid = 'lockstep.applied'::regclass))
            """,
            names.node(),
            names.node() + TrialLedger.SUFFIX);
  }

  /** All its own rows, or else those of the node that it was copied from. */
  public List<LedgerRow> versions() throws SQLException {
    return versions(meant(false), 0, Integer.MAX_VALUE);
  }

  public List<RecordedMigration> migrations() throws SQLException {
    return migrations("", Integer.MAX_VALUE);
  }

  /**
   * A page has works of at most {@link Limits#LEDGER_PAGE_BYTES}, or else a single one of at most
   * {@code largest}.
   */
  public Recited recite(Recite order, int largest) throws SQLException {
    String afterKey = order.getAfterKey();
    if (afterKey != null) {
      return new Recited(
          order.getCall(), List.of(), migrations(afterKey, Limits.LEDGER_PAGE), false);
    }
    Optional<Last> line = meant(order.getInherited());
    List<LedgerRow> rows = new ArrayList<>();
    long bytes = 0;
    for (LedgerRow row : versions(line, order.getFromVersion(), Limits.LEDGER_PAGE)) {
      // The log has the first version, which only shows that the histories are one.
      byte[] work =
          row.getKept() && row.getVersion() > order.getFromVersion()
              ? work(db, line.orElseThrow().node(), row.getVersion())
                  .filter(kept -> kept.length <= largest)
                  .orElse(null)
              : null;
      long size = (work == null ? 0L : work.length) + Labels.size(row.getLabel());
      if (bytes > 0 && bytes + size > Limits.LEDGER_PAGE_BYTES) {
        return new Recited(order.getCall(), rows, List.of(), true);
      }
      bytes += row.getVersion() > order.getFromVersion() ? size : 0;
      rows.add(
          new LedgerRow(
              row.getVersion(),
              row.getSaga(),
              row.getTime(),
              row.getLabel(),
              work != null,
              work == null ? null : ByteBuffer.wrap(work)));
    }
    return new Recited(order.getCall(), rows, List.of(), false);
  }

  /** As it is stored. The database must have a ledger. */
  public static Optional<byte[]> work(Db db, String node, long version) throws SQLException {
    return db.first(
        "SELECT work FROM "
            + LedgerLayout.APPLIED
            + " WHERE node = ? AND version = ? AND work IS NOT NULL",
        row -> row.getBytes(1),
        node,
        version);
  }

  /** Gives a version another saga's label and work. */
  public static boolean relabel(Db db, String node, LedgerRow row, byte @Nullable [] work)
      throws SQLException {
    db.send(
        "UPDATE lockstep.applied SET (saga, migration, checksum, details) = ("
            + Db.literal(row.getSaga())
            + ", "
            + Labels.values(requireNonNull(row.getLabel()))
            + ")"
            + (work == null || !LedgerLayout.isUpToDate(db) ? "" : ", work = " + Db.literal(work))
            + " WHERE node = "
            + Db.literal(node)
            + " AND version = "
            + row.getVersion());
    return true;
  }

  public Consulted consult(Consult order) throws SQLException {
    Optional<Last> own = own();
    String uid =
        versions(own, order.getVersion(), 1).stream()
            .filter(row -> row.getVersion() == order.getVersion() && row.getLabel() != null)
            .map(row -> requireNonNull(row.getLabel()).getUid())
            .findFirst()
            .orElse("");
    return new Consulted(
        order.getCall(), order.getVersion(), own.map(Last::version).orElse(0L), uid);
  }

  private List<LedgerRow> versions(Optional<Last> line, long from, int most) throws SQLException {
    return line.isEmpty()
        ? List.of()
        : db.list(
            "SELECT version, saga, applied_at, migration, checksum, details, work IS NOT NULL FROM "
                + LedgerLayout.APPLIED
                + " WHERE node = ? AND version >= ? ORDER BY version LIMIT ?",
            row ->
                new LedgerRow(
                    row.getLong(1),
                    row.getString(2),
                    row.getTimestamp(3).getTime(),
                    Labels.read(row.getString(4), row.getString(5), row.getString(6)),
                    row.getBoolean(7),
                    null),
            line.get().node(),
            from,
            most);
  }

  private List<RecordedMigration> migrations(String afterKey, int most) throws SQLException {
    return !recordsMigrations
        ? List.of()
        : db.list(
            """
            SELECT DISTINCT ON (key) key, name, rank, checksum, upper(status), version, revision FROM lockstep.recorded_migrations
            WHERE strpos(node, '@') = 0 AND fleet_id = ? AND key > ? AND status IN ('applied', 'baseline', 'imported', 'marked')
            ORDER BY key, revision DESC LIMIT ?
            """,
            row ->
                new RecordedMigration(
                    new Migration(
                        row.getString(1), row.getString(2), row.getString(3), row.getString(4)),
                    MigrationStatus.valueOf(row.getString(5)),
                    row.getLong(6),
                    row.getLong(7)),
            fleetId(),
            afterKey,
            most);
  }

  private Optional<Last> last(String which) throws SQLException {
    return !exists
        ? Optional.empty()
        : db.first(
            LAST.formatted(LedgerLayout.APPLIED, which),
            row ->
                new Last(
                    row.getString(1),
                    row.getLong(2),
                    row.getString(3),
                    row.getString(4),
                    row.getString(5)),
            names.node());
  }

  private long number(String query, String parameter) throws SQLException {
    return db.list(query, row -> row.getLong(1), parameter).get(0);
  }
}
