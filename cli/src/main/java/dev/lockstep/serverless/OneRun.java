package dev.lockstep.serverless;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import dev.lockstep.client.Client;
import dev.lockstep.client.SagaText;
import dev.lockstep.client.Transport;
import dev.lockstep.config.FleetSetup;
import dev.lockstep.config.NodeArguments;
import dev.lockstep.connection.NodeUrl;
import dev.lockstep.input.Problem;
import dev.lockstep.log.Threads;
import dev.lockstep.ledger.RunLedger;
import dev.lockstep.membership.LedgerReading;
import dev.lockstep.node.Job;
import dev.lockstep.process.Services;
import dev.lockstep.query.NodeReports;
import dev.lockstep.schemas.MigrationState;
import dev.lockstep.schemas.Submit;
import dev.lockstep.schemas.Work;
import dev.lockstep.sql.ScriptText;
import dev.lockstep.state.FleetView;
import dev.lockstep.terminal.Exit;
import dev.lockstep.terminal.Output;
import dev.lockstep.terminal.Stop;
import dev.lockstep.visit.NodeVisit;
import dev.lockstep.visit.Settlement;
import java.time.Duration;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One command's work on a fleet that has no server. It answers from the ledgers for as long as it
 * can, and starts a {@link BriefServer} at the first request that needs a log.
 */
public final class OneRun {
  /** For a cancelled saga to clean up. */
  private static final Duration WINDING_UP = Duration.ofSeconds(40);

  private final Services services;
  private final Output output;
  private final Visits visits;
  private final FleetSetup setup;
  private final String fleetId;
  private final String tenants;
  private final DirectInquirer direct;
  private final Ledgers ledgers;
  private List<String> members;
  private @Nullable BriefServer server;

  /** The last that a killed run had committed. */
  private @Nullable Work settled;

  OneRun(
      Services services,
      FleetSetup given,
      Map<String, NodeUrl> urls,
      NodeOptions.Use use,
      @Nullable String apart,
      Output output)
      throws InterruptedException {
    this.services = services;
    this.output = output;
    members = List.copyOf(urls.keySet());
    visits = new Visits(services, urls);
    boolean changes = use == NodeOptions.Use.CHANGES;
    if (changes) {
      visits.claim(output::progress);
      visits.requireNoServer();
    }
    boolean wasInUse = !changes && visits.areInUse();
    Ledgers found = visits.survey();
    if (!changes && !wasInUse && !visits.areInUse()) {
      requireAtRest(found, use);
    }
    fleetId =
        found
            .fleetId()
            .orElseGet(() -> UUID.randomUUID().toString().replace("-", "").substring(0, 24));
    tenants =
        requireNonNullElse(
            given.tenants(), found.lastRun().map(RunLedger.Note::tenants).orElse(""));
    setup =
        new FleetSetup(
            given.name(),
            new NodeArguments.Nodes(members, urls),
            given.init(),
            given.ignore(),
            tenants.isEmpty() ? null : tenants,
            null);
    found
        .lastRun()
        .map(RunLedger.Note::tenants)
        .filter(before -> changes && !before.isEmpty() && !before.equals(tenants))
        .ifPresent(
            before ->
                output.progress(
                    "Warning: the pattern of tenants changes from "
                        + before
                        + " to "
                        + tenants
                        + "."));
    ledgers = changes ? settled(found, apart) : found;
    direct = new DirectInquirer(history(), visits);
    if ("".equals(NodeReports.pattern(direct.fleet()))) {
      throw new Problem(
          "the fleet's history has run in tenants, and the nodes do not have their pattern; give --tenants PATTERN");
    }
  }

  /** The init script comes before anything else, so nothing may go on unless it has committed. */
  void applyInit(boolean mayChange) throws InterruptedException {
    Optional<Submit> pending =
        Optional.ofNullable(setup.init()).flatMap(init -> init.pending(direct.fleet()));
    if (pending.isPresent() && !mayChange) {
      throw new Problem(
          "the fleet's init script has not run yet, and a dry run cannot rehearse anything on top of it");
    }
    if (pending.isPresent()) {
      server();
      JsonNode saga = client(null).follow(pending.get().getId(), null, progress -> {});
      if (!saga.hasNonNull("version")) {
        throw new Stop(
            Exit.FAILED, "the init script has failed:\n" + SagaText.describe(saga), null);
      }
      output.progress("Applied the init script.");
    }
  }

  /** For a run that has gone well, and may have had nothing to write but a new pattern. */
  void rememberTenants() throws InterruptedException {
    if (server == null
        && !tenants.equals(ledgers.lastRun().map(RunLedger.Note::tenants).orElse(""))) {
      note(false);
    }
  }

  /** After the timeout, whatever is running is cancelled. */
  public Client client(@Nullable Duration timeout) {
    return new Client(new Calls(timeout == null ? Instant.MAX : Instant.now().plus(timeout)));
  }

  /** The fleet's nodes from now on are those that were given. */
  public void forgetOthers() throws InterruptedException {
    note(false);
  }

  /** For a node that has joined in this run. */
  public void noteMember(String name, NodeUrl url) throws InterruptedException {
    members = Stream.concat(members.stream(), Stream.of(name)).sorted().toList();
    try (NodeVisit joined = new NodeVisit(name, url, services::fail)) {
      joined.write(new RunLedger.Note(fleetId, joined.survey().version(), members, tenants, false));
    }
  }

  /** The id under which a killed run has just applied this script, or its first steps. */
  public Optional<String> idOfKilled(String script) {
    return Optional.ofNullable(settled)
        .flatMap(
            work ->
                Optional.ofNullable(work.getLabel())
                    .filter(
                        label ->
                            label.getMigration() == null
                                && label.getScriptDigest().equals(ScriptText.digest(script)))
                    .map(
                        label ->
                            label.getStep() < label.getSteps()
                                ? work.getId().replaceFirst("~\\d+$", "")
                                : work.getId()));
  }

  public boolean hadMember(String name) {
    return ledgers.nodes().stream()
        .flatMap(node -> node.lastRun().stream())
        .anyMatch(run -> run.members().contains(name));
  }

  /** One node's ledger speaks for all only if they are level. */
  private static void requireAtRest(Ledgers found, NodeOptions.Use use) {
    if (found.nodes().stream()
        .anyMatch(node -> node.lastRun().filter(RunLedger.Note::unfinished).isPresent())) {
      throw new Stop(
          Exit.FAILED,
          "the last run did not finish, so the nodes may differ; run migrate, which settles that first",
          null);
    }
    if (use == NodeOptions.Use.READS) {
      found.requireOneFleet(null);
      found.requireLevel();
    }
  }

  private Ledgers settled(Ledgers found, @Nullable String apart) throws InterruptedException {
    found.requireOneFleet(apart);
    if (!found.isUnfinished()) {
      found.requireLevel();
      return found;
    }
    output.progress("The last run did not finish; settling what it has left.");
    settled =
        Settlement.of(visits.all, fleetId, news -> output.progress("  " + news))
            .map(Job::work)
            .orElse(null);
    Ledgers level = visits.survey();
    level.requireLevel();
    // The members stay as they were, since this run may be about to refuse a change to them.
    List<String> before = found.lastRun().map(RunLedger.Note::members).orElse(members);
    Threads.each(
        level.nodes(),
        node ->
            write(
                node.node(), new RunLedger.Note(fleetId, node.version(), before, tenants, false)));
    return visits.survey();
  }

  private FleetView history() {
    NodeVisit leader = visits.of(fullest());
    return new LedgerReading(
            setup.name(),
            fleetId,
            System.currentTimeMillis(),
            tenants,
            requireNonNullElse(setup.ignore(), List.of()))
        .read(
            leader.versions(),
            leader.recordedMigrations(),
            ledgers.nodes().stream()
                .collect(Collectors.toMap(NodeVisit.Found::node, NodeVisit.Found::announced)));
  }

  /**
   * An adopted node's ledger lacks the sagas before its adoption, which a repeated id must still
   * find.
   */
  private String fullest() {
    NodeVisit.Found leader = ledgers.leader();
    return ledgers.nodes().stream()
        .filter(
            node ->
                node.version() == leader.version()
                    && node.announced().getRevision() == leader.announced().getRevision())
        .min(Comparator.comparingLong(NodeVisit.Found::since))
        .orElseThrow()
        .node();
  }

  private BriefServer server() throws InterruptedException {
    if (server == null) {
      if (ledgers.hasHistory() && ledgers.lastRun().isEmpty()) {
        output.progress(
            "Warning: a server has managed this fleet. Any of its nodes that is not given here cannot catch up on this run.");
      }
      note(true);
      try {
        server = new BriefServer(services, setup, fleetId, fullest());
      } catch (RuntimeException | InterruptedException e) {
        throw e;
      } catch (Exception e) {
        throw new Problem("cannot start the embedded broker: " + Problem.rootMessage(e), e);
      }
      services.add(this::finish);
    }
    return server;
  }

  private void finish() throws InterruptedException {
    BriefServer running = requireNonNull(server);
    if (running.windUp(WINDING_UP, output::progress)) {
      note(false);
    } else {
      output.progress(
          "Warning: some node has not finished its part. Run this command again, which settles that first.");
    }
  }

  private void note(boolean unfinished) throws InterruptedException {
    Threads.each(
        visits.survey().nodes(),
        node ->
            write(
                node.node(),
                new RunLedger.Note(fleetId, node.version(), members, tenants, unfinished)));
  }

  private RunLedger.Note write(String node, RunLedger.Note note) {
    visits.of(node).write(note);
    return note;
  }

  /** Nothing answers a transcript, and the log that would send it again is about to go. */
  private void awaitMarks(BriefServer running) throws InterruptedException {
    long revision =
        running.query(
            fleet ->
                fleet.migrations().stream().mapToLong(MigrationState::getRevision).max().orElse(0));
    long deadline = System.nanoTime() + WINDING_UP.toNanos();
    for (NodeVisit visit : visits.all) {
      for (; visit.revision() < revision; Thread.sleep(20)) {
        if (System.nanoTime() > deadline) {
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

  private final class Calls implements Transport {
    private Instant deadline;

    Calls(Instant deadline) {
      this.deadline = deadline;
    }

    @Override
    public JsonNode call(String method, String path, @Nullable JsonNode body) {
      try {
        Optional<JsonNode> known =
            server == null && method.equals("GET") ? direct.get(path) : Optional.empty();
        if (known.isPresent()) {
          return known.get();
        }
        BriefServer running = server();
        JsonNode answer =
            await(
                running,
                CompletableFuture.supplyAsync(
                    () -> running.api.call(method, path, body),
                    request -> Threads.daemon("request", request).start()));
        if (path.equals("/migrations/marks")) {
          awaitMarks(running);
        }
        return answer;
      } catch (InterruptedException e) {
        throw new Problem("interrupted", e);
      }
    }

    /** A signal would not end a wait on the socket. */
    private JsonNode await(BriefServer running, Future<JsonNode> answer)
        throws InterruptedException {
      while (true) {
        services.throwIfFailed();
        if (Instant.now().isAfter(deadline)
            && !running.query(fleet -> fleet.activeSagas().isEmpty())) {
          deadline = Instant.MAX;
          output.progress("The time of --timeout is up.");
          if (!running.windUp(WINDING_UP, output::progress)) {
            throw new Stop(
                Exit.NO_ANSWER,
                "some node has not finished its part; run this command again, which settles that first",
                null);
          }
        }
        try {
          return answer.get(100, TimeUnit.MILLISECONDS);
        } catch (ExecutionException e) {
          throw e.getCause() instanceof RuntimeException failure
              ? failure
              : new IllegalStateException(e);
        } catch (TimeoutException notYet) {
          // It looks at the time and the services again.
        }
      }
    }

    @Override
    public boolean mayComeBack() {
      return false;
    }
  }
}
