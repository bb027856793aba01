package dev.lockstep.round;

import dev.lockstep.schemas.Consulted;
import dev.lockstep.schemas.Round;
import java.util.List;
import java.util.Map;

/**
 * The verdict on a vote of which the log knows nothing, from what the ledgers have at its version.
 * A node answers only under its fence and between two votes, so it cannot commit later.
 *
 * @param answers by node
 */
public record Consultation(Round round, Map<String, Consulted> answers) {
  /**
   * Commit if any ledger has the saga, and release only if every member of the round is known not
   * to.
   */
  public Verdict verdict() {
    if (!round.getUid().isEmpty()
        && answers.values().stream().anyMatch(answer -> answer.getUid().equals(round.getUid()))) {
      return Verdict.COMMIT;
    }
    // A canary's vote can always be rolled back: if another has committed it, that one's ledger
    // shows the trial.
    return round.getTrial() || includeMembers(lacking()) ? Verdict.RELEASE : Verdict.OPEN;
  }

  /**
   * The nodes that have not committed it. One that is further behind is no member of the round, or
   * has been restored and cannot tell.
   */
  public List<String> lacking() {
    return answers.entrySet().stream()
        .filter(
            node ->
                node.getValue().getVersion() == node.getValue().getAsked() - 1
                    || (!node.getValue().getUid().isEmpty() && !round.getUid().isEmpty()))
        .map(Map.Entry::getKey)
        .toList();
  }

  /**
   * One of the names may be that of a node that was paused just before the round. A checksum of 0
   * is one that is not known.
   */
  private boolean includeMembers(List<String> names) {
    int surplus = Rounds.checksum(names) - round.getMembers();
    return round.getMembers() != 0
        && (surplus == 0
            || names.stream().anyMatch(name -> Rounds.checksum(List.of(name)) == surplus));
  }
}
