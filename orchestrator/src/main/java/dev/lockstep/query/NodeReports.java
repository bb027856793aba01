package dev.lockstep.query;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.events.Epochs;
import dev.lockstep.events.Texts;
import dev.lockstep.fleet.Book;
import dev.lockstep.fleet.Seats;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.CommitMode;
import dev.lockstep.schemas.Debt;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Kinship;
import dev.lockstep.schemas.NodeState;
import dev.lockstep.schemas.Rival;
import dev.lockstep.schemas.SagaState;
import dev.lockstep.schemas.Site;
import dev.lockstep.schemas.Standing;
import java.util.List;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The JSON documents about a fleet and its nodes. */
public final class NodeReports {
  private NodeReports() {}

  /** A removed node is listed only while it owes cleanup. */
  public static List<NodeState> listed(Book book) {
    return !book.exists()
        ? List.of()
        : book.fleet().getNodes().stream()
            .filter(node -> node.getStanding() != Standing.REMOVED || !node.getDebts().isEmpty())
            .toList();
  }

  public static ObjectNode fleet(Book book) {
    ObjectNode report =
        Reports.object()
            .put("name", book.name())
            .put("version", book.fleet().getVersion())
            .put("nodes", listed(book).size());
    listed(book).stream()
        .collect(Collectors.groupingBy(NodeReports::state, TreeMap::new, Collectors.counting()))
        .forEach(report.putObject("states")::put);
    return report;
  }

  public static ObjectNode nodes(Book book) {
    ObjectNode report =
        Reports.object().put("version", book.exists() ? book.fleet().getVersion() : 0);
    ArrayNode nodes = report.putArray("nodes");
    listed(book).forEach(node -> nodes.add(node(book, node)));
    return report;
  }

  public static ObjectNode node(Book book, NodeState node) {
    Announced announced = node.getAnnounced();
    ObjectNode report =
        Reports.object()
            .put("name", node.getName())
            .put("state", state(node))
            .put("version", node.getVersion())
            .put("postgres", announced == null ? null : announced.getPostgres())
            .put(
                "commit",
                announced == null
                    ? null
                    : Reports.word(
                        announced.getTwoPhase() ? CommitMode.TWO_PHASE : CommitMode.LEASED))
            .put(
                "reason",
                Stream.of(reason(book, node), rivalry(node))
                    .filter(Objects::nonNull)
                    .reduce((one, other) -> one + "; " + other)
                    .orElse(null))
            .put("member", node.getStanding() == Standing.MEMBER);
    report.set("database", announced == null ? null : site(announced.getSite()));
    ArrayNode rivals = report.putArray("rivals");
    liveRivals(node).forEach(rival -> rivals.add(site(rival.getSite())));
    report.set("error", Reports.failure(node.getJoin().getFailure()));
    ArrayNode owed = report.putArray("owedCleanup");
    node.getDebts().forEach(debt -> owed.add(idOf(book, debt)));
    return report;
  }

  /** Leftovers can be those of a saga that a restore of the log has lost. */
  public static String idOf(Book book, Debt debt) {
    return book.knows(debt.getSaga())
        ? book.saga(debt.getSaga()).getOutline().getId()
        : "(lost saga " + debt.getSaga() + ")";
  }

  static List<Rival> liveRivals(NodeState node) {
    return node.getRivals().stream().filter(rival -> rival.getEpoch() != Epochs.NONE).toList();
  }

  /** Null unless another database answers to the node's name. */
  public static @Nullable String rivalry(NodeState node) {
    List<String> others =
        liveRivals(node).stream().map(rival -> Seats.describe(rival.getSite())).toList();
    if (others.isEmpty()) {
      return null;
    }
    return "a second worker answers to this name from another database, at "
        + Texts.names(others)
        + ", and is ignored"
        + (node.getUp()
            ? ""
            : "; if the node has moved there, run: lockstep node resume " + node.getName());
  }

  private static @Nullable ObjectNode site(@Nullable Site site) {
    return site == null
        ? null
        : Reports.object()
            .put("address", site.getAddress())
            .put("name", site.getDatabase())
            .put("timeline", site.getTimeline());
  }

  /** What a user has chosen shows even when the node is down. */
  public static String state(NodeState node) {
    boolean chosen =
        node.getStanding() == Standing.PAUSED || node.getStanding() == Standing.REMOVED;
    return node.getUp() || chosen ? word(node.getStanding()) : "down";
  }

  static String word(Standing standing) {
    return standing == Standing.MEMBER ? "active" : Reports.word(standing);
  }

  static ObjectNode changes(Book book, List<SagaState> sagas) {
    ObjectNode report = Reports.object().put("version", book.confirmed());
    ArrayNode changes = report.putArray("changes");
    for (SagaState saga : sagas) {
      ObjectNode change =
          changes
              .addObject()
              .put("fleet", book.name())
              .put("version", saga.getVersion())
              .put("id", saga.getOutline().getId())
              .put("startedAt", Reports.time(saga.getStartedAt()));
      saga.getReshaped().forEach(change.putArray("reshaped")::add);
      saga.getWarnings().forEach(change.putArray("warnings")::add);
    }
    return report;
  }

  private static @Nullable String reason(Book book, NodeState node) {
    Failure failure = node.getJoin().getFailure();
    if (!node.getUp()) {
      return node.getReason();
    }
    if (node.getStanding() == Standing.DIVERGED) {
      return node.getDivergence()
          + "; if its schema is right, run: lockstep node add "
          + node.getName()
          + " --adopt";
    }
    if (node.getStanding() != Standing.JOINING) {
      return null;
    }
    if (failure != null) {
      return failure.getMessage();
    }
    if (node.getJoin().getRecital() != null
        && node.getJoin().getRecital().getKinship() == Kinship.READING) {
      return "recovering the history from its ledger";
    }
    return node.getVersion() < book.fleet().getVersion() && !node.getJoin().getAdopt()
        ? "catching up: " + node.getVersion() + " of " + book.fleet().getVersion() + " versions"
        : "waiting to be compared with a member, between two sagas";
  }
}
