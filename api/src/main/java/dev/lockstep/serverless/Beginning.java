package dev.lockstep.serverless;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.history.LedgerFit;
import dev.lockstep.input.Problem;
import dev.lockstep.ledger.RunLedger;
import dev.lockstep.log.Threads;
import dev.lockstep.membership.Discoveries;
import dev.lockstep.membership.LedgerReading;
import dev.lockstep.node.Job;
import dev.lockstep.output.Exit;
import dev.lockstep.output.Output;
import dev.lockstep.output.Stop;
import dev.lockstep.reason.Why;
import dev.lockstep.report.NodeReports;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.Work;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.NodeView;
import dev.lockstep.visit.FencedNode;
import dev.lockstep.visit.NodeVisit;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;

/**
 * What a run finds on its nodes, once it has them to itself and has settled what a killed run has
 * left.
 */
final class Beginning {
  final String fleetId;

  /** Their pattern, or empty. */
  final String tenants;

  final Ledgers ledgers;
  final Roster roster;
  final LedgerReading.Result read;

  /** The last that a killed run had committed. */
  final Optional<Work> settled;

  /** It also goes on without the nodes that are gone. */
  final RunRequest request;

  private final Visits visits;

  /** The members that the fleet's query no longer gives. */
  private final List<String> gone;

  private final Output output;
  private final boolean atRest;

  Beginning(Visits visits, RunRequest given, Output output) {
    this.visits = visits;
    this.output = output;
    boolean claims = given.use().claims();
    if (claims) {
      visits.claim(given.deadline(), output::progress);
      visits.requireNoServer();
    }
    boolean wasInUse = !claims && visits.areInUse();
    Ledgers found = visits.survey();
    gone = gone(given, found);
    request = given.alsoWithout(gone);
    // One node's ledger speaks for all only if they are level, which they need not be while others
    // are at work.
    atRest = claims || (!wasInUse && !visits.areInUse());
    if (!claims && atRest && found.wasCutShort()) {
      String news =
          "the last run did not finish, so the nodes may differ; run migrate, which settles that first";
      if (request.use() != Use.LOOKS) {
        throw new Stop(Exit.FAILED, news, null);
      }
      output.warning(news + ".");
    }
    fleetId =
        found
            .fleetId()
            .orElseGet(() -> UUID.randomUUID().toString().replace("-", "").substring(0, 24));
    tenants = requireNonNullElse(request.fleet().tenants(), found.tenants());
    if (claims && !found.tenants().isEmpty() && !found.tenants().equals(tenants)) {
      output.warning(
          "the pattern of tenants changes from " + found.tenants() + " to " + tenants + ".");
    }
    LedgerReading.Result history = read(found);
    Optional<Job> last = Optional.empty();
    if (atRest && request.use().needsOneFleet()) {
      if (request.use().catchesUp() && joinForks(found, history.fleet())) {
        found = visits.survey();
      }
      new Roster(found, request, visits).requireOneFleet(history.fleet());
      if (found.isUnfinished()) {
        output.progress("The last run did not finish; settling what it has left.");
        last = FencedNode.settle(visits.all, fleetId, news -> output.progress("  " + news));
        found = noteFinished();
        history = read(found);
      }
      if (request.use().catchesUp() && !request.without().isEmpty()) {
        Forks.guard(request, found, output);
      }
    }
    if ("".equals(NodeReports.pattern(history.fleet()))) {
      throw new Problem(
          "the fleet's history has run in tenants, and the nodes do not have their pattern; give --tenants PATTERN");
    }
    ledgers = found;
    roster = new Roster(found, request, visits);
    read = history;
    settled = last.map(Job::work);
    if (atRest && request.use().needsOneFleet() && !request.use().catchesUp()) {
      tellWhoIsBehind();
    }
  }

  private List<String> gone(RunRequest given, Ledgers found) {
    if (given.fleet().discover() == null || given.use() == Use.COMPARES) {
      return List.of();
    }
    List<String> listed = given.fleet().nodes().names();
    List<String> expected =
        found.lastRun().map(RunLedger.Note::members).orElse(List.of()).stream()
            .filter(name -> !given.without().contains(name) && !name.equals(given.apart()))
            .toList();
    Discoveries.objection(expected, listed)
        .ifPresent(
            objection -> {
              if (given.use().needsOneFleet()) {
                throw new Problem(
                    "discover: "
                        + objection
                        + ". Nothing was changed. If they are rightly gone, give --without, or run: lockstep node remove NAME");
              }
              output.warning("no change can be made, because of discover: " + objection + ".");
            });
    return expected.stream().filter(name -> !listed.contains(name)).toList();
  }

  /** For a run that lets nobody catch up. */
  private void tellWhoIsBehind() {
    for (NodeView node : read.fleet().nodes().stream().filter(NodeView::isJoining).toList()) {
      String news =
          "node "
              + node.name()
              + " is at version "
              + node.version()
              + " and the fleet at "
              + read.fleet().version()
              + (node.lag() == null ? "" : " (" + node.lag().getProblem() + ")")
              + "; the next migrate catches it up";
      if (request.use() != Use.READS) {
        throw new Stop(
            request.use() == Use.CHECKS ? Exit.FAILED : Exit.REFUSED,
            news + ", and --without " + node.name() + " leaves it out",
            null);
      }
      output.warning(news + ".");
    }
  }

  /** Returns whether any ledger has changed. */
  private boolean joinForks(Ledgers found, FleetView history) {
    boolean joined = false;
    for (NodeVisit.Found node : found.nodes()) {
      Announced own = node.announced();
      if (node.fleetId().equals(fleetId)
          && !own.getLastSaga().isEmpty()
          && !LedgerFit.hasCommitted(history, node.version(), own.getLastSaga(), own.getLastUid())
          && Forks.join(visits.of(node.node()), visits.of(found.fullest()))) {
        output.progress(
            "Node "
                + node.node()
                + " has run the same scripts as the others, in a run of its own.");
        joined = true;
      }
    }
    return joined;
  }

  /**
   * Each note stays as it was otherwise, since this run may be about to refuse a change. Returns
   * what the nodes hold afterwards.
   */
  private Ledgers noteFinished() {
    Threads.forEach(
        visits.survey().nodes(),
        node ->
            node.lastRun()
                .ifPresent(run -> visits.of(node.node()).write(run.at(node.version(), false))));
    return visits.survey();
  }

  /** Any other run refuses such a node. A comparison takes databases of one version as equals. */
  private void noteDiverged(LedgerReading reading, FleetView history, Ledgers found) {
    Roster nodes = new Roster(found, request, visits);
    for (NodeVisit.Found node : found.nodes()) {
      Why why =
          request.use() == Use.COMPARES && node.version() == history.version()
              ? null
              : nodes.objection(history, node);
      if (why != null) {
        reading.noteDiverged(node.node(), why);
      }
    }
  }

  private LedgerReading.Result read(Ledgers found) {
    NodeVisit fullest = visits.of(found.fullest());
    Map<String, String> down = new TreeMap<>(visits.unreachable);
    if (request.use() == Use.LOOKS) {
      found.lastRun().map(RunLedger.Note::members).orElse(List.of()).stream()
          .filter(name -> !visits.names().contains(name) && !gone.contains(name))
          .forEach(name -> down.putIfAbsent(name, "this run has not visited it"));
    }
    LedgerReading reading =
        new LedgerReading(
            request.fleet().name(),
            fleetId,
            System.currentTimeMillis(),
            tenants,
            requireNonNullElse(request.fleet().ignore(), List.of()));
    LedgerReading.Result result =
        reading.read(
            fullest.versions(),
            fullest.recordedMigrations(),
            found.announcements(),
            request.use() == Use.COMPARES
                ? Set.of()
                : new Roster(found, request, visits).newcomers(),
            down);
    gone.forEach(reading::noteGone);
    if (atRest && !request.use().needsOneFleet()) {
      noteDiverged(reading, result.fleet(), found);
    }
    found
        .nodes()
        .forEach(
            node ->
                node.lastRun()
                    .map(run -> run.details().behind())
                    .ifPresent(problem -> reading.noteLag(node.node(), problem)));
    return result;
  }
}
