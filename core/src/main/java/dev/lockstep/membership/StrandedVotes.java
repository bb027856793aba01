package dev.lockstep.membership;

import static java.util.Objects.requireNonNull;

import dev.lockstep.input.Texts;
import dev.lockstep.reason.Code;
import dev.lockstep.reason.Why;
import dev.lockstep.round.Rounds;
import dev.lockstep.round.Rules;
import dev.lockstep.schemas.Consult;
import dev.lockstep.schemas.Consulted;
import dev.lockstep.schemas.Join;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.Settle;
import dev.lockstep.schemas.StrandedVote;
import dev.lockstep.state.Decision;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.NodeView;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * Ends a vote on which the log has no verdict, by what the nodes' ledgers say. It commits if any
 * has the saga at that version. It rolls back only if every member of the round has answered, and
 * none has. A node answers only under its fence and between two votes, so it cannot commit later.
 */
public final class StrandedVotes {
  private static final long PATIENCE = Duration.ofSeconds(10).toMillis();

  private final Decision decision;
  private final FleetView fleet;
  private final Joining joining;

  public StrandedVotes(Decision decision) {
    this.decision = decision;
    this.fleet = decision.fleet;
    this.joining = new Joining(decision);
  }

  void ask(NodeView node) {
    joining.note(
        node,
        Join.newBuilder(node.join())
            .setCall(decision.callId())
            .setAnswers(Map.of())
            .setDueAt(decision.now + PATIENCE));
    decision.send(reachable(), new Consult(decision.callId(), versionOfVote(node)));
    conclude(node);
  }

  public void read(String from, Consulted answer) {
    for (NodeView node : fleet.nodes()) {
      Map<String, Consulted> before = node.join().getAnswers();
      if (before != null
          && Joining.awaits(node, answer.getCall())
          && answer.getAsked() == versionOfVote(node)) {
        Map<String, Consulted> answers = new TreeMap<>(before);
        answers.put(from, answer);
        joining.note(node, Join.newBuilder(node.join()).setAnswers(answers));
      }
    }
  }

  /** Does nothing while answers may still come. */
  void conclude(NodeView node) {
    Map<String, Consulted> answers = requireNonNull(node.join().getAnswers());
    StrandedVote vote = requireNonNull(node.announced()).getStranded().get(0);
    Round round = vote.getRound();
    long version = versionOfVote(node);
    boolean committed =
        !round.getUid().isEmpty()
            && answers.values().stream().anyMatch(answer -> answer.getUid().equals(round.getUid()));
    if (!committed
        && !answers.keySet().containsAll(reachable())
        && !decision.isDue(node.join().getDueAt())) {
      return;
    }
    List<String> without =
        answers.keySet().stream()
            .filter(name -> lacks(requireNonNull(answers.get(name)), round))
            .toList();
    // A canary's vote can always be rolled back: if another has committed it, that one's ledger
    // shows the trial.
    if (committed || round.getTrial() || includeMembers(without, round)) {
      joining.send(
          node,
          Join.newBuilder(node.join()).setAnswers(null),
          new Settle(decision.callId(), vote, committed));
      return;
    }
    Why why = Code.VOTE_UNDECIDABLE.with(version);
    joining.setBack(
        node,
        without.isEmpty() ? why : Code.ONLY_SOME_READ.with(Texts.names(without)).because(why));
  }

  /** One that is further behind is no member of the round, or has been restored and cannot tell. */
  private static boolean lacks(Consulted answer, Round round) {
    return answer.getVersion() == answer.getAsked() - 1
        || (!answer.getUid().isEmpty() && !round.getUid().isEmpty());
  }

  /** One of the names may be that of a node that was paused just before the round. */
  private static boolean includeMembers(List<String> names, Round round) {
    int surplus = Rounds.checksum(names) - round.getMembers();
    return !Rules.predatesEpochs(round)
        && (surplus == 0
            || names.stream().anyMatch(name -> Rounds.checksum(List.of(name)) == surplus));
  }

  private static long versionOfVote(NodeView node) {
    return node.version() + 1;
  }

  private List<String> reachable() {
    return fleet.nodes().stream().filter(NodeView::up).map(NodeView::name).toList();
  }
}
