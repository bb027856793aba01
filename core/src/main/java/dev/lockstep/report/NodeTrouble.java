package dev.lockstep.report;

import dev.lockstep.document.FindingReport;
import dev.lockstep.input.Texts;
import dev.lockstep.membership.Seats;
import dev.lockstep.reason.Code;
import dev.lockstep.reason.Failures;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Finding;
import dev.lockstep.schemas.Lag;
import dev.lockstep.schemas.Level;
import dev.lockstep.schemas.Listing;
import dev.lockstep.schemas.Rival;
import dev.lockstep.schemas.Standing;
import dev.lockstep.state.NoWorker;
import dev.lockstep.state.NodeView;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What is the matter with a node, and what to do about it. {@code nodes}, {@code doctor} and the
 * console all say this.
 *
 * @param check the name that {@code doctor} gives it
 * @param condition words that can follow "it is"
 * @param next with {@link #NAME} in the place of the node's name
 */
public record NodeTrouble(
    String check, Level level, String condition, @Nullable String cause, String next) {
  private static final String NAME = "NAME";
  private static final String MEMBERSHIP = "membership";
  private static final String ADOPT = "run: lockstep node add NAME --adopt";

  /** The most pressing comes first. */
  public static List<NodeTrouble> of(NodeView node, boolean hasServer) {
    if (node.listing() == Listing.GONE) {
      return List.of(
          new NodeTrouble(
              "discover",
              Level.WARNING,
              "paused",
              "the query of discover no longer gives it",
              "Give it its row back. If it is gone for good, run: lockstep node remove NAME"));
    }
    if (node.standing() == Standing.REMOVED) {
      return List.of();
    }
    return Stream.of(
            rivalry(node),
            node.up() || node.standing() == Standing.PAUSED ? null : down(node, hasServer),
            ofStanding(node, hasServer))
        .filter(Objects::nonNull)
        .toList();
  }

  public static NodeTrouble behind(String problem) {
    return new NodeTrouble(
        MEMBERSHIP,
        Level.WARNING,
        "behind",
        problem,
        "Sagas leave it out. Mend that, and it catches up.");
  }

  public static NodeTrouble down(NodeView node, boolean hasServer) {
    String next =
        !hasServer
            ? "Mend that. To go on without it, give --without NAME"
            : (NoWorker.explains(node)
                    ? "Start its worker for this fleet, or give the server its URL with lockstep node add NAME=URL. "
                    : "Its worker keeps trying, and goes on once that is mended. ")
                + (node.isMember()
                    ? "No saga commits while a member is down. To go on without it, run: lockstep node pause NAME"
                    : "It is no member, so sagas go on without it.");
    return new NodeTrouble(
        "worker", node.isMember() ? Level.ERROR : Level.WARNING, "down", node.reason(), next);
  }

  /** Null unless another database answers to the node's name. */
  public static @Nullable NodeTrouble rivalry(NodeView node) {
    List<Rival> rivals = NodeReports.liveRivals(node);
    if (rivals.isEmpty()) {
      return null;
    }
    boolean oldPrimary =
        !node.up() && rivals.stream().anyMatch(rival -> Seats.isOldPrimary(rival.getSite(), node));
    return new NodeTrouble(
        "identity",
        Level.ERROR,
        "claimed twice",
        "a second worker answers to this name from another database, at "
            + Texts.names(rivals.stream().map(rival -> Seats.describe(rival.getSite())).toList())
            + ", and is ignored"
            + (oldPrimary ? "; that is on an older timeline, as an old primary would be" : ""),
        oldPrimary
            ? "Stop it. If the node has moved there, pause the node and resume it."
            : "Stop the worker whose URL is wrong. If the node has moved there, stop the first one and run: lockstep node resume NAME");
  }

  private static @Nullable NodeTrouble ofStanding(NodeView node, boolean hasServer) {
    Failure failure = node.join().getFailure();
    Lag lag = node.lag();
    return switch (node.standing()) {
      case MEMBER, REMOVED -> null;
      case PAUSED ->
          new NodeTrouble(
              MEMBERSHIP,
              Level.OK,
              "paused",
              null,
              "Sagas leave it out. It catches up after: lockstep node resume NAME");
      case DIVERGED ->
          new NodeTrouble(
              MEMBERSHIP,
              Level.ERROR,
              "diverged",
              node.divergence(),
              node.trialMarker() == null
                  ? "Check its URL. If its schema is right, " + ADOPT
                  : (node.whyDiverged().is(Code.UNDO_FAILED)
                          ? "Remove the cause and run lockstep node resume NAME. Or make"
                          : "Make")
                      + " it level by hand, and "
                      + ADOPT);
      case JOINING ->
          lag != null && (failure == null || failure.getSqlstate() != null)
              ? behind(lag.getProblem())
              : failure == null
                  ? null
                  : new NodeTrouble(
                      MEMBERSHIP,
                      Level.ERROR,
                      "unable to join",
                      Failures.withBlocker(failure.getMessage(), failure),
                      "Mend that, and "
                          + (hasServer
                              ? "run: lockstep node resume NAME"
                              : "run the command again."));
    };
  }

  /**
   * Those of a whole fleet. Nodes that need the same are told together, with the cause of the
   * first.
   */
  static List<FindingReport> together(List<NodeView> nodes, boolean hasServer) {
    Map<List<Object>, Map<String, NodeTrouble>> alike = new LinkedHashMap<>();
    for (NodeView node : nodes) {
      for (NodeTrouble trouble : of(node, hasServer)) {
        alike
            .computeIfAbsent(
                List.of(trouble.condition, trouble.next), same -> new LinkedHashMap<>())
            .put(node.name(), trouble);
      }
    }
    return alike.values().stream().map(NodeTrouble::together).toList();
  }

  private static FindingReport together(Map<String, NodeTrouble> byNode) {
    List<String> names = List.copyOf(byNode.keySet());
    NodeTrouble first = byNode.values().iterator().next();
    if (names.size() == 1) {
      return new FindingReport(
          first.level,
          "Node " + names.get(0) + " is " + first.words() + ".",
          first.nextFor(names.get(0)),
          names);
    }
    return new FindingReport(
        first.level,
        "Nodes "
            + Texts.names(names)
            + " are "
            + first.condition
            + (first.cause == null
                ? ""
                : ". On " + names.get(0) + ": " + first.cause.replaceFirst("\\.$", ""))
            + ".",
        first.next,
        names);
  }

  public Finding finding(String node) {
    return new Finding(check, level, "it is " + words(), nextFor(node));
  }

  String nextFor(String node) {
    return next.replace(NAME, node);
  }

  private String words() {
    return condition + (cause == null ? "" : ": " + cause.replaceFirst("\\.$", ""));
  }
}
