package dev.lockstep.spring;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.api.Configuration;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * The properties that begin with {@code lockstep.}. Each is the method of {@link Configuration} of
 * the same name, and null where it is not given.
 *
 * @param enabled With false, Lockstep does nothing, and there is no bean of it.
 * @param migrateOnStart With false, the application calls the bean itself.
 * @param nodes Each node's URL, by its name. Without any, the one node is that of
 *     spring.datasource.
 * @param discover A query that gives the nodes.
 * @param user The role for every node, in the place of the one in its URL.
 * @param password Its password.
 * @param locations The folders of the migrations. The default is classpath:db/migration.
 * @param tenants The schemas of each node that are tenants, as in t_*.
 * @param shared Run the files once on each node, and not once in each tenant.
 * @param leaveOutFailed Commit a file if it fails in at most so many tenants or nodes.
 * @param tenantBatch The most tenants in one transaction.
 * @param history A history of their own for these folders.
 * @param without Nodes to go on without.
 * @param ignore Objects that may differ between the nodes.
 * @param group Apply all pending files, or none.
 * @param online Stage what would block a big table.
 * @param steps Run a file that cannot be atomic as a chain of atomic steps.
 * @param outOfOrder Also apply files that are older than one that is applied.
 * @param target Stop after this version.
 * @param format The tool whose files these are.
 * @param skip Files or folders that are no migrations.
 * @param schemas Schemas to create. The first leads each file's search path.
 * @param placeholders The values of the placeholders in the files.
 * @param placeholderReplacement With false, placeholders stay as they are.
 * @param contexts Liquibase's contexts to run.
 * @param labelFilter Liquibase's labels to run.
 * @param baseline Record the files up to this version as applied, if the fleet has no history yet.
 * @param markApplied Record these versions as applied, without running them.
 * @param importHistory Take over the old tool's history table, if the fleet has no history yet.
 * @param historyTable The name of the old tool's history table.
 * @param keepHistoryTable Also write the old tool's history table.
 * @param commit How the nodes hold their votes.
 * @param lockTimeout The longest that one attempt waits for locks on a node.
 * @param lockBudget The longest that a node holds locks while it waits for the others.
 * @param retryFor How long to try again after lock timeouts and faults.
 * @param statementTimeout Fail a file if one of its statements runs longer.
 * @param timeout Cancel the migration after this long.
 */
@ConfigurationProperties("lockstep")
public record LockstepProperties(
    @DefaultValue("true") boolean enabled,
    @DefaultValue("true") boolean migrateOnStart,
    @Nullable Map<String, String> nodes,
    @Nullable Discover discover,
    @Nullable String user,
    @Nullable String password,
    @Nullable List<String> locations,
    @Nullable String tenants,
    @Nullable Boolean shared,
    @Nullable Integer leaveOutFailed,
    @Nullable Integer tenantBatch,
    @Nullable String history,
    @Nullable List<String> without,
    @Nullable List<String> ignore,
    @Nullable Boolean group,
    @Nullable Boolean online,
    @Nullable Boolean steps,
    @Nullable Boolean outOfOrder,
    @Nullable String target,
    @Nullable String format,
    @Nullable List<String> skip,
    @Nullable List<String> schemas,
    @Nullable Map<String, String> placeholders,
    @Nullable Boolean placeholderReplacement,
    @Nullable List<String> contexts,
    @Nullable String labelFilter,
    @Nullable String baseline,
    @Nullable List<String> markApplied,
    @Nullable Boolean importHistory,
    @Nullable String historyTable,
    @Nullable Boolean keepHistoryTable,
    Configuration.@Nullable Commit commit,
    @Nullable Duration lockTimeout,
    @Nullable Duration lockBudget,
    @Nullable Duration retryFor,
    @Nullable Duration statementTimeout,
    @Nullable Duration timeout) {
  /**
   * A query with the columns name and url.
   *
   * @param url The database in which it runs.
   * @param query The query.
   */
  public record Discover(String url, String query) {
    @Override
    public String toString() {
      return "Discover";
    }
  }

  /** All but the nodes. */
  void applyTo(Configuration configuration) {
    Optional.ofNullable(discover)
        .ifPresent(
            given ->
                configuration.discover(
                    requireNonNullElse(given.url(), ""), requireNonNullElse(given.query(), "")));
    Optional.ofNullable(leaveOutFailed).ifPresent(configuration::leaveOutFailed);
    Optional.ofNullable(tenantBatch).ifPresent(configuration::tenantBatch);
    Optional.ofNullable(locations)
        .map(LockstepProperties::array)
        .ifPresent(configuration::locations);
    Optional.ofNullable(tenants).ifPresent(configuration::tenants);
    Optional.ofNullable(shared).ifPresent(configuration::shared);
    Optional.ofNullable(history).ifPresent(configuration::history);
    Optional.ofNullable(without).map(LockstepProperties::array).ifPresent(configuration::without);
    Optional.ofNullable(ignore).map(LockstepProperties::array).ifPresent(configuration::ignore);
    Optional.ofNullable(group).ifPresent(configuration::group);
    Optional.ofNullable(online).ifPresent(configuration::online);
    Optional.ofNullable(steps).ifPresent(configuration::steps);
    Optional.ofNullable(outOfOrder).ifPresent(configuration::outOfOrder);
    Optional.ofNullable(target).ifPresent(configuration::target);
    Optional.ofNullable(format).ifPresent(configuration::format);
    Optional.ofNullable(skip).map(LockstepProperties::array).ifPresent(configuration::skip);
    Optional.ofNullable(schemas).map(LockstepProperties::array).ifPresent(configuration::schemas);
    Optional.ofNullable(placeholderReplacement).ifPresent(configuration::placeholderReplacement);
    Optional.ofNullable(contexts).map(LockstepProperties::array).ifPresent(configuration::contexts);
    Optional.ofNullable(labelFilter).ifPresent(configuration::labelFilter);
    Optional.ofNullable(baseline).ifPresent(configuration::baseline);
    Optional.ofNullable(markApplied)
        .map(LockstepProperties::array)
        .ifPresent(configuration::markApplied);
    Optional.ofNullable(importHistory).ifPresent(configuration::importHistory);
    Optional.ofNullable(historyTable).ifPresent(configuration::historyTable);
    Optional.ofNullable(keepHistoryTable).ifPresent(configuration::keepHistoryTable);
    Optional.ofNullable(commit).ifPresent(configuration::commit);
    Optional.ofNullable(lockTimeout).ifPresent(configuration::lockTimeout);
    Optional.ofNullable(lockBudget).ifPresent(configuration::lockBudget);
    Optional.ofNullable(retryFor).ifPresent(configuration::retryFor);
    Optional.ofNullable(statementTimeout).ifPresent(configuration::statementTimeout);
    Optional.ofNullable(timeout).ifPresent(configuration::timeout);
    Optional.ofNullable(placeholders)
        .ifPresent(values -> values.forEach(configuration::placeholder));
  }

  private static String[] array(List<String> values) {
    return values.toArray(String[]::new);
  }

  /** Without the URLs, which may hold passwords. */
  @Override
  public String toString() {
    return "LockstepProperties" + (nodes == null ? List.of() : nodes.keySet());
  }
}
