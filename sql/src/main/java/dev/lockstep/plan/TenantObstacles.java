package dev.lockstep.plan;

import dev.lockstep.schemas.Scope;
import dev.lockstep.sql.Command;
import dev.lockstep.sql.Definition;
import dev.lockstep.sql.Maintenance;
import dev.lockstep.sql.Name;
import dev.lockstep.sql.ObjectKind;
import dev.lockstep.sql.SessionCommand;
import dev.lockstep.sql.Sql;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The statements that make no sense once in each tenant. */
final class TenantObstacles {
  private static final String SHARED = "; put it in a script of its own, with --shared";
  private static final Set<String> SYSTEM = Set.of("pg_catalog", "information_schema");

  private TenantObstacles() {}

  static Optional<String> of(Sql sql, @Nullable Scope scope) {
    Command command = sql.command();
    // A block may make a role for each tenant.
    if (scope == Scope.SERVER
        || sql.withBody()
            .flatMap(each -> each.effects().things())
            .anyMatch(thing -> thing.kind().isOfInstance() && thing.kind() != ObjectKind.ROLE)) {
      return Optional.of(
          "this is about the whole instance, so it cannot run in each tenant" + SHARED);
    }
    if (sql.withBody().anyMatch(TenantObstacles::setsSearchPath)) {
      return Optional.of(
          "this sets the search path, which is what leads the script into each tenant; remove it, or give --shared to run the script once on each node");
    }
    if (command instanceof Definition.Create create
        && create.thing().kind() == ObjectKind.EXTENSION
        && !create.ifNotExists()) {
      return Optional.of(
          "a database has an extension only once, so only the first tenant would get it" + SHARED);
    }
    if (sql.effects().names().anyMatch(name -> SYSTEM.contains(name.schema().orElse("")))) {
      return Optional.of(
          "this changes an object of PostgreSQL's own, which all tenants share" + SHARED);
    }
    if (sql.effects().things().anyMatch(thing -> thing.kind() == ObjectKind.SUBSCRIPTION)) {
      return Optional.of("a subscription belongs to the database, and not to a tenant" + SHARED);
    }
    if (sql.withBody().anyMatch(each -> each.command() instanceof Definition.SetPublished)) {
      return Optional.of(
          "each tenant would take the others' tables out of the publication; use ADD TABLE and DROP TABLE");
    }
    if (sql.withBody()
        .flatMap(each -> each.effects().changes().stream())
        .anyMatch(thing -> thing.kind() == ObjectKind.EXTENSION)) {
      return Optional.of("an extension belongs to the database, and not to a tenant" + SHARED);
    }
    return command instanceof Maintenance upkeep && upkeep.scope() == ObjectKind.DATABASE
        ? Optional.of(
            "this covers the whole database, and would do so again for each tenant" + SHARED)
        : Optional.empty();
  }

  /** A path that a block computes may well lead to the tenant. */
  private static boolean setsSearchPath(Sql sql) {
    return sql.command() instanceof SessionCommand.Setting setting
        && setting.name().equals("search_path")
        && !setting.values().isEmpty()
        && !Name.of(setting.value()).isComputed();
  }
}
