package dev.lockstep.engine;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import dev.lockstep.round.Epochs;
import dev.lockstep.schemas.CameBack;
import dev.lockstep.schemas.Heartbeat;
import dev.lockstep.schemas.IndexBuild;
import dev.lockstep.schemas.Pulse;
import dev.lockstep.schemas.Rival;
import dev.lockstep.schemas.RivalConfirmed;
import dev.lockstep.schemas.SagaProgress;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.TenantCensus;
import dev.lockstep.schemas.WentDown;
import dev.lockstep.state.NoWorker;
import dev.lockstep.state.NodeView;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.avro.specific.SpecificRecord;
import org.jspecify.annotations.Nullable;

/**
 * Listens to heartbeats and says which nodes have fallen silent. It also hears its own, so that an
 * outage of the log is not mistaken for the death of every worker.
 */
public final class Liveness {
  private static final long SILENCE = Duration.ofSeconds(5).toNanos();
  private static final long DEAFNESS = Duration.ofMillis(2500).toNanos();
  private static final long INTERVAL = Duration.ofSeconds(1).toNanos();

  private static final class Heard {
    long servingAt = System.nanoTime();
    long changedAt = servingAt;
    long announcedAt = -1;
    boolean up;
    @Nullable String problem;
    long problemAt;
    final Map<Long, HeardRival> rivals = new HashMap<>();
  }

  private static final class HeardRival {
    long beatAt = System.nanoTime();

    /** The seat's count of pings, as first heard after this rival's announcement; or -1. */
    long seatPings = -1;

    boolean seatPingedSince;
  }

  private final Map<String, Heard> nodes = new HashMap<>();

  /** The last pulses of the nodes whose tasks report progress. */
  private final Map<String, Pulse> working = new HashMap<>();

  /** The last pulses of the nodes that count tenants. */
  private final Map<String, Pulse> counting = new HashMap<>();

  private long listeningSince = System.nanoTime();
  private long heardAt = listeningSince;
  private long spokeAt = listeningSince;

  /** The records to append about a node's seat and its rivals. */
  synchronized List<SpecificRecord> check(String fleet, NodeView node) {
    long now = System.nanoTime();
    Heard heard = nodes.computeIfAbsent(fleet + "/" + node.name(), key -> new Heard());
    List<SpecificRecord> changes = new ArrayList<>();
    checkSeat(node, heard, now).ifPresent(changes::add);
    heard.rivals.keySet().retainAll(node.rivals().stream().map(Rival::getEpoch).toList());
    for (Rival rival : node.rivals()) {
      if (rival.getEpoch() != Epochs.NONE) {
        HeardRival of = heard.rivals.computeIfAbsent(rival.getEpoch(), epoch -> new HeardRival());
        if (isSilent(of.beatAt, now)) {
          changes.add(new WentDown(rival.getEpoch(), NoWorker.SILENT));
        } else if (of.seatPingedSince
            && !rival.getConfirmed()
            && node.standing() == Standing.MEMBER) {
          changes.add(new RivalConfirmed(rival.getEpoch()));
        }
      }
    }
    return changes;
  }

  private boolean isSilent(long since, long now) {
    return now - since > SILENCE && now - listeningSince > SILENCE && now - heardAt < DEAFNESS;
  }

  /** Whether the node has gone silent, is back, or is down for a new reason. */
  private Optional<SpecificRecord> checkSeat(NodeView node, Heard heard, long now) {
    if (heard.announcedAt != node.epoch() || heard.up != node.up()) {
      heard.announcedAt = node.epoch();
      heard.up = node.up();
      heard.servingAt = now;
      heard.changedAt = now;
      heard.rivals.values().forEach(rival -> rival.seatPings = -1);
    }
    if (!node.up() && heard.servingAt - heard.changedAt > INTERVAL) {
      // It may be busy for hours before it can answer the roll call.
      return Optional.of(new CameBack(node.epoch()));
    }
    String problem = now - heard.problemAt < DEAFNESS ? heard.problem : null;
    if (!node.up()) {
      boolean news =
          problem != null
              && !problem.equals(node.reason())
              && heard.problemAt - heard.servingAt > 0;
      return news ? Optional.of(new WentDown(-1L, requireNonNull(problem))) : Optional.empty();
    }
    return isSilent(heard.servingAt, now)
        ? Optional.of(new WentDown(node.epoch(), requireNonNullElse(problem, NoWorker.SILENT)))
        : Optional.empty();
  }

  public synchronized Optional<IndexBuild> progress(String fleet, String node, long saga) {
    return Optional.ofNullable(working.get(fleet + "/" + node)).stream()
        .flatMap(pulse -> pulse.getProgress().stream())
        .filter(each -> each.getSaga() == saga)
        .map(SagaProgress::getProgress)
        .findFirst();
  }

  public synchronized Optional<TenantCensus> tenants(String fleet, NodeView node) {
    return Optional.ofNullable(counting.get(fleet + "/" + node.name()))
        .filter(pulse -> pulse.getAnnouncedAt() == node.epoch())
        .map(Pulse::getTenants);
  }

  /**
   * Whether it should beat itself now. Any worker's beat shows as well as its own that the log
   * works.
   */
  public synchronized boolean mustSpeak() {
    boolean quiet =
        System.nanoTime() - spokeAt > INTERVAL
            && System.nanoTime() - heardAt > INTERVAL + INTERVAL / 5;
    spokeAt = quiet ? System.nanoTime() : spokeAt;
    return quiet;
  }

  public synchronized void hear(String fleet, Heartbeat beat) {
    long now = System.nanoTime();
    listeningSince = now - heardAt > DEAFNESS ? now : listeningSince;
    heardAt = now;
    for (Pulse pulse : beat.getNodes()) {
      Heard heard = nodes.get(fleet + "/" + pulse.getNode());
      if (pulse.getAnnouncedAt() >= 0) {
        working.compute(
            fleet + "/" + pulse.getNode(),
            (key, old) ->
                !pulse.getProgress().isEmpty()
                    ? pulse
                    : old == null || old.getAnnouncedAt() == pulse.getAnnouncedAt() ? null : old);
      }
      if (pulse.getTenants() != null
          && (heard == null || pulse.getAnnouncedAt() == heard.announcedAt)) {
        counting.put(fleet + "/" + pulse.getNode(), pulse);
      }
      HeardRival rival = heard == null ? null : heard.rivals.get(pulse.getAnnouncedAt());
      if (heard != null
          && pulse.getAnnouncedAt() >= 0
          && pulse.getAnnouncedAt() == heard.announcedAt) {
        heard.servingAt = now;
        // A beat shows only that the process lives; a further ping shows that its fence does.
        for (HeardRival each : heard.rivals.values()) {
          each.seatPings = each.seatPings < 0 ? pulse.getPings() : each.seatPings;
          each.seatPingedSince |= pulse.getPings() > each.seatPings;
        }
      } else if (rival != null) {
        rival.beatAt = now;
      } else if (heard != null
          && pulse.getProblem() != null
          && (now - heard.problemAt > DEAFNESS || pulse.getProblem().equals(heard.problem))) {
        // Two workers may give two reasons; the first keeps its place for as long as it repeats it.
        heard.problem = pulse.getProblem();
        heard.problemAt = now;
      }
    }
  }
}
