package dev.lockstep.doctor;

import dev.lockstep.connection.Db;
import dev.lockstep.input.Texts;
import dev.lockstep.ledger.Ledger;
import dev.lockstep.ledger.LedgerLayout;
import dev.lockstep.schemas.Finding;
import dev.lockstep.schemas.Level;
import dev.lockstep.schemas.Tenancy;
import dev.lockstep.session.NodeNames;
import dev.lockstep.tenant.Census;
import dev.lockstep.tenant.LockTable;
import java.sql.SQLException;
import java.util.List;

/** What a node with tenants needs besides. */
final class TenantChecks {
  /** What a new table takes that has a serial key and a text column. */
  private static final int LOCKS_OF_A_TABLE = 11;

  private TenantChecks() {}

  static List<Finding> of(Db db, String node, Tenancy tenancy) throws SQLException {
    // Reading takes no fleet's id.
    Ledger ledger = new Ledger(new NodeNames("", node));
    if (!db.exists(LedgerLayout.IS_ALLOWED)) {
      return List.of();
    }
    Census census = Census.take(db, ledger, tenancy);
    return List.of(
        tenants(census, node, tenancy),
        lockTable(LockTable.Usage.of(db, db.pid()), census.active().size()));
  }

  private static Finding tenants(Census census, String node, Tenancy tenancy) {
    List<Census.Entry> barred = census.all().stream().filter(Census.Entry::stopsSagas).toList();
    List<Census.Entry> faulty =
        barred.isEmpty() ? census.all().stream().filter(Census.Entry::isLeftOut).toList() : barred;
    if (faulty.isEmpty()) {
      return new Finding(
          "tenants",
          Level.OK,
          Texts.count(census.active().size(), "tenant")
              + " under the pattern "
              + tenancy.getPattern(),
          null);
    }
    return new Finding(
        "tenants",
        barred.isEmpty() ? Level.WARNING : Level.ERROR,
        (barred.isEmpty() ? "sagas leave out " : "sagas abort at ")
            + Texts.names(faulty.stream().map(Census.Entry::name).toList()),
        faulty.get(0).name() + ": " + census.advice(faulty.get(0), node));
  }

  private static Finding lockTable(LockTable.Usage usage, int own) {
    long tenants = Math.max(own, usage.tenants());
    long each = usage.space().usable() / Math.max(1, tenants);
    String message =
        "the lock table holds "
            + usage.space().size()
            + " locks, so a script can take "
            + each
            + " in each of this instance's "
            + Texts.count(tenants, "tenant");
    return each >= LOCKS_OF_A_TABLE
        ? new Finding("lock-table", Level.OK, message, null)
        : new Finding(
            "lock-table",
            each == 0 ? Level.ERROR : Level.WARNING,
            message + "; a new column takes 1 to 3, and a new table about " + LOCKS_OF_A_TABLE,
            "ALTER SYSTEM SET max_locks_per_transaction = "
                + usage.space().settingFor(LOCKS_OF_A_TABLE * tenants)
                + " or more, on the standbys first, and restart.");
  }
}
