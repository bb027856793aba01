package dev.lockstep.state;

import static java.util.Objects.requireNonNull;

import dev.lockstep.round.Tally;
import dev.lockstep.schemas.Progress;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.SagaState;
import java.util.List;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The tally of the last round. It follows from the saga's record, and is kept so that a vote does
 * not cost a pass over the members.
 */
final class TallyCache {
  private @Nullable Tally tally;

  Tally of(SagaView saga, FleetView fleet) {
    Round round = requireNonNull(saga.round());
    if (tally != null && tally.round().equals(round)) {
      return tally;
    }
    List<Participant> parts = saga.voters();
    List<String> members = parts.stream().map(Participant::node).toList();
    // A member's seat does not change hands while a round is open or queued.
    Tally counted = new Tally(round, members, fleet.epochs(members));
    for (Participant part : parts) {
      if (saga.isCommitted() || part.progress() == Progress.PREPARED) {
        counted.countVote(part.node());
      }
      if (saga.isCommitted() && !part.isUnconfirmed()) {
        counted.countConfirmation(part.node());
      }
    }
    tally = counted;
    return counted;
  }

  void update(SagaState saga, Consumer<Tally> change) {
    if (tally != null && Objects.equals(tally.round(), saga.getRound())) {
      change.accept(tally);
    }
  }
}
