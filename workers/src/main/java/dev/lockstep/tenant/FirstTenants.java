package dev.lockstep.tenant;

import dev.lockstep.catalog.Catalog;
import dev.lockstep.catalog.TenantCatalog;
import dev.lockstep.connection.Db;
import dev.lockstep.input.Ignored;
import dev.lockstep.input.Texts;
import dev.lockstep.node.Job;
import dev.lockstep.operation.ScriptRun;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Founders;
import dev.lockstep.schemas.Inspect;
import dev.lockstep.schemas.Item;
import dev.lockstep.schemas.Tenancy;
import dev.lockstep.session.RaisedError;
import dev.lockstep.session.Sessions;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * The first script in the tenants records them all as being at one version, so it must find them
 * alike.
 */
public final class FirstTenants {
  /** These say nothing of which migrations a tenant has had. */
  private static final Set<String> INCIDENTAL_FACETS = Set.of("owner", "grants", "comment");

  private static final Set<String> INCIDENTAL_KINDS =
      Set.of("schema", "default privileges", "publication", "security label");

  private record Group(List<Item> items, List<String> tenants) {}

  private FirstTenants() {}

  /** Null if the job is not that script, or the node has no tenant. */
  public static @Nullable Founders requireLevel(ScriptRun run, Sessions sessions, Db db)
      throws SQLException {
    Tenancy tenancy = run.job.work().getTenancy();
    Inspect inspect = run.job.work().getInspect();
    if (tenancy == null
        || tenancy.getSince() > 0
        || inspect == null
        || run.decided
        || run.job.row() == Job.Row.NO_TRIAL) {
      return null;
    }
    TenantScope scope = TenantScope.of(run, db);
    List<Census.Entry> tenants =
        (run.job.goesPastFailures() ? scope : scope.requireNoObstacle()).census.active();
    Map<String, Group> groups = new LinkedHashMap<>();
    BiConsumer<String, List<Item>> sorter =
        (tenant, all) -> {
          List<Item> items =
              all.stream().filter(item -> !INCIDENTAL_KINDS.contains(item.getKind())).toList();
          items.forEach(item -> item.getFacets().keySet().removeAll(INCIDENTAL_FACETS));
          groups
              .computeIfAbsent(Catalog.digest(items), digest -> new Group(items, new ArrayList<>()))
              .tenants()
              .add(tenant);
        };
    Map<String, Long> filled = new LinkedHashMap<>();
    for (Census.Entry tenant : tenants) {
      if (tenant.finding().empty()) {
        sorter.accept(tenant.name(), List.of());
      } else {
        filled.put(tenant.name(), tenant.finding().schema());
      }
    }
    if (!filled.isEmpty()) {
      new TenantCatalog(db, new Ignored(inspect.getIgnore()), inspect.getRoles())
          .read(filled, sorter);
      sessions.rewind(db);
      // Staging follows on this connection, and must not have the catalog's settings.
      db.sendAll(sessions.resetInTransaction());
    }
    Group usual =
        groups.values().stream()
            .max(
                Comparator.comparingInt((Group group) -> group.tenants().size())
                    .thenComparingInt(group -> group.items().size()))
            .orElse(null);
    if (usual == null) {
      return null;
    }
    List<Group> odd = groups.values().stream().filter(group -> !group.equals(usual)).toList();
    if (!odd.isEmpty()) {
      throw uneven(usual, odd);
    }
    return new Founders(
        usual.tenants().get(0),
        db.majorVersion(),
        Catalog.digest(usual.items()),
        Catalog.portableDigest(usual.items()));
  }

  private static RaisedError uneven(Group usual, List<Group> odd) {
    return new RaisedError(
        Cause.SCRIPT,
        null,
        "this is the first script in the tenants, and they are not level. These differ from "
            + usual.tenants().get(0)
            + ": "
            + Texts.names(odd.stream().flatMap(group -> group.tenants().stream()).toList())
            + ". The first differs in "
            + Texts.names(Catalog.differences(usual.items(), odd.get(0).items())),
        "lockstep drift shows all the differences. Bring those tenants level, or take them out with lockstep tenant remove. For objects that rightly differ, give the fleet --ignore.");
  }
}
