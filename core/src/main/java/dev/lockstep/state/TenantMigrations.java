package dev.lockstep.state;

import dev.lockstep.schemas.Migration;

/**
 * A fleet with tenants has two histories of migrations, whose versions may be the same: the
 * tenants' and the shared one. The keys of the tenants' have a prefix, which clients never see.
 */
public final class TenantMigrations {
  public static final String PREFIX = "in each tenant: ";

  private TenantMigrations() {}

  public static boolean has(Migration migration) {
    return migration.getKey().startsWith(PREFIX);
  }
}
