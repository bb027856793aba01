package dev.lockstep.serverless;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.lockstep.engine.Engine;
import dev.lockstep.engine.MemoryEngine;
import dev.lockstep.input.Problem;
import dev.lockstep.input.Texts;
import dev.lockstep.log.Log;
import dev.lockstep.log.Threads;
import dev.lockstep.membership.LedgerReading;
import dev.lockstep.output.Exit;
import dev.lockstep.output.Output;
import dev.lockstep.output.Stop;
import dev.lockstep.probe.Inquirer;
import dev.lockstep.report.NodeReports;
import dev.lockstep.schemas.Cancel;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.Listing;
import dev.lockstep.schemas.MigrationsMarked;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Probe;
import dev.lockstep.schemas.Progress;
import dev.lockstep.schemas.Standing;
import dev.lockstep.setup.Services;
import dev.lockstep.state.Facts;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.NodeView;
import dev.lockstep.state.Outstanding;
import dev.lockstep.state.SagaView;
import dev.lockstep.visit.NodeVisit;
import dev.lockstep.worker.Worker;
import java.time.Duration;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The workers of a run without a server. They start at the first request that the ledgers alone
 * cannot answer.
 */
final class OwnWorkers implements MemoryEngine.Run {
  /** For a cancelled saga to clean up. */
  private static final Duration WINDING_UP = Duration.ofSeconds(40);

  private static final Duration CONNECTING = Duration.ofMinutes(1);

  final MemoryEngine engine;
  private final Services services;
  private final Output output;
  private final Visits visits;
  private final Notes notes;
  private @Nullable Worker worker;
  private Instant deadline = Instant.MAX;
  private boolean gaveUp;

  OwnWorkers(
      Services services,
      Output output,
      Visits visits,
      Log log,
      LedgerReading.Result read,
      Notes notes) {
    this.services = services;
    this.output = output;
    this.visits = visits;
    this.notes = notes;
    engine = new MemoryEngine(log, read, this);
  }

  boolean haveStarted() {
    return worker != null;
  }

  /** After it, whatever is running is cancelled. */
  void limitTo(Instant end) {
    deadline = end;
  }

  @Override
  public List<Entry> around(Supplier<List<Entry>> deciding) {
    worker();
    List<Entry> entries = deciding.get();
    awaitMarks(
        entries.stream()
            .flatMap(entry -> Facts.of(entry, MigrationsMarked.class).stream())
            .mapToLong(MigrationsMarked::getRevision)
            .max()
            .orElse(0));
    return entries;
  }

  @Override
  public void whileWaiting() {
    services.throwIfFailed();
    if (Instant.now().isAfter(deadline)
        && engine.query(fleet -> fleet.activeSagas().isEmpty() && isCatchingUp(fleet))) {
      deadline = Instant.MAX;
      throw new Stop(
          Exit.FAILED,
          "the time of --timeout is up, and a node or a tenant is still catching up; the next run goes on from there",
          null);
    }
    if (Instant.now().isAfter(deadline) && !engine.query(fleet -> fleet.activeSagas().isEmpty())) {
      deadline = Instant.MAX;
      output.progress("The time of --timeout is up.");
      gaveUp = !windUp(new Engine.Sender("--timeout", ""));
      if (gaveUp) {
        throw new Stop(
            Exit.NO_ANSWER,
            "some node has not finished its part; run this command again, which settles that first",
            null);
      }
    }
  }

  @Override
  public Map<String, Object> ask(List<String> nodes, Inquirer.Inquiry inquiry) {
    Probe probe = engine.query(fleet -> inquiry.probe("", List.of(), fleet.tenancy()));
    return Threads.each(
            nodes,
            node ->
                Map.<String, Object>entry(
                    node, visits.of(node).answer(probe, engine.log().fleetId())))
        .stream()
        .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue));
  }

  /** Returns once each node's worker has its seat. */
  Worker worker() {
    if (worker == null) {
      notes.write(versions(any -> true), true);
      long read = engine.log().end(Outcome.class);
      services.add(engine).start(services::fail);
      worker = services.add(new Worker(engine.log(), Map.of(), services::fail));
      for (NodeVisit visit : visits.all) {
        worker.serve(visit.name, visit.url, visit::lend);
      }
      services.add(this::finish);
      Predicate<NodeView> seated =
          node -> node.listing() == Listing.GONE || (node.epoch() >= read && node.up());
      engine.await(CONNECTING, fleet -> fleet.nodes().stream().allMatch(seated));
      engine
          .query(
              fleet ->
                  fleet.nodes().stream()
                      .filter(seated.and(node -> node.standing() != Standing.DIVERGED).negate())
                      .findFirst()
                      .map(node -> NodeReports.node(fleet, node, false)))
          .ifPresent(
              node -> {
                throw new Problem(
                    "node "
                        + node.name()
                        + " is "
                        + Texts.word(node.state())
                        + ": "
                        + requireNonNullElse(node.reason(), "its worker has not connected"));
              });
    }
    return worker;
  }

  /**
   * Nothing answers the order to record them, and the log that would send it again is about to go.
   */
  private void awaitMarks(long revision) {
    long end = System.nanoTime() + WINDING_UP.toNanos();
    for (NodeVisit visit : revision == 0 ? List.<NodeVisit>of() : visits.all) {
      for (; visit.revision() < revision; Threads.sleep(Duration.ofMillis(20))) {
        if (System.nanoTime() > end) {
          throw new Stop(
              Exit.FAILED,
              "the ledger of node "
                  + visit.name
                  + " has not recorded the files; see lockstep doctor",
              null);
        }
      }
    }
  }

  private void finish() {
    deadline = Instant.MAX;
    if (engine.hasLostAMember()) {
      return;
    }
    boolean atRest = !gaveUp && !services.hasFailed() && windUp(OneRun.sender());
    if (!services.hasFailed()) {
      // What the others have done is known, so a later run can go on without a node that has not
      // finished.
      notes.write(versions(node -> engine.query(fleet -> hasFinished(fleet, node))), false);
    }
    // After a timeout the command has said so already.
    if (!atRest && !gaveUp) {
      output.warning(
          "some node has not finished its part. Run this command again, which settles that first.");
    }
  }

  /** Of the visited nodes among these. */
  Map<String, Long> versions(Predicate<String> which) {
    engine.query(
        fleet -> {
          notes.follow(fleet);
          return true;
        });
    return visits.names().stream()
        .filter(which)
        .collect(
            Collectors.toMap(
                name -> name,
                name -> engine.query(fleet -> requireNonNull(fleet.node(name)).version())));
  }

  private static boolean hasFinished(FleetView fleet, String name) {
    NodeView node = requireNonNull(fleet.node(name));
    return node.up()
        && node.debts().isEmpty()
        && fleet.queued() == 0
        && !node.joinOrder().isOut()
        && fleet.activeSagas().stream()
            .allMatch(
                saga ->
                    !saga.isUndecided()
                        && saga.member(name)
                            .filter(
                                part ->
                                    part.progress() != Progress.COMMITTED
                                        && part.progress() != Progress.CLEAN)
                            .isEmpty());
  }

  private static boolean isCatchingUp(FleetView fleet) {
    return !fleet.tenantRequests().isEmpty()
        || fleet.nodes().stream()
            .anyMatch(node -> node.isJoining() && (node.lag() == null || node.joinOrder().isOut()));
  }

  /** Cancels whatever has not ended, and returns whether every node has come to rest in time. */
  private boolean windUp(Engine.Sender sender) {
    Set<String> cancelled = new HashSet<>();
    for (long end = System.nanoTime() + WINDING_UP.toNanos(); System.nanoTime() < end; ) {
      for (String id : engine.query(OwnWorkers::cancellable)) {
        if (cancelled.isEmpty()) {
          output.progress(
              "Cancelling what has not ended, because nothing goes on without a server.");
        }
        if (cancelled.add(id)) {
          engine.decideNow(List.of(new Cancel(id)), sender);
        }
      }
      if (engine.await(Duration.ofMillis(100), OwnWorkers::isAtRest)) {
        return true;
      }
    }
    return false;
  }

  private static List<String> cancellable(FleetView fleet) {
    return Stream.concat(fleet.firstQueued().stream(), fleet.activeSagas().stream())
        .filter(saga -> saga.isUndecided() || saga.hasUpkeepLeft())
        .map(SagaView::id)
        .toList();
  }

  private static boolean isAtRest(FleetView fleet) {
    return fleet.activeSagas().isEmpty()
        && fleet.queued() == 0
        && fleet.nodes().stream()
            .allMatch(
                node ->
                    node.isMember()
                        ? node.debts().isEmpty()
                        : node.lag() == null
                            || !node.up()
                            || (!node.joinOrder().isOut()
                                && node.debts().stream()
                                    .noneMatch(debt -> Outstanding.of(debt).isOut())));
  }
}
