package dev.lockstep.serverless;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.config.FleetSetup;
import dev.lockstep.input.Problem;
import dev.lockstep.ledger.RunLedger;
import dev.lockstep.log.Threads;
import dev.lockstep.membership.LedgerReading;
import dev.lockstep.node.Job;
import dev.lockstep.report.NodeReports;
import dev.lockstep.schemas.Work;
import dev.lockstep.terminal.Exit;
import dev.lockstep.terminal.Output;
import dev.lockstep.terminal.Stop;
import dev.lockstep.visit.FencedNode;
import dev.lockstep.visit.NodeVisit;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * What a run finds on its nodes, once it has them to itself and has settled what a killed run has
 * left.
 */
final class Beginning {
  final String fleetId;

  /** Their pattern, or empty. */
  final String tenants;

  final Ledgers ledgers;
  final LedgerReading.Result read;

  /** The last that a killed run had committed. */
  final Optional<Work> settled;

  private final Visits visits;
  private final FleetSetup setup;

  Beginning(
      Visits visits,
      FleetSetup setup,
      NodeOptions.Use use,
      @Nullable String apart,
      Instant deadline,
      Output output) {
    this.visits = visits;
    this.setup = setup;
    boolean changes = use == NodeOptions.Use.CHANGES;
    if (changes) {
      visits.claim(deadline, output::progress);
      visits.requireNoServer();
    }
    boolean wasInUse = !changes && visits.areInUse();
    Ledgers found = visits.survey();
    // One node's ledger speaks for all only if they are level, which they need not be while others
    // are at work.
    boolean atRest = changes || (!wasInUse && !visits.areInUse());
    if (!changes && atRest && found.wasCutShort()) {
      throw new Stop(
          Exit.FAILED,
          "the last run did not finish, so the nodes may differ; run migrate, which settles that first",
          null);
    }
    fleetId =
        found
            .fleetId()
            .orElseGet(() -> UUID.randomUUID().toString().replace("-", "").substring(0, 24));
    tenants = requireNonNullElse(setup.tenants(), found.tenants());
    if (changes && !found.tenants().isEmpty() && !found.tenants().equals(tenants)) {
      output.progress(
          "Warning: the pattern of tenants changes from "
              + found.tenants()
              + " to "
              + tenants
              + ".");
    }
    LedgerReading.Result history = read(found);
    Optional<Job> last = Optional.empty();
    if (atRest && use != NodeOptions.Use.COMPARES) {
      found.requireOneFleet(history.fleet(), apart);
      if (found.isUnfinished()) {
        output.progress("The last run did not finish; settling what it has left.");
        last = FencedNode.settle(visits.all, fleetId, news -> output.progress("  " + news));
        found = noteFinished(found);
        history = read(found);
      }
      found.requireLevel();
    }
    if ("".equals(NodeReports.pattern(history.fleet()))) {
      throw new Problem(
          "the fleet's history has run in tenants, and the nodes do not have their pattern; give --tenants PATTERN");
    }
    ledgers = found;
    read = history;
    settled = last.map(Job::work);
  }

  /** Returns what the nodes hold afterwards. */
  private Ledgers noteFinished(Ledgers before) {
    Ledgers level = visits.survey();
    level.requireLevel();
    // The members stay as they were, since this run may be about to refuse a change to them.
    RunLedger.Note note =
        new RunLedger.Note(
            fleetId,
            level.leader().version(),
            before.lastRun().map(RunLedger.Note::members).orElse(visits.names()),
            tenants,
            false);
    Threads.each(visits.all, visit -> visit.write(note));
    return visits.survey();
  }

  private LedgerReading.Result read(Ledgers found) {
    NodeVisit fullest = visits.of(found.fullest());
    return new LedgerReading(
            setup.name(),
            fleetId,
            System.currentTimeMillis(),
            tenants,
            requireNonNullElse(setup.ignore(), List.of()))
        .read(fullest.versions(), fullest.recordedMigrations(), found.announcements());
  }
}
