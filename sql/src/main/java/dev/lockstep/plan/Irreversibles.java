package dev.lockstep.plan;

import dev.lockstep.sql.Command;
import dev.lockstep.sql.Definition;
import dev.lockstep.sql.InstanceCommand;
import dev.lockstep.sql.ObjectKind;
import dev.lockstep.sql.Options;
import dev.lockstep.sql.RowCommand;
import dev.lockstep.sql.SessionCommand;
import dev.lockstep.sql.Sql;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Refuses what no rollback could undo, or no fleet could run, with the form that works where there
 * is one.
 */
final class Irreversibles {
  private boolean slotDetached;

  /**
   * {@code inside} is true within a database that the script creates, which an abort drops whole.
   */
  void check(Sql sql, boolean inside) {
    String objection = objection(sql.command(), inside);
    if (objection != null) {
      throw sql.refused(objection);
    }
  }

  private @Nullable String objection(Command command, boolean inside) {
    if (command instanceof InstanceCommand.AlterSystem) {
      return "ALTER SYSTEM rewrites a file and cannot be rolled back; ALTER DATABASE ... SET and ALTER ROLE ... SET can";
    } else if (command instanceof InstanceCommand.MoveDatabase) {
      return "ALTER DATABASE ... SET TABLESPACE moves files and cannot be rolled back; ALTER TABLE ALL IN TABLESPACE can";
    } else if (!inside
        && command instanceof Definition.AlterTable
        && Traits.isConcurrent(command)) {
      return "DETACH PARTITION ... CONCURRENTLY commits half-way and cannot be rolled back; without CONCURRENTLY it can";
    } else if (command instanceof SessionCommand.TwoPhase twoPhase) {
      return twoPhase.ends()
          ? "a script cannot end a prepared transaction"
          : "a script cannot use PREPARE TRANSACTION: Lockstep holds the transaction and decides its end";
    } else if (command instanceof SessionCommand.Rollback) {
      return "ROLLBACK would undo the whole script, which runs as one transaction; use SAVEPOINT and ROLLBACK TO";
    } else if (command instanceof SessionCommand.DiscardAll) {
      return "DISCARD ALL cannot run in a transaction; every script starts with a clean session, and RESET ALL can";
    } else if (command instanceof SessionCommand.Wait) {
      return "WAIT FOR LSN names a place in one instance's log, which means nothing on another node; --await-replicas waits for the standbys";
    } else if (command instanceof RowCommand.Copy copy && copy.client() && !copy.inward()) {
      return "COPY TO stdout has nowhere to write: a script's output is not kept";
    } else if (command instanceof Definition.Drop drop
        && drop.kind() == ObjectKind.SUBSCRIPTION
        && !slotDetached) {
      return "DROP SUBSCRIPTION drops a slot on the publisher, which cannot be rolled back; before it, write ALTER SUBSCRIPTION ... DISABLE and ALTER SUBSCRIPTION ... SET (slot_name = NONE)";
    } else if (command instanceof InstanceCommand.Subscribe subscribe) {
      return objection(subscribe, inside);
    }
    return command instanceof SessionCommand.Setting setting ? objection(setting) : null;
  }

  private @Nullable String objection(InstanceCommand.Subscribe subscribe, boolean inside) {
    Options options = subscribe.options();
    slotDetached |= "none".equals(options.values().get("slot_name"));
    if (subscribe.creates() && inside) {
      return "a database with a subscription cannot be dropped, so an abort could not remove it; create the subscription afterwards";
    } else if (subscribe.creates() && !options.isOff("connect") && !options.isOff("create_slot")) {
      return "CREATE SUBSCRIPTION makes a slot on the publisher, which cannot be rolled back; WITH (create_slot = false) can";
    }
    return subscribe.refreshes() && !options.isOff("refresh")
        ? "refreshing a subscription cannot be rolled back; SET, ADD or DROP PUBLICATION ... WITH (refresh = false) can"
        : null;
  }

  /** Under these settings the text would mean something else than it was read as. */
  private static @Nullable String objection(SessionCommand.Setting setting) {
    String value = setting.value();
    return setting.values().isEmpty()
        ? null
        : switch (setting.name()) {
          case "standard_conforming_strings" ->
              Set.of("on", "true", "yes", "1").contains(value)
                  ? null
                  : "standard_conforming_strings must stay on; write E'...' for a string with backslash escapes";
          case "client_encoding" ->
              Set.of("utf8", "utf-8", "unicode").contains(value)
                  ? null
                  : "client_encoding must stay UTF8; save the script as UTF-8 and remove this line";
          case "datestyle" ->
              Stream.of("german", "sql", "postgres").noneMatch(value::contains)
                  ? null
                  : "DateStyle must keep the ISO output format; the order may change, as in 'ISO, DMY'";
          default -> null;
        };
  }
}
