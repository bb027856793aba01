package dev.lockstep.serverless;

import static java.util.Objects.requireNonNull;

import dev.lockstep.connection.NodeUrl;
import dev.lockstep.history.LedgerFit;
import dev.lockstep.input.Digests;
import dev.lockstep.input.Problem;
import dev.lockstep.input.Texts;
import dev.lockstep.ledger.RunLedger;
import dev.lockstep.reason.Code;
import dev.lockstep.reason.Why;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.MigrationStatus;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.HistoryKeys;
import dev.lockstep.visit.NodeVisit;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Who belongs to the fleet, by what the nodes hold and what the run is given. It refuses nodes that
 * are not one fleet.
 */
final class Roster {
  private final Ledgers ledgers;
  private final RunRequest request;
  private final Visits visits;
  private final List<String> known;
  private final Set<String> newcomers;

  /** Those of the last run. Most nodes have the same one. */
  private final List<RunLedger.Note> lastNotes;

  Roster(Ledgers ledgers, RunRequest request, Visits visits) {
    this.ledgers = ledgers;
    this.request = request;
    this.visits = visits;
    Optional<RunLedger.Note> last = ledgers.lastRun();
    known = last.map(RunLedger.Note::members).orElse(List.of());
    newcomers =
        !ledgers.hasHistory()
            ? Set.of()
            : ledgers.nodes().stream()
                .filter(
                    node ->
                        isEmpty(node)
                            || node.lastRun().filter(run -> run.details().joining()).isPresent())
                .map(NodeVisit.Found::node)
                .collect(Collectors.toSet());
    lastNotes =
        ledgers
            .notes()
            .filter(run -> Ledgers.AGE.compare(run, last.orElseThrow()) == 0)
            .distinct()
            .toList();
  }

  /** The nodes that are new to a fleet with a history, and have yet to match a member. */
  Set<String> newcomers() {
    return newcomers;
  }

  /** Once the newcomers have joined, they are members too. */
  List<String> members() {
    boolean isKnown = ledgers.hasHistory() && ledgers.lastRun().isPresent();
    return Stream.concat(
            visits.names().stream()
                .filter(name -> known.contains(name) || !newcomers.contains(name)),
            request.without().stream().filter(name -> known.contains(name) || !isKnown))
        .sorted()
        .toList();
  }

  /** A member that no run has reached has an empty one. */
  Map<String, String> places() {
    Map<String, String> before =
        ledgers.lastRun().map(run -> run.details().places()).orElse(Map.of());
    Map<String, String> places = new TreeMap<>();
    request.without().stream()
        .filter(name -> before.containsKey(name) || !ledgers.hasHistory())
        .forEach(name -> places.put(name, before.getOrDefault(name, "")));
    visits.all.forEach(visit -> places.put(visit.name, placeOf(visit.url)));
    return places;
  }

  static String placeOf(NodeUrl url) {
    return Digests.of(url.place(), 12);
  }

  /**
   * Throws unless these are the nodes of one fleet under their own names, and all that are not left
   * out on purpose.
   */
  void requireOneFleet(FleetView history) {
    ledgers.nodes().forEach(node -> requireOwn(history, node));
    ledgers.nodes().forEach(node -> requireMember(history, node));
    for (String name : request.without()) {
      refuse(
          !known.contains(name) && !request.fleet().nodes().names().contains(name),
          "--without: the fleet has no node " + name);
    }
    List<String> absent =
        known.stream()
            .filter(
                name ->
                    !visits.names().contains(name)
                        && !name.equals(request.apart())
                        && !request.without().contains(name))
            .toList();
    refuse(
        !absent.isEmpty() && (ledgers.hasHistory() || ledgers.isUnfinished()),
        "the fleet also has "
            + Texts.names(absent)
            + ". Give every node. To go on without one that is down, add --without NAME; for one that is gone for good, run: lockstep node remove NAME");
    if (request.use().claims() && !request.without().isEmpty()) {
      requireFitToLeaveOut();
    }
  }

  private void requireOwn(FleetView history, NodeVisit.Found node) {
    Announced announced = node.announced();
    NodeVisit.Found first =
        ledgers.nodes().stream()
            .filter(other -> other.fleetId().equals(ledgers.fleetId().orElse("")))
            .findFirst()
            .orElseThrow();
    refuse(
        !node.fleetId().isEmpty() && !node.fleetId().equals(first.fleetId()),
        "nodes "
            + first.node()
            + " and "
            + node.node()
            + " have the ledgers of different fleets; check their URLs");
    requireFit(history, node);
    refuse(
        announced.getTrial() != null
            || (!announced.getStranded().isEmpty()
                && node.lastRun().filter(RunLedger.Note::unfinished).isEmpty()),
        "a server has left a saga under way on node "
            + node.node()
            + "; start that server, and let it end the saga");
  }

  /** The server's rule. Votes are settled afterwards. */
  @Nullable Why objection(FleetView history, NodeVisit.Found node) {
    Announced announced =
        Announced.newBuilder(node.announced())
            .setStranded(List.of())
            .setContents(
                ledgers.hasHistory() && isEmpty(node)
                    ? visits.of(node.node()).contents()
                    : List.of())
            .build();
    return LedgerFit.objection(
        history, requireNonNull(history.node(node.node())), announced, node.version());
  }

  private void requireFit(FleetView history, NodeVisit.Found node) {
    Why why = objection(history, node);
    if (why == null) {
      return;
    }
    refuse(
        LedgerFit.inherits(node.announced()),
        "the database of node "
            + node.node()
            + " has the ledger of another node; check the names and URLs. If it is a copy that is to join, "
            + adding(node, " --adopt"));
    refuse(
        why.is(Code.SCHEMA_WITHOUT_LEDGER),
        "node "
            + node.node()
            + " has no ledger and is not empty, and the others have a history. Check its URL. If its schema is theirs, "
            + adding(node, " --adopt"));
    refuse(
        why.is(Code.LEDGER_DIFFERS),
        "nodes "
            + ledgers.fullest()
            + " and "
            + node.node()
            + " have run different scripts as version "
            + node.version()
            + ". Check their URLs; or make the wrong one level by hand, and "
            + adding(node, " --adopt --as-is"));
    throw new Problem("node " + node.node() + ": " + why.words());
  }

  private void requireMember(FleetView history, NodeVisit.Found node) {
    if (!ledgers.hasHistory()) {
      return;
    }
    String name = node.node();
    if (!isEmpty(node)) {
      refuse(
          !newcomers.contains(name)
              && lastNotes.stream()
                  .anyMatch(
                      run -> !run.members().contains(name) && run.version() >= node.version()),
          "node "
              + name
              + " is no member of the fleet: it was removed, or has never joined. Leave it out; or, to bring it in, "
              + adding(node, ""));
      return;
    }
    requireWholeHistory(history, node);
    Optional<RunLedger.Note> last = ledgers.lastRun();
    // With a wrong URL the run would succeed, and leave the real node as it is.
    String place = last.map(run -> run.details().places().get(name)).orElse(null);
    refuse(
        (known.contains(name) || last.isEmpty())
            && !"".equals(place)
            && !placeOf(visits.of(name).url).equals(place),
        "node "
            + name
            + " has no ledger, and the others have a history. Check its URL. If that empty database is to be the node, "
            + adding(node, ""));
  }

  /** An empty database cannot catch up on files that the fleet has never run. */
  void requireWholeHistory(FleetView history, NodeVisit.Found node) {
    refuse(
        isEmpty(node)
            && history.migrations().stream()
                .anyMatch(
                    file ->
                        !HistoryKeys.isOfTenants(file.getMigration())
                            && Set.of(MigrationStatus.IMPORTED, MigrationStatus.BASELINE)
                                .contains(file.getStatus())),
        "node "
            + node.node()
            + " has no ledger, and it cannot catch up, because the fleet's first files were imported or are a baseline. Check its URL. If it is new, "
            + adding(node, " --from " + ledgers.fullest()));
  }

  private void requireFitToLeaveOut() {
    for (NodeVisit visit : ledgers.hasHistory() ? List.<NodeVisit>of() : visits.all) {
      refuse(
          !visit.contents().isEmpty(),
          "a fleet's first run needs every node unless they are empty, because nothing could tell later what the others held; leave out --without");
    }
    long serial = ledgers.notes().mapToLong(run -> run.details().serial()).max().orElse(0);
    List<RunLedger.Note> newest =
        ledgers.notes().filter(run -> run.details().serial() == serial).toList();
    if (newest.isEmpty() || !newest.stream().allMatch(RunLedger.Note::unfinished)) {
      return;
    }
    List<String> unknown =
        request.without().stream()
            .filter(
                name ->
                    newest.get(0).members().contains(name)
                        && !newest.get(0).details().without().contains(name))
            .toList();
    refuse(
        !unknown.isEmpty(),
        "the last run was cut short, and "
            + Texts.names(unknown)
            + " may have committed what the others have not. Lockstep cannot tell without it. Give that node; or, if it is gone for good, run: lockstep node remove NAME");
  }

  private static boolean isEmpty(NodeVisit.Found node) {
    return !Ledgers.hasHistory(node) && node.lastRun().isEmpty();
  }

  private static String adding(NodeVisit.Found node, String flags) {
    return "run: lockstep node add " + node.node() + "=URL" + flags;
  }

  private static void refuse(boolean wrong, String message) {
    if (wrong) {
      throw new Problem(message);
    }
  }
}
