package dev.lockstep.state;

import dev.lockstep.reason.Why;
import dev.lockstep.round.Epochs;
import dev.lockstep.round.FormatOne;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.Claim;
import dev.lockstep.schemas.Debt;
import dev.lockstep.schemas.Join;
import dev.lockstep.schemas.Lag;
import dev.lockstep.schemas.Listing;
import dev.lockstep.schemas.NodeState;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Rival;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.Trace;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A node, read-only. It shows each fact as soon as that is applied. */
public final class NodeView {
  private final NodeState node;

  NodeView(NodeState node) {
    this.node = node;
  }

  public String name() {
    return node.getName();
  }

  public Standing standing() {
    return node.getStanding();
  }

  public boolean up() {
    return node.getUp();
  }

  /** Why it is down. */
  public @Nullable String reason() {
    return node.getReason();
  }

  public long version() {
    return node.getVersion();
  }

  /** The offset of its accepted announcement, or {@link Epochs#NONE}. */
  public long epoch() {
    return node.getAnnouncedAt();
  }

  public @Nullable Announced announced() {
    return node.getAnnounced();
  }

  public List<Debt> debts() {
    return Collections.unmodifiableList(node.getDebts());
  }

  public Join join() {
    return node.getJoin();
  }

  public boolean isActive() {
    return isMember() && up();
  }

  /** The catch-up or the step of adoption that it was last sent. */
  public Outstanding joinOrder() {
    return Outstanding.of(join());
  }

  /** The standing that it gets once no round is open or queued. */
  public @Nullable Standing leaving() {
    return node.getLeaving();
  }

  public boolean founder() {
    return node.getFounder();
  }

  public @Nullable String divergence() {
    return node.getDivergence();
  }

  public boolean wasMember() {
    return node.getWasMember();
  }

  public @Nullable Claim successor() {
    return node.getSuccessor();
  }

  public List<Rival> rivals() {
    return Collections.unmodifiableList(node.getRivals());
  }

  public long revision() {
    return node.getRevision();
  }

  /** Null unless it has a trial's change, or is yet to be found rid of one. */
  public @Nullable Trace trialMarker() {
    return node.getTrace();
  }

  public boolean hasTrialOf(SagaView saga) {
    Trace marker = trialMarker();
    return marker != null && marker.getTrial().getUid().equals(saga.outline().getUid());
  }

  public boolean isMember() {
    return standing() == Standing.MEMBER;
  }

  public boolean isJoining() {
    return standing() == Standing.JOINING;
  }

  /** Whether a worker's report comes from the seat. */
  public boolean isFromSeat(Outcome outcome) {
    return outcome.getEpoch() == Epochs.NONE
        ? FormatOne.wrote(announced())
        : outcome.getEpoch() == epoch();
  }

  public Optional<Debt> debt(long saga) {
    return node.getDebts().stream().filter(debt -> debt.getSaga() == saga).findFirst();
  }

  public Why whyDiverged() {
    return Why.of(node.getDivergenceReasons(), divergence());
  }

  /** Null unless a saga has left it out, and it still lacks that version. */
  public @Nullable Lag lag() {
    return node.getLag();
  }

  /** When its tenants that are behind are next caught up; 0 if nothing says so. */
  public Outstanding tenantCatchUp() {
    return new Outstanding(
        Outstanding.UNSET, node.getTenantAttempts(), node.getTenantsDueAt(), null);
  }

  public Listing listing() {
    return node.getListing();
  }
}
