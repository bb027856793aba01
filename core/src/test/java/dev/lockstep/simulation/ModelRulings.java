package dev.lockstep.simulation;

import dev.lockstep.node.Task;
import dev.lockstep.round.Rounds;
import dev.lockstep.round.Ruling;
import dev.lockstep.round.Tally;
import dev.lockstep.round.Verdict;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.Doubt;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.Withdrew;
import java.util.List;
import java.util.Optional;

/** What a worker in doubt reads from the modelled log, by the real rules or by a broken one. */
final class ModelRulings {
  private ModelRulings() {}

  static Ruling of(World world, ModelWorker worker, Task.Withdraw task, long withdrewAt) {
    Round round = task.round();
    boolean successor = task.doubt() == Doubt.SUCCESSION;
    if (successor && world.mutation == Mutation.SUCCESSOR_ROLLS_BACK) {
      return Ruling.RELEASE;
    }
    long from =
        world.mutation == Mutation.VERDICT_FROM_OWN_OFFSET && !successor
            ? worker.votedFrom
            : round.getFrom();
    List<Outcome> outcomes =
        world.outcomes.subList((int) Math.min(from, world.outcomes.size()), world.outcomes.size());
    if (world.mutation == Mutation.AN_ANNOUNCEMENT_ENDS_A_ROUND
        && outcomes.stream().anyMatch(outcome -> outcome.getEvent() instanceof Announced)) {
      return Ruling.RELEASE;
    }
    if (world.mutation == Mutation.ANY_LOG_GIVES_A_VERDICT) {
      return !outcomes.isEmpty() && Tally.upToWithdrawal(round, outcomes) == Verdict.COMMIT
          ? Ruling.COMMIT
          : Ruling.RELEASE;
    }
    if (outcomes.stream()
        .noneMatch(
            outcome ->
                outcome.getEvent() instanceof Withdrew withdrew
                    && withdrew.getRound().equals(round))) {
      // Its withdrawal lies before the round's beginning.
      return Ruling.STRANDED;
    }
    return successor
        ? Ruling.forSuccessor(
            round,
            outcomes,
            () ->
                world.commands.stream()
                    .anyMatch(
                        command ->
                            Rounds.begins(
                                command,
                                round,
                                () -> Optional.of(world.outcomes.get((int) round.getFrom() - 1)))),
            world.now < withdrewAt + Ruling.PATIENCE.toMillis())
        : Ruling.forVoter(round, worker.db.node, outcomes);
  }
}
