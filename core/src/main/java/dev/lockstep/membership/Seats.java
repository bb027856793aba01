package dev.lockstep.membership;

import static java.util.Objects.requireNonNull;

import dev.lockstep.reason.Code;
import dev.lockstep.reason.Why;
import dev.lockstep.round.Epochs;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.Claim;
import dev.lockstep.schemas.NodeMoved;
import dev.lockstep.schemas.NotSeated;
import dev.lockstep.schemas.Rival;
import dev.lockstep.schemas.RivalsNoted;
import dev.lockstep.schemas.RollCall;
import dev.lockstep.schemas.Site;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.SuccessorNoted;
import dev.lockstep.state.Decision;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.NodeView;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Which worker, and so which database, speaks for a node.
 *
 * <p>A fence keeps two workers from one database, but a copy of that database has a fence of its
 * own. So a seat passes at once only to a worker that proves its last holder gone. Any other is a
 * rival, and must wait for silence. A rival that was seen alive beside a member is certainly
 * another database, and only a person can say that the node has moved there.
 */
public final class Seats {
  private static final int MOST_RIVALS = 8;

  private final Decision decision;
  private final FleetView fleet;

  public Seats(Decision decision) {
    this.decision = decision;
    this.fleet = decision.fleet;
  }

  public static String describe(Site site) {
    return site.getAddress() + "/" + site.getDatabase();
  }

  public static String describe(NodeMoved move) {
    return "has moved from "
        + describe(move.getFrom())
        + " (timeline "
        + move.getFrom().getTimeline()
        + ") to "
        + (move.getFrom().getLineage().equals(move.getTo().getLineage())
            ? ""
            : "another database, at ")
        + describe(move.getTo())
        + " (timeline "
        + move.getTo().getTimeline()
        + ")";
  }

  /** As far as that can be told across a restart of the server. */
  static boolean isSameDatabase(Site one, Site other) {
    return one.getInstance().equals(other.getInstance())
        || (one.getLineage().equals(other.getLineage())
            && one.getTimeline() == other.getTimeline()
            && one.getAddress().equals(other.getAddress()));
  }

  public void claim(NodeView node, Claim claim) {
    Claim successor = node.successor();
    Announced announced = claim.getAnnounced();
    List<String> just = List.of(node.name());
    if (announced.getSeen() <= (successor == null ? node.epoch() : successor.getEpoch())) {
      // It looked before the last announcement, so it may come from an older holder of the fence.
      // If it still holds one, it answers.
      decision.sendTo(just, List.of(claim.getEpoch()), new RollCall(fleet.outcomesRead()));
      return;
    }
    Why objection = objection(node, announced);
    if (objection != null) {
      noteRival(node, claim);
      decision.sendTo(
          just, List.of(claim.getEpoch()), new NotSeated(objection.words(), objection.reasons()));
    } else if (node.isMember() && fleet.hasOpenRound()) {
      // The workers count this round by its epochs, so those stay until it has ended in the log.
      decision.record(new SuccessorNoted(node.name(), claim));
    } else {
      seat(node, claim);
    }
  }

  public void seatSuccessors() {
    for (NodeView node : fleet.nodes()) {
      Claim successor = node.successor();
      if (successor != null && !fleet.hasOpenRound()) {
        seat(node, successor);
      }
    }
  }

  public void confirm(NodeView node, long epoch) {
    if (node.isMember()) {
      replaceRivals(
          node,
          node.rivals().stream()
              .map(
                  rival ->
                      rival.getEpoch() == epoch ? new Rival(rival.getSite(), epoch, true) : rival));
    }
  }

  /** The worker of this epoch has gone. Its database is remembered if it is known to be another. */
  void loseRival(NodeView node, long epoch) {
    replaceRivals(
        node,
        node.rivals().stream()
            .filter(rival -> rival.getEpoch() != epoch || rival.getConfirmed())
            .map(
                rival ->
                    rival.getEpoch() == epoch
                        ? new Rival(rival.getSite(), Epochs.NONE, true)
                        : rival));
  }

  /** A person has asked for the node, so an empty seat is open to any database again. */
  void reopen(NodeView node) {
    replaceRivals(
        node, node.rivals().stream().filter(rival -> node.up() && rival.getEpoch() != Epochs.NONE));
  }

  private @Nullable Why objection(NodeView node, Announced announced) {
    Claim successor = node.successor();
    Announced holder = successor == null ? node.announced() : successor.getAnnounced();
    Site held = holder == null ? null : holder.getSite();
    Site site = announced.getSite();
    if (holder == null || held == null) {
      return null;
    }
    if (site == null) {
      return Code.SEAT_TAKEN.with(describe(held));
    }
    if ((node.isMember() || node.standing() == Standing.PAUSED) && isOldPrimary(site, node)) {
      return Code.OLDER_TIMELINE.with(describe(held), node.name());
    }
    // A worker has one fence at a time, and so has a database.
    if (announced.getWorker().equals(holder.getWorker())
        || site.getInstance().equals(held.getInstance())) {
      return null;
    }
    if (node.up() || successor != null) {
      return Code.SEAT_TAKEN.with(describe(held));
    }
    return node.rivals().stream()
            .anyMatch(rival -> rival.getConfirmed() && isThat(rival, site, held))
        ? Code.RIVAL_CONFIRMED.with(describe(held), node.name())
        : null;
  }

  /**
   * An old primary that has come back takes writes, and a URL that lists both hosts can lead to it.
   * A timeline of 0 is one that the worker could not read.
   */
  public static boolean isOldPrimary(Site site, NodeView node) {
    Announced announced = node.announced();
    Site held = announced == null ? null : announced.getSite();
    return held != null
        && site.getLineage().equals(held.getLineage())
        && site.getTimeline() > 0
        && site.getTimeline() < held.getTimeline();
  }

  /** Where the rival cannot be told from the seat after a restart, the doubt is the seat's. */
  private static boolean isThat(Rival rival, Site site, @Nullable Site held) {
    return rival.getSite().getInstance().equals(site.getInstance())
        || (isSameDatabase(rival.getSite(), site) && (held == null || !isSameDatabase(held, site)));
  }

  private void noteRival(NodeView node, Claim claim) {
    Site site = claim.getAnnounced().getSite();
    if (site == null) {
      return;
    }
    Map<Boolean, List<Rival>> byMatch =
        node.rivals().stream()
            .collect(Collectors.partitioningBy(rival -> isSameDatabase(rival.getSite(), site)));
    boolean confirmed = requireNonNull(byMatch.get(true)).stream().anyMatch(Rival::getConfirmed);
    replaceRivals(
        node,
        Stream.concat(
                Stream.of(new Rival(site, claim.getEpoch(), confirmed)),
                requireNonNull(byMatch.get(false)).stream())
            .limit(MOST_RIVALS));
  }

  private void seat(NodeView node, Claim claim) {
    Site site = claim.getAnnounced().getSite();
    Site held = node.announced() == null ? null : node.announced().getSite();
    if (site != null) {
      replaceRivals(node, node.rivals().stream().filter(rival -> !isThat(rival, site, held)));
    }
    if (site != null && held != null && !isSameDatabase(held, site)) {
      decision.record(new NodeMoved(node.name(), held, site));
    }
    new Membership(decision).arrive(node, claim.getAnnounced(), claim.getEpoch());
    new TenantRequests(decision).lookSoon(requireNonNull(fleet.node(node.name())));
  }

  private void replaceRivals(NodeView node, Stream<Rival> next) {
    List<Rival> rivals = next.toList();
    if (!rivals.equals(node.rivals())) {
      decision.record(new RivalsNoted(node.name(), rivals));
    }
  }
}
