package dev.lockstep.document;

import dev.lockstep.schemas.TenantState;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A page of a fleet's tenants. {@code counts} are by state, and {@code count} is of those that were
 * asked for.
 */
public record TenantsReport(
    String pattern,
    List<Skipped> skipped,
    Map<String, Long> counts,
    boolean complete,
    int count,
    List<Entry> tenants) {
  public record Entry(
      String name,
      String node,
      TenantState state,
      @Nullable Long version,
      @Prose @Nullable String note) {}
}
