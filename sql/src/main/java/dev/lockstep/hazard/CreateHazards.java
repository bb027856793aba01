package dev.lockstep.hazard;

import dev.lockstep.sql.Definition;
import dev.lockstep.sql.Lock;
import dev.lockstep.sql.Name;
import dev.lockstep.sql.ObjectKind;
import dev.lockstep.sql.Thing;
import java.util.Collections;
import java.util.List;

/** What a CREATE locks and reads of the tables that exist. */
final class CreateHazards {
  private final Findings findings;
  private final KnownSchema schema;

  CreateHazards(Findings findings) {
    this.findings = findings;
    this.schema = findings.schema;
  }

  void look(Definition command) {
    if (command instanceof Definition.CreateIndex index) {
      lookAtIndex(index);
    } else if (command instanceof Definition.CreateTable table) {
      lookAtTable(table);
    } else if (command instanceof Definition.CreateFromQuery table) {
      lookAtQuery(table);
    } else if (command instanceof Definition.CreateView view) {
      lookAtView(view);
    } else if (command instanceof Definition.CreateRoutine routine) {
      lookAtRoutine(routine);
    } else if (command instanceof Definition.CreateDomain domain) {
      findings.create(domain.name(), false);
      if (domain.constrained()) {
        schema.constrain(domain.name());
      }
    } else if (command instanceof Definition.Create create) {
      Thing thing = create.thing();
      switch (thing.kind()) {
        case TRIGGER -> lookAtTrigger(thing);
        case POLICY, RULE -> findings.lock(thing.holder(), Lock.ACCESS_EXCLUSIVE);
        case TYPE, SCHEMA, SEQUENCE -> findings.create(thing.name(), create.ifNotExists());
        default -> {}
      }
    }
  }

  private void lookAtTrigger(Thing trigger) {
    findings.lock(trigger.holder(), Lock.SHARE_ROW_EXCLUSIVE);
    List<String> events = findings.words().stream().takeWhile(word -> !word.equals("on")).toList();
    if (events.contains("update")
        && Collections.indexOfSubList(events, List.of("update", "of")) < 0) {
      schema.table(trigger.holder()).triggers.put(trigger.name().last(), true);
    }
  }

  private void lookAtIndex(Definition.CreateIndex index) {
    Name table = index.table().name();
    schema.putIndex(table.beside(index.name()), table, index.columns());
    KnownTable known = schema.table(table);
    if (index.unique() && !index.partial()) {
      known.addKey(index.columns());
    }
    if (index.concurrently()) {
      return;
    }
    findings.lock(table, Lock.SHARE);
    if (findings.isFilled(table) && !findings.isOld(table)) {
      findings.addIfLocked("it builds an index on " + table, List.of(table), Hazard.Work.SCAN);
    } else if (!index.table().only() || (schema.has(table) && !known.partitioned)) {
      // ONLY builds nothing on a partitioned table, which is what it is written for.
      findings.add(
          Hazard.Type.BLOCKING_INDEX,
          "it builds an index on " + table,
          known.partitioned ? Advice.BY_PARTITION : Advice.CONCURRENT_INDEX,
          table,
          known.partitioned ? Hazard.Work.MAY_SCAN : Hazard.Work.SCAN);
    }
  }

  private void lookAtTable(Definition.CreateTable create) {
    Name table = create.table().name();
    if (!isNew(table, create.lifetime(), create.ifNotExists())) {
      return;
    }
    KnownTable known = schema.table(table);
    known.partitioned = create.partitioned();
    if (create.models().isEmpty() && create.parents().isEmpty()) {
      known.keys.clear();
    }
    create.columns().forEach(column -> known.define(table, column));
    create.constraints().forEach(constraint -> known.define(table, constraint));
    create
        .allConstraints()
        .forEach(constraint -> TableHazards.lockReferenced(constraint, findings));
    if (create.bounds() != null) {
      findings.lock(create.parents().get(0), Lock.ACCESS_EXCLUSIVE);
      new PartitionHazards(create.parents().get(0), findings).add(table, create.bounds());
    }
  }

  private void lookAtQuery(Definition.CreateFromQuery create) {
    Name table = create.table().name();
    if (isNew(table, create.lifetime(), create.ifNotExists()) && create.withData()) {
      new RowHazards(findings).fill(table, create.query());
    }
    if (create.table().kind() == ObjectKind.MATERIALIZED_VIEW) {
      restoreView(table);
    }
  }

  /** With IF NOT EXISTS a table counts as new unless an earlier file has made it. */
  private boolean isNew(Name table, Definition.Lifetime lifetime, boolean ifNotExists) {
    if (ifNotExists && schema.has(table)) {
      return false;
    }
    schema.drop(table);
    schema.create(table);
    if (lifetime == Definition.Lifetime.LASTING) {
      findings.create(table, ifNotExists);
    } else {
      findings.createTemporary(table);
    }
    return true;
  }

  private void lookAtView(Definition.CreateView view) {
    if (view.orReplace() && schema.has(view.name())) {
      findings.lock(view.name(), Lock.ACCESS_EXCLUSIVE);
    }
    schema.create(view.name());
    if (!view.orReplace()) {
      findings.createView(view.name());
    }
    restoreView(view.name());
  }

  private void restoreView(Name view) {
    findings.restore(
        view,
        gone -> gone.kind() == ObjectKind.VIEW || gone.kind() == ObjectKind.MATERIALIZED_VIEW);
  }

  private void lookAtRoutine(Definition.CreateRoutine create) {
    Thing routine = create.routine();
    schema.functions.put(routine.name().last(), create.isVolatile());
    if (!create.orReplace()) {
      findings.create(routine.name(), false);
    }
    // With more arguments, the old calls still work if those have defaults.
    findings.restore(
        routine.name(),
        gone ->
            gone.kind().isRoutine()
                && (gone.arguments() < 0
                    || gone.arguments() == routine.arguments()
                    || (gone.arguments() < routine.arguments() && create.hasDefaults())));
  }
}
