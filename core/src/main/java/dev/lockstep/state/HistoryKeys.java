package dev.lockstep.state;

import dev.lockstep.schemas.GroupedFile;
import dev.lockstep.schemas.Migrating;
import dev.lockstep.schemas.Migration;
import java.util.List;

/**
 * A fleet has several histories of migrations, whose versions may be the same: one for each name,
 * and of each the tenants' and the shared one. A key's prefix tells its history. Clients never see
 * it.
 */
public final class HistoryKeys {
  private static final String OF_TENANTS = "in each tenant: ";
  private static final String NAMED = "history ";
  private static final String END = ": ";

  private HistoryKeys() {}

  /** The name is empty for the default history. */
  public static String prefix(boolean ofTenants, String name) {
    return (ofTenants ? OF_TENANTS : "") + (name.isEmpty() ? "" : NAMED + name + END);
  }

  public static String prefixOf(Migration migration) {
    return prefix(isOfTenants(migration), nameOf(migration));
  }

  public static boolean isOfTenants(Migration migration) {
    return migration.getKey().startsWith(OF_TENANTS);
  }

  public static String nameOf(Migration migration) {
    String key = migration.getKey();
    int from = isOfTenants(migration) ? OF_TENANTS.length() : 0;
    int end = key.startsWith(NAMED, from) ? key.indexOf(END, from) : -1;
    return end < 0 ? "" : key.substring(from + NAMED.length(), end);
  }

  public static boolean areOfOneHistory(Migration one, Migration other) {
    return isOfTenants(one) == isOfTenants(other) && nameOf(one).equals(nameOf(other));
  }

  /** Those of a group, or else the one. */
  public static List<Migration> filesOf(Migrating migrating) {
    return migrating.getGroup().isEmpty()
        ? List.of(migrating.getMigration())
        : migrating.getGroup().stream().map(GroupedFile::getMigration).toList();
  }
}
