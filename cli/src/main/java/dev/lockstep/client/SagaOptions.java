package dev.lockstep.client;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.input.Durations;
import dev.lockstep.query.Reports;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that say how a saga runs. */
public final class SagaOptions {
  @Option(
      names = "--commit",
      paramLabel = "MODE",
      description =
          "How votes are held: auto (the default), two-phase or leased. Without a server, auto is leased.")
  @Nullable String commit;

  @Option(
      names = "--lock-timeout",
      paramLabel = "D",
      description =
          "The longest that a round waits for locks on a node (500ms; by default the first rounds wait less).")
  @Nullable Duration lockTimeout;

  @Option(
      names = "--lock-budget",
      paramLabel = "D",
      description = "The longest that a node holds locks while it waits for the others (5s).")
  @Nullable Duration lockBudget;

  @Option(
      names = "--retry-for",
      paramLabel = "D",
      description = "How long to retry after lock timeouts and faults (5m).")
  @Nullable Duration retryFor;

  @Option(
      names = "--statement-timeout",
      paramLabel = "D",
      description = "Abort if a statement runs longer.")
  @Nullable Duration statementTimeout;

  @Option(
      names = "--await-replicas",
      description =
          "Report committed only once each node's streaming standbys have replayed the change.")
  boolean awaitReplicas;

  @Option(
      names = "--replica-timeout",
      paramLabel = "D",
      description = "Then go on after this long, with a warning that names the laggard (30s).")
  @Nullable Duration replicaTimeout;

  @Option(
      names = "--require-all",
      description =
          "Apply nothing unless every node is a member: none paused, joining or diverged.")
  public boolean requireAll;

  @Option(
      names = "--online",
      description = "Stage what would scan, build or rewrite a big table under a blocking lock.")
  public boolean online;

  @Option(
      names = "--shared",
      description = "In a fleet with tenants: run once on each node, and not once in each tenant.")
  public boolean shared;

  public ObjectNode body() {
    return Reports.object()
        .put("commit", commit)
        .put("lockTimeout", text(lockTimeout))
        .put("lockBudget", text(lockBudget))
        .put("retryFor", text(retryFor))
        .put("statementTimeout", text(statementTimeout))
        .put("requireAll", requireAll)
        .put("online", online ? true : null)
        .put("shared", shared ? true : null)
        .put("awaitReplicas", awaitReplicas)
        .put("replicaTimeout", text(replicaTimeout));
  }

  private static @Nullable String text(@Nullable Duration duration) {
    return duration == null ? null : Durations.format(duration);
  }
}
