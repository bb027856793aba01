package dev.lockstep.plan;

import dev.lockstep.schemas.Kind;
import dev.lockstep.schemas.SecretUse;
import dev.lockstep.schemas.Splice;
import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.Target;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.sql.Command;
import dev.lockstep.sql.Definition;
import dev.lockstep.sql.InstanceCommand;
import dev.lockstep.sql.Maintenance;
import dev.lockstep.sql.Name;
import dev.lockstep.sql.ObjectKind;
import dev.lockstep.sql.Span;
import dev.lockstep.sql.Sql;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Makes the plan's record of a statement, with the treatment that it has wherever it stands. */
final class Treatments {
  /** Stands for the statement's own position in its plan, until that is known. */
  static final int SELF = -2;

  private static final int DELETE = -1;
  private static final Pattern SECRET_NAME = Pattern.compile("\\w{1,100}");

  /** The owner may be a role of the same script, and the others would keep staging out. */
  private static final Set<String> DEFERRED =
      Set.of("owner", "is_template", "allow_connections", "connection_limit");

  private Treatments() {}

  /** A statement that is unknown stays ordinary, and PostgreSQL then reports its syntax error. */
  static Statement of(Sql sql) {
    Command command = sql.command();
    if (command instanceof Definition.CreateIndex index && index.concurrently()) {
      return createIndex(sql, index);
    } else if (command instanceof InstanceCommand.CreateStorage storage) {
      return createStorage(sql, storage);
    } else if (command instanceof Definition.Drop drop
        && (drop.concurrently()
            || drop.kind() == ObjectKind.DATABASE
            || drop.kind() == ObjectKind.TABLESPACE)) {
      return drop(sql, drop);
    } else if (command instanceof Maintenance upkeep && upkeep.refusesTransaction()) {
      boolean reindexes = upkeep.concurrently() && upkeep.verb() == Maintenance.Verb.REINDEX;
      return planned(
          sql, Treatment.UPKEEP, reindexes ? Kind.REINDEX_CONCURRENTLY : Kind.MAINTAIN, null);
    } else if (command instanceof Maintenance rebuild
        && rebuild.verb() != Maintenance.Verb.ANALYZE) {
      // PostgreSQL runs it in a transaction, unless its table is partitioned.
      return planned(sql, Treatment.ORDINARY, Kind.REBUILD, named(rebuild.names().get(0).quoted()));
    }
    return planned(sql, Treatment.ORDINARY, sql.data() == null ? Kind.PLAIN : Kind.COPY, null);
  }

  /** A script can have 100,000 of them, for which Avro's builder is too slow. */
  static Statement planned(Sql sql, Treatment treatment, Kind kind, @Nullable Target target) {
    return new Statement(
        sql.start(),
        sql.end(),
        sql.line(),
        treatment,
        kind,
        target,
        sql.data(),
        null,
        null,
        secrets(sql, treatment, kind),
        null);
  }

  static Target named(String name) {
    return new Target(name, false, false, "", new ArrayList<>(), new ArrayList<>(), -1);
  }

  /** Replaces a part of a statement with the temporary name of what another creates. */
  static Splice splice(Sql sql, Span part, int creator) {
    return new Splice(part.start() - sql.start(), part.end() - sql.start(), creator);
  }

  private static Statement createIndex(Sql sql, Definition.CreateIndex index) {
    Target target = named(index.name());
    target.setConditional(index.ifNotExists());
    target.setTable(index.table().name().quoted());
    target.getSplices().add(splice(sql, index.naming(), SELF));
    Statement statement = planned(sql, Treatment.STAGED, Kind.CREATE_INDEX, target);
    statement.setAlteration(Actions.of(index).map(Actions::alteration).orElse(null));
    return statement;
  }

  private static Statement createStorage(Sql sql, InstanceCommand.CreateStorage storage) {
    Target target = named(storage.thing().name().last());
    target.getSplices().add(splice(sql, storage.naming(), SELF));
    // The owner is last, because a role that gives a database away may no longer alter it.
    storage.options().stream()
        .filter(option -> DEFERRED.contains(option.name()) && option.value() != null)
        .sorted(Comparator.comparing(option -> option.name().equals("owner")))
        .forEach(
            option -> {
              target.getSplices().add(splice(sql, option.whole(), DELETE));
              target
                  .getDeferred()
                  .add(
                      option.name().equals("owner")
                          ? "OWNER TO " + option.written()
                          : sql.text(option.whole()));
            });
    boolean isDatabase = storage.thing().kind() == ObjectKind.DATABASE;
    return planned(
        sql, Treatment.STAGED, isDatabase ? Kind.CREATE_DATABASE : Kind.CREATE_TABLESPACE, target);
  }

  private static Statement drop(Sql sql, Definition.Drop drop) {
    if (drop.things().size() > 1) {
      throw sql.refused(
          "DROP INDEX CONCURRENTLY does not support dropping multiple objects; write one statement for each");
    }
    if (drop.cascade()) {
      throw sql.refused("DROP INDEX CONCURRENTLY does not support CASCADE");
    }
    Name name = drop.things().get(0).name();
    Target target = named(drop.concurrently() ? name.quoted() : name.last());
    target.setConditional(drop.ifExists());
    target.setForce(drop.force());
    Kind kind =
        drop.concurrently()
            ? Kind.DROP_INDEX
            : drop.kind() == ObjectKind.DATABASE ? Kind.DROP_DATABASE : Kind.DROP_TABLESPACE;
    return planned(sql, Treatment.RETIRED, kind, target);
  }

  private static List<SecretUse> secrets(Sql sql, Treatment treatment, Kind kind) {
    List<Sql.Use> uses = sql.secrets();
    if (uses.isEmpty()) {
      return List.of();
    }
    if (!uses.stream().allMatch(use -> SECRET_NAME.matcher(use.name()).matches())) {
      throw sql.refused(
          "a secret's name has 1 to 100 letters, digits and _, as in :'secret.APP_PASSWORD'");
    }
    if (!Set.of(Kind.PLAIN, Kind.SETTING, Kind.ROUTINE, Kind.AFTER_WRITES).contains(kind)
        || !Set.of(Treatment.ORDINARY, Treatment.STAGED).contains(treatment)) {
      throw sql.refused(
          "a secret can stand only in a statement that runs as it is written, and Lockstep runs this one in its own way; see lockstep plan");
    }
    return uses.stream()
        .map(
            use ->
                new SecretUse(
                    use.place().start() - sql.start(), use.place().end() - sql.start(), use.name()))
        .toList();
  }
}
