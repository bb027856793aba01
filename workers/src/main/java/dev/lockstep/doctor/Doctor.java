package dev.lockstep.doctor;

import dev.lockstep.catalog.CatalogQueries;
import dev.lockstep.connection.Db;
import dev.lockstep.connection.NodeUrl;
import dev.lockstep.input.Texts;
import dev.lockstep.ledger.LedgerHistory;
import dev.lockstep.ledger.LedgerLayout;
import dev.lockstep.ledger.RunLedger;
import dev.lockstep.report.NodeTrouble;
import dev.lockstep.schemas.Checkup;
import dev.lockstep.schemas.Finding;
import dev.lockstep.schemas.LedgerRow;
import dev.lockstep.schemas.Level;
import dev.lockstep.schemas.Tenancy;
import dev.lockstep.session.Diagnosis;
import dev.lockstep.session.Fence;
import dev.lockstep.session.LockstepRole;
import dev.lockstep.session.NodeNames;
import dev.lockstep.session.Proxies;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Checks what Lockstep needs of a node, and says how to mend what is lacking. It changes nothing.
 */
public final class Doctor {
  /**
   * A working node has its fence's connection and a working one, and a third while it fills a new
   * database.
   */
  private static final int CONNECTIONS = 3;

  private static final String UNOWNED =
      CatalogQueries.expand(
          """
      SELECT c.oid::regclass::text FROM {relations} c
      WHERE c.relkind IN ('r', 'p', 'v', 'm') AND NOT pg_has_role(c.relowner, 'USAGE') ORDER BY 1 LIMIT 3
      """);

  private static final String EVENT_TRIGGERS =
      """
      SELECT quote_ident(evtname) FROM pg_event_trigger JOIN pg_proc p ON p.oid = evtfoid
      WHERE evtenabled IN ('O', 'A') AND prosrc ~* '\\m(notify|pg_notify|listen|temp|temporary|pg_temp)\\M' ORDER BY 1
      """;

  private static final String OTHER_NODES =
      "SELECT count(*) FROM pg_locks l JOIN pg_database d ON d.oid = l.database"
          + " WHERE datname <> current_database() AND locktype = 'advisory' AND granted AND classid = "
          + Fence.FENCE;

  /** Those that Lockstep has open already count as free. */
  private static final String FREE_CONNECTIONS =
      """
      SELECT least(
        current_setting('max_connections')::int - CASE WHEN rolsuper THEN 0 ELSE current_setting('superuser_reserved_connections')::int
          + coalesce(current_setting('reserved_connections', true)::int, 0) END - count(pid),
        CASE WHEN NOT rolsuper THEN nullif(rolconnlimit, -1) - count(pid) FILTER (WHERE usesysid = r.oid) END)
      FROM pg_roles r LEFT JOIN pg_stat_activity ON datid IS NOT NULL AND usesysid IS NOT NULL
        AND application_name IS DISTINCT FROM current_setting('application_name')
      WHERE rolname = session_user
      GROUP BY rolsuper, rolconnlimit
      """;

  private final Db db;
  private final String node;
  private final List<Finding> findings = new ArrayList<>();

  private Doctor(Db db, String node) {
    this.node = node;
    this.db = db;
  }

  /**
   * {@code nodes} are those known to be on its server. Where more of them have a worker, that
   * number counts.
   */
  public static Checkup examine(NodeUrl url, int nodes, String node, @Nullable Tenancy tenancy) {
    try (Db db = url.connect()) {
      db.limitReplies(Duration.ofSeconds(10));
      Doctor doctor = new Doctor(db, node);
      Tenancy known =
          !doctor.examine(url, nodes)
              ? null
              : tenancy != null ? tenancy : doctor.rememberedTenancy();
      if (known != null) {
        doctor.findings.addAll(TenantChecks.of(db, node, known));
      }
      return new Checkup(doctor.findings);
    } catch (SQLException e) {
      return new Checkup(
          List.of(
              new Finding(
                  "connection",
                  Level.ERROR,
                  Diagnosis.message(e),
                  "Check that PostgreSQL runs there as a primary, and then the node's URL, its password and pg_hba.conf.")));
    }
  }

  /** The pattern that a run without a server has left. */
  private @Nullable Tenancy rememberedTenancy() throws SQLException {
    return !db.exists(LedgerLayout.IS_ALLOWED)
        ? null
        : new LedgerHistory(new NodeNames("", node), db)
            .lastRun()
            .map(RunLedger.Note::tenants)
            .filter(pattern -> !pattern.isEmpty())
            .map(pattern -> Tenancy.newBuilder().setPattern(pattern).build())
            .orElse(null);
  }

  /** Returns false if it has stopped at something that makes the rest pointless. */
  private boolean examine(NodeUrl url, int known) throws SQLException {
    boolean proxied = Proxies.isBehindOne(db);
    Optional<String> unfit = proxied ? Proxies.objection(url, db) : Optional.empty();
    String version =
        "PostgreSQL "
            + db.texts(
                    "SELECT pg_catalog.split_part(pg_catalog.current_setting('server_version'), ' ', 1)")
                .get(0);
    if (!check(
            "version",
            db.majorVersion() >= 14,
            version,
            Level.ERROR,
            version + " is too old",
            "Upgrade to PostgreSQL 14 or newer.")
        || !check(
            "pooler",
            unfit.isEmpty(),
            proxied ? "the proxy keeps each connection's session" : "the connection is direct",
            Level.ERROR,
            unfit.orElse(""),
            "Use PostgreSQL's own address and port, or a pool of sessions that resets each when its client has gone.")
        || !check(
            "primary",
            !db.exists("SELECT WHERE pg_catalog.pg_is_in_recovery()"),
            "the instance is a primary",
            Level.ERROR,
            "the instance is a standby",
            "Use the primary's address.")) {
      return false;
    }
    String role = db.texts("SELECT pg_catalog.quote_ident(current_user)").get(0);
    db.execute("SELECT " + LockstepRole.SEARCH_PATH);
    boolean canCreate =
        db.exists(
            "SELECT WHERE pg_catalog.has_schema_privilege(pg_catalog.current_schema(), 'CREATE')");
    db.execute("SET search_path = ''");
    privileges(role, canCreate);
    ledger(role);
    slots(Math.max(known, 1 + number(OTHER_NODES)));
    List<String> triggers = db.texts(EVENT_TRIGGERS);
    check(
        "event-triggers",
        triggers.isEmpty(),
        "no event trigger uses NOTIFY or temporary tables",
        Level.WARNING,
        "event trigger "
            + String.join(", ", triggers)
            + " uses NOTIFY or temporary tables, so DDL cannot be prepared and votes are leased",
        "Disable it with ALTER EVENT TRIGGER ... DISABLE, or accept leased votes.");
    List<String> publications =
        db.texts("SELECT quote_ident(pubname) FROM pg_publication WHERE puballtables ORDER BY 1");
    check(
        "publications",
        publications.isEmpty(),
        "no publication has all tables",
        Level.WARNING,
        "publication "
            + String.join(", ", publications)
            + " is FOR ALL TABLES, so it sends the ledger, and a subscriber without its tables stops",
        "Create the tables of schema lockstep on each subscriber, or publish only the application's tables or schemas.");
    check(
        "encryption",
        db.isEncrypted() || db.isLoopback(),
        db.isEncrypted() ? "the connection is encrypted" : "the connection stays on this machine",
        Level.WARNING,
        "the connection leaves this machine unencrypted",
        "Turn ssl on in PostgreSQL, and add sslmode=verify-full to the URL.");
    return true;
  }

  private void privileges(String role, boolean canCreate) throws SQLException {
    String database = db.texts("SELECT quote_ident(current_database())").get(0);
    check(
        "ledger",
        db.exists(LedgerLayout.IS_ALLOWED),
        "role " + role + " can keep the ledger",
        Level.ERROR,
        "role " + role + " cannot create or write lockstep.applied",
        "GRANT CREATE ON DATABASE "
            + database
            + " TO "
            + role
            + ". If schema lockstep exists already: GRANT ALL ON SCHEMA lockstep TO "
            + role
            + "; GRANT ALL ON ALL TABLES IN SCHEMA lockstep TO "
            + role
            + ".");
    List<String> unowned = db.texts(UNOWNED);
    check(
        "privileges",
        canCreate && unowned.isEmpty(),
        "role " + role + " can create tables and alter those that exist",
        Level.WARNING,
        "role "
            + role
            + (canCreate
                ? " does not own " + String.join(", ", unowned) + ", and so cannot alter it"
                : " cannot create tables in its default schema"),
        canCreate
            ? "GRANT the owning role TO " + role + "."
            : "GRANT CREATE ON SCHEMA public TO " + role + ".");
    check(
        "standbys",
        !db.exists("SELECT FROM pg_stat_replication WHERE state IS NULL"),
        "no standby is hidden from the role",
        Level.WARNING,
        "role " + role + " cannot see how far the standbys are, which --await-replicas needs",
        "GRANT pg_read_all_stats TO " + role + ".");
  }

  private void ledger(String role) throws SQLException {
    if (!LedgerLayout.has(db, "applied") || !db.exists(LedgerLayout.IS_ALLOWED)) {
      return;
    }
    check(
        "ledger-layout",
        LedgerLayout.isUpToDate(db),
        "the ledger keeps each version's script, and the names and checksums of migrations",
        Level.WARNING,
        "the ledger has an older layout, so it keeps no script from which another node could catch up",
        "A worker upgrades it, unless it is published or "
            + role
            + " does not own it. Then run this on any subscribers, and here: "
            + LedgerLayout.UPGRADE
            + "; GRANT SELECT, INSERT, UPDATE ON ALL TABLES IN SCHEMA lockstep TO "
            + role
            + ".");
    LedgerHistory history = new LedgerHistory(new NodeNames("", node), db);
    history
        .lastRun()
        .map(run -> run.details().behind())
        .map(problem -> NodeTrouble.behind(problem).finding(node))
        .ifPresent(findings::add);
    List<Long> lacking =
        history.versions().stream()
            .filter(row -> row.getVersion() > 0 && !row.getKept())
            .map(LedgerRow::getVersion)
            .toList();
    check(
        "ledger-scripts",
        lacking.isEmpty(),
        "the ledger has the script of every version",
        Level.WARNING,
        "the ledger lacks the "
            + (lacking.size() == 1 ? "script of version " : "scripts of versions ")
            + Texts.names(lacking.stream().map(String::valueOf).toList())
            + ", so without a server's log nothing can catch up from before "
            + (lacking.size() == 1 ? "it" : "them"),
        "An earlier release has run them, or they spell a password out. Give a new node --from MEMBER. For new tenants, migrate makes a base from its folder.");
    List<String> strangers = db.texts(LockstepRole.STRANGERS);
    check(
        "ledger-schema",
        strangers.isEmpty(),
        "schema lockstep holds only the ledger",
        Level.WARNING,
        "schema lockstep holds "
            + Texts.names(strangers)
            + ", which scripts do not find by a plain name, and drift does not compare",
        "Move each to its own schema, as with ALTER TABLE ... SET SCHEMA public. If the application logs in as lockstep: ALTER ROLE lockstep SET search_path = public.");
  }

  private void slots(int nodes) throws SQLException {
    String forNodes = " for " + nodes + (nodes == 1 ? " node" : " nodes") + " on this instance";
    int limit = number("SELECT current_setting('max_prepared_transactions')::int");
    int free =
        limit
            - number(
                "SELECT count(*) FROM pg_prepared_xacts WHERE NOT starts_with(gid, '"
                    + NodeNames.GID
                    + "')");
    check(
        "prepared-transactions",
        free >= nodes,
        free + " slots" + forNodes,
        Level.WARNING,
        (limit == 0
                ? "max_prepared_transactions is 0"
                : "max_prepared_transactions leaves " + free + forNodes)
            + ", so votes are leased, and a crash can lose one",
        "ALTER SYSTEM SET max_prepared_transactions = "
            + (limit - free + nodes)
            + " or more, on the standbys first, and restart. A run without a server also needs --commit two-phase.");
    int connections = number(FREE_CONNECTIONS);
    check(
        "connections",
        connections >= CONNECTIONS * nodes,
        connections + " connections" + forNodes,
        connections < 2 * nodes ? Level.ERROR : Level.WARNING,
        connections
            + " connections are left"
            + forNodes
            + "; each needs two in a saga, and three to fill a new database or to let an urgent saga pass",
        "Raise max_connections, or the role's CONNECTION LIMIT, by "
            + (CONNECTIONS * nodes - connections)
            + ".");
  }

  private int number(String sql) throws SQLException {
    return db.list(sql, row -> row.getInt(1)).get(0);
  }

  private boolean check(
      String name, boolean passes, String fine, Level level, String problem, String fix) {
    findings.add(
        passes ? new Finding(name, Level.OK, fine, null) : new Finding(name, level, problem, fix));
    return passes;
  }
}
