package dev.lockstep.membership;

import static java.util.Objects.requireNonNull;

import dev.lockstep.input.Texts;
import dev.lockstep.reason.Code;
import dev.lockstep.reason.Why;
import dev.lockstep.round.Consultation;
import dev.lockstep.round.Verdict;
import dev.lockstep.schemas.Consult;
import dev.lockstep.schemas.Consulted;
import dev.lockstep.schemas.Join;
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
 * Asks the nodes' ledgers about a vote on which the log has no verdict, and ends it as the {@link
 * Consultation} says.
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
    Consultation consultation = new Consultation(vote.getRound(), answers);
    Verdict verdict = consultation.verdict();
    if (verdict != Verdict.COMMIT
        && !answers.keySet().containsAll(reachable())
        && !decision.isDue(node.joinOrder().dueAt())) {
      return;
    }
    if (verdict != Verdict.OPEN) {
      joining.send(
          node,
          Join.newBuilder(node.join()).setAnswers(null),
          new Settle(decision.callId(), vote, verdict == Verdict.COMMIT));
      return;
    }
    List<String> without = consultation.lacking();
    Why why = Code.VOTE_UNDECIDABLE.with(versionOfVote(node));
    joining.setBack(
        node,
        without.isEmpty() ? why : Code.ONLY_SOME_READ.with(Texts.names(without)).because(why));
  }

  private static long versionOfVote(NodeView node) {
    return node.version() + 1;
  }

  private List<String> reachable() {
    return fleet.nodes().stream().filter(NodeView::up).map(NodeView::name).toList();
  }
}
