package dev.lockstep.hazard;

import dev.lockstep.sql.Clause;
import dev.lockstep.sql.Definition;
import dev.lockstep.sql.Lock;
import dev.lockstep.sql.Name;
import dev.lockstep.sql.ObjectKind;
import dev.lockstep.sql.Thing;
import java.util.Map;
import java.util.Optional;

/** The hazards of an ALTER, apart from the clauses of a table. */
final class AlterHazards {
  private final Findings findings;
  private final KnownSchema schema;

  AlterHazards(Findings findings) {
    this.findings = findings;
    this.schema = findings.schema;
  }

  void look(Definition command) {
    if (command instanceof Definition.MoveAll move) {
      findings.add(
          Hazard.Type.TABLE_REWRITE,
          "it copies everything in tablespace "
              + move.tablespace()
              + ", and blocks all access to it meanwhile",
          Advice.QUIET_TIME);
    } else if (command instanceof Definition.Rename rename) {
      lookAtRename(rename.thing(), rename.thing().name().beside(rename.renamed()));
    } else if (command instanceof Definition.SetSchema move) {
      lookAtRename(move.thing(), Name.of(move.schema(), move.thing().name().last()));
    } else if (command instanceof Definition.RenamePart rename) {
      lookAtPart(rename);
    } else if (command instanceof Definition.AlterTable alter && alter.kind() == ObjectKind.INDEX) {
      lookAtIndex(alter);
    } else if (command instanceof Definition.AlterTable alter) {
      new TableHazards(alter.table().name(), findings).look(alter);
    } else if (command instanceof Definition.Alter alter
        && alter.thing().kind() == ObjectKind.POLICY) {
      findings.lock(alter.thing().holder(), Lock.ACCESS_EXCLUSIVE);
    } else if (command instanceof Definition.ConstrainDomain domain) {
      schema.constrain(domain.name());
      if (findings.isOld(domain.name()) && domain.validates()) {
        findings.addOfDomain(domain.name());
      }
    }
  }

  private void lookAtIndex(Definition.AlterTable alter) {
    Name name = alter.table().name();
    if (alter.clauses().stream().anyMatch(Clause.Move.class::isInstance)
        && schema.index(name).map(index -> findings.isOld(index.table())).orElse(true)) {
      findings.lock(name, Lock.ACCESS_EXCLUSIVE);
      findings.add(
          Hazard.Type.TABLE_REWRITE,
          "no query on its table can be planned while it copies index " + name,
          Advice.CONCURRENT_MOVE,
          name,
          Hazard.Work.REWRITE);
    }
  }

  private void lookAtRename(Thing thing, Name renamed) {
    Name name = thing.name();
    breaksClients(thing, "");
    findings.rename(name, renamed);
    if (thing.kind().isRelation()) {
      schema.rename(name, renamed);
    }
    schema
        .removeIndex(name)
        .ifPresent(index -> schema.putIndex(renamed, index.table(), index.columns()));
  }

  private void lookAtPart(Definition.RenamePart rename) {
    Name name = rename.thing().name();
    if (!rename.isConstraint()) {
      breaksClients(rename.thing(), rename.part());
      if (!findings.isOld(name, rename.part())) {
        findings.create(name, rename.renamed(), true);
        findings.forget(name, rename.part());
      }
      schema.table(name).renameColumn(rename.part(), rename.renamed());
    } else if (rename.thing().kind().isRelation()) {
      findings.lock(name, Lock.ACCESS_EXCLUSIVE);
      Map<String, KnownTable.Check> checks = schema.table(name).checks;
      Optional.ofNullable(checks.remove(rename.part()))
          .ifPresent(check -> checks.put(rename.renamed(), check));
    }
  }

  private void breaksClients(Thing thing, String part) {
    if (thing.kind().isRelation()) {
      findings.lock(thing.name(), Lock.ACCESS_EXCLUSIVE);
    }
    if (DropHazards.NAMED_BY_CLIENTS.contains(thing.kind()) && findings.isOld(thing.name(), part)) {
      findings.add(
          Hazard.Type.BREAKS_CLIENTS,
          "a rename of or in " + thing.name() + " breaks the clients that use the old name",
          Advice.BOTH_NAMES);
    }
  }
}
