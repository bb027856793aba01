package dev.lockstep.hazard;

import dev.lockstep.sql.Definition;
import dev.lockstep.sql.Lock;
import dev.lockstep.sql.Name;
import dev.lockstep.sql.ObjectKind;
import dev.lockstep.sql.Thing;
import java.util.EnumSet;
import java.util.Set;

/** What a DROP locks, destroys, and takes from the clients. */
final class DropHazards {
  static final Set<ObjectKind> NAMED_BY_CLIENTS =
      EnumSet.of(
          ObjectKind.TABLE,
          ObjectKind.FOREIGN_TABLE,
          ObjectKind.VIEW,
          ObjectKind.MATERIALIZED_VIEW,
          ObjectKind.TYPE,
          ObjectKind.DOMAIN,
          ObjectKind.SCHEMA,
          ObjectKind.SEQUENCE,
          ObjectKind.FUNCTION,
          ObjectKind.PROCEDURE,
          ObjectKind.ROUTINE,
          ObjectKind.AGGREGATE,
          ObjectKind.DATABASE,
          ObjectKind.EXTENSION);

  private final Findings findings;

  DropHazards(Findings findings) {
    this.findings = findings;
  }

  void look(Definition command) {
    if (command instanceof Definition.Owned owned && owned.drops()) {
      findings.add(Hazard.Type.DATA_LOSS, "it " + Losses.OF_OWNED, Advice.CONFIRM);
      findings.add(
          Hazard.Type.BREAKS_CLIENTS,
          "it drops every table, and all else, that the role owns",
          Advice.CLIENTS_FIRST);
    } else if (command instanceof Definition.Drop drop) {
      drop.things().forEach(thing -> look(drop, thing));
    }
  }

  private void look(Definition.Drop drop, Thing thing) {
    Name name = thing.name();
    findings.assumeOld(name, "");
    // What depends on a new object may be old, such as a table that was moved into a new schema.
    if (findings.isOld(name) || (drop.cascade() && !thing.kind().isRelation())) {
      Losses.of(drop, thing)
          .ifPresent(loss -> findings.add(Hazard.Type.DATA_LOSS, "it " + loss, Advice.CONFIRM));
    }
    if (thing.kind() == ObjectKind.INDEX) {
      lookAtIndex(name, drop.concurrently());
    } else if (thing.table() != null) {
      findings.lock(thing.table(), Lock.ACCESS_EXCLUSIVE);
      if (thing.kind() == ObjectKind.TRIGGER) {
        findings.schema.table(thing.table()).triggers.remove(name.last());
      }
    } else if (NAMED_BY_CLIENTS.contains(thing.kind()) && findings.isOld(name)) {
      findings.addDropOf(thing);
    }
    if (thing.kind().isRelation()) {
      findings.lock(name, Lock.ACCESS_EXCLUSIVE);
      findings.schema.drop(name);
      findings.forget(name, "");
    }
  }

  private void lookAtIndex(Name name, boolean concurrently) {
    Name table =
        findings.schema.removeIndex(name).map(KnownSchema.Index::table).orElse(tableOf(name));
    if (concurrently) {
      return;
    }
    findings.lock(table, Lock.ACCESS_EXCLUSIVE);
    findings.add(
        Hazard.Type.BLOCKING_DROP,
        "it waits for every query on " + table + ", and blocks all access to it until the commit",
        findings.schema.table(table).partitioned ? Advice.ALONE : Advice.CONCURRENT_DROP,
        table,
        Hazard.Work.NONE);
  }

  /** Stands for a table that no script has shown. */
  static Name tableOf(Name index) {
    return Name.of("the table of index " + index);
  }
}
