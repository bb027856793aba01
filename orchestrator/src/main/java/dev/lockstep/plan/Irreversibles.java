package dev.lockstep.plan;

import java.util.List;
import java.util.Locale;

/** Refuses what no rollback could undo, with the transactional form where there is one. */
final class Irreversibles {
  private boolean slotDetached;

  /**
   * {@code inside} is true within a database that the script creates, which an abort drops whole.
   */
  void check(Sql sql, boolean inside) {
    if (sql.is(0, "alter", "system")) {
      throw sql.refused(
          "ALTER SYSTEM rewrites a file and cannot be rolled back; ALTER DATABASE ... SET and ALTER ROLE ... SET can");
    }
    if (sql.is(0, "alter", "database")
        && sql.find("tablespace") > 2
        && sql.find("tablespace") <= 4) {
      throw sql.refused(
          "ALTER DATABASE ... SET TABLESPACE moves files and cannot be rolled back; ALTER TABLE ALL IN TABLESPACE can");
    }
    if (!inside
        && sql.is(0, "alter", "table")
        && sql.findOutside("detach", "partition") > 0
        && sql.is(sql.size() - 1, "concurrently")) {
      throw sql.refused(
          "DETACH PARTITION ... CONCURRENTLY commits half-way and cannot be rolled back; without CONCURRENTLY it can");
    }
    if (sql.is(1, "prepared") && sql.isAny(0, "commit", "rollback")) {
      throw sql.refused("a script cannot end a prepared transaction");
    }
    if (sql.is(0, "prepare", "transaction") && !sql.isAny(2, "as", "(")) {
      throw sql.refused(
          "a script cannot use PREPARE TRANSACTION: Lockstep holds the transaction and decides its end");
    }
    if (sql.isAny(0, "rollback", "abort") && !Heads.rollsBackToSavepoint(sql)) {
      throw sql.refused(
          "ROLLBACK would undo the whole script, which runs as one transaction; use SAVEPOINT and ROLLBACK TO");
    }
    if (sql.is(0, "discard", "all")) {
      throw sql.refused(
          "DISCARD ALL cannot run in a transaction; every script starts with a clean session, and RESET ALL can");
    }
    if (sql.is(0, "copy")
        && (sql.findOutside("to", "stdout") > 0 || sql.findOutside("to", "stdin") > 0)) {
      throw sql.refused("COPY TO stdout has nowhere to write: a script's output is not kept");
    }
    if (sql.is(1, "subscription")) {
      checkSubscription(sql, inside);
    }
  }

  private void checkSubscription(Sql sql, boolean inside) {
    if (sql.is(0, "create") && inside) {
      throw sql.refused(
          "a database with a subscription cannot be dropped, so an abort could not remove it; create the subscription afterwards");
    }
    slotDetached |= isSetTo(sql, "slot_name", "none");
    if (sql.is(0, "create") && !isOff(sql, "connect") && !isOff(sql, "create_slot")) {
      throw sql.refused(
          "CREATE SUBSCRIPTION makes a slot on the publisher, which cannot be rolled back; WITH (create_slot = false) can");
    }
    if (sql.is(0, "drop") && !slotDetached) {
      throw sql.refused(
          "DROP SUBSCRIPTION drops a slot on the publisher, which cannot be rolled back; before it, write ALTER SUBSCRIPTION ... DISABLE and ALTER SUBSCRIPTION ... SET (slot_name = NONE)");
    }
    if (sql.is(0, "alter") && sql.is(4, "publication") && !isOff(sql, "refresh")) {
      throw sql.refused(
          "refreshing a subscription cannot be rolled back; SET, ADD or DROP PUBLICATION ... WITH (refresh = false) can");
    }
  }

  private static boolean isOff(Sql sql, String option) {
    return isSetTo(sql, option, "false", "off", "0");
  }

  private static boolean isSetTo(Sql sql, String option, String... values) {
    int at = sql.find(option, "=");
    return at > 0 && List.of(values).contains(sql.value(at + 2).toLowerCase(Locale.ROOT));
  }
}
