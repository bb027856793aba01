package dev.lockstep.fleet;

import dev.lockstep.events.Failures;
import dev.lockstep.events.Problem;
import dev.lockstep.events.Rules;
import dev.lockstep.schemas.Advanced;
import dev.lockstep.schemas.AlterNode;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.Approve;
import dev.lockstep.schemas.CameBack;
import dev.lockstep.schemas.Cancel;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Claim;
import dev.lockstep.schemas.Cleaned;
import dev.lockstep.schemas.Consulted;
import dev.lockstep.schemas.Declare;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.FleetCreated;
import dev.lockstep.schemas.FleetState;
import dev.lockstep.schemas.Inspected;
import dev.lockstep.schemas.Mark;
import dev.lockstep.schemas.NodeState;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Outline;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.Planned;
import dev.lockstep.schemas.Recited;
import dev.lockstep.schemas.Refusal;
import dev.lockstep.schemas.RevisionRaised;
import dev.lockstep.schemas.RivalConfirmed;
import dev.lockstep.schemas.RulesChanged;
import dev.lockstep.schemas.SagaDequeued;
import dev.lockstep.schemas.SagaQueued;
import dev.lockstep.schemas.SagaStarted;
import dev.lockstep.schemas.SagaState;
import dev.lockstep.schemas.Source;
import dev.lockstep.schemas.Staged;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.WarningRaised;
import dev.lockstep.schemas.WentDown;
import java.util.List;
import java.util.Optional;

/** {@code (state, input) -> facts} for a fleet: it hands each input on, and runs the queue. */
public final class FleetDecider {
  private final Decision decision;
  private final Book book;

  private FleetDecider(Decision decision) {
    this.decision = decision;
    this.book = decision.book;
  }

  /** Whether the book has seen this input already. */
  public static boolean hasRead(Book book, Source source, long offset) {
    return book.exists()
        && offset
            < (source == Source.INTENTS
                ? book.fleet().getIntentsRead()
                : book.fleet().getOutcomesRead());
  }

  /**
   * Returns the facts that the entry's input causes, and leaves the book as those facts make it.
   */
  public static List<Object> decide(Book book, Entry entry) {
    Decision decision = new Decision(book, entry);
    boolean isNew = !book.exists();
    if (isNew) {
      decision.record(new FleetCreated(entry.getFleetId(), entry.getPartition()));
    }
    takeUpRules(decision, isNew);
    Evolution.markRead(book, entry);
    FleetDecider decider = new FleetDecider(decision);
    decider.take(entry.getInput(), entry.getOffset());
    new Promises(decision).review(entry.getInput());
    decider.advance();
    Transcripts.send(decision);
    return decision.conclude();
  }

  private static void takeUpRules(Decision decision, boolean isNew) {
    FleetState fleet = decision.book.fleet();
    if (fleet.getRules() > Rules.VERSION) {
      throw new Problem(
          "a newer Lockstep has run fleet "
              + decision.book.name()
              + ", under rules version "
              + fleet.getRules()
              + "; upgrade this server");
    }
    if (fleet.getRules() < Rules.VERSION) {
      decision.record(new RulesChanged(Rules.VERSION));
      if (!isNew && fleet.getRevision() == 0) {
        // The ledgers of an older release lack the migrations. The time would not do as the
        // revision: in a restored log it would hide what the ledgers have recorded since.
        decision.record(new RevisionRaised(1L));
      }
    }
  }

  private void take(Object input, long offset) {
    if (input instanceof Planned planned && planned.getSubmit().getMigrating() != null) {
      new Migrations(decision).submit(planned, offset);
    } else if (input instanceof Planned planned) {
      new Admission(decision).submit(planned, offset);
    } else if (input instanceof Mark mark) {
      new Migrations(decision).mark(mark);
    } else if (input instanceof Approve approve) {
      new Interventions(decision).approve(approve.getId());
    } else if (input instanceof Cancel cancel) {
      new Interventions(decision).cancel(cancel.getId());
    } else if (input instanceof Declare declare) {
      new Roster(decision).declare(declare);
    } else if (input instanceof AlterNode alter) {
      new Roster(decision).alter(alter);
    } else if (input instanceof Outcome outcome) {
      read(outcome, offset);
    } else {
      decision.record((Refusal) input);
    }
  }

  private void read(Outcome outcome, long offset) {
    SagaState running = book.running();
    if (running != null) {
      new SagaDecider(decision, running).read(outcome);
    }
    NodeState node = book.node(outcome.getNode());
    if (node == null) {
      return;
    }
    Object event = outcome.getEvent();
    if (event instanceof Announced announced) {
      new Seats(decision).claim(node, new Claim(offset, announced));
    } else if (event instanceof WentDown down) {
      new Membership(decision).lose(node, down);
    } else if (event instanceof CameBack back) {
      new Membership(decision).regain(node, back);
    } else if (event instanceof RivalConfirmed rival) {
      new Seats(decision).confirm(node, rival.getEpoch());
    } else if (Seats.isFromSeat(node, outcome)) {
      readReport(node, event);
    }
  }

  private void readReport(NodeState node, Object event) {
    if (event instanceof Recited recited) {
      new Adoption(decision, node).read(recited);
    } else if (event instanceof Consulted consulted) {
      new StrandedVotes(decision).read(node.getName(), consulted);
    } else if (event instanceof Cleaned cleaned) {
      new Debts(decision).read(node, cleaned);
    } else if (event instanceof Advanced advanced) {
      new Joining(decision).read(node, advanced);
    } else if (event instanceof Inspected inspected) {
      new Intakes(decision).read(node, inspected);
    } else if (event instanceof Staged staged) {
      new Debts(decision).noteLeftovers(node, staged.getSaga());
    }
  }

  private void advance() {
    FleetState fleet = book.fleet();
    while (!fleet.getSchedule().isEmpty() && decision.isDue(fleet.getSchedule().get(0).getAt())) {
      decision.record(new SagaQueued(fleet.getSchedule().get(0).getSaga()));
    }
    while (true) {
      new Seats(decision).seatSuccessors();
      new Roster(decision).letLeave();
      new Debts(decision).collect();
      new Joining(decision).advance();
      SagaState running = book.running();
      if (running == null && !fleet.getPromised().isEmpty()) {
        keepPromise(book.saga(fleet.getHead()));
        return;
      }
      if (running == null && new Intakes(decision).holdQueue()) {
        return;
      }
      if (running != null) {
        boolean wasCompensating = running.getPhase() == Phase.COMPENSATING;
        new SagaDecider(decision, running).advance();
        // A fresh abort has made debts, which the next turn collects.
        if (!Book.hasEnded(running)
            && (wasCompensating || running.getPhase() != Phase.COMPENSATING)) {
          return;
        }
      } else if (fleet.getHead() != Book.NONE) {
        SagaState next = book.saga(fleet.getHead());
        decision.record(new SagaDequeued(fleet.getHead()));
        if (next.getPhase() == Phase.QUEUED) {
          start(next);
        }
      } else {
        return;
      }
    }
  }

  /**
   * The workers may have begun already, so nothing is asked, and nothing comes before the round.
   */
  private void keepPromise(SagaState saga) {
    decision.record(new SagaDequeued(saga.getOutline().getNumber()));
    begin(saga.getOutline());
    new SagaDecider(decision, saga).openPromisedRound();
  }

  private void start(SagaState saga) {
    Outline outline = saga.getOutline();
    String after = outline.getAfter();
    SagaState predecessor = after == null ? null : book.saga(after);
    List<NodeState> nodes = book.fleet().getNodes();

    String late = new Migrations(decision).lateness(outline);
    Optional<Failure> obstacle =
        Divergence.logIsBehind(book)
            .or(
                () ->
                    outline.getOptions().getRequireAll()
                        ? Membership.absentee(book)
                        : Optional.empty());
    if (saga.getCancelWanted()) {
      new SagaDecider(decision, saga).cancel();
    } else if (after != null
        && (predecessor == null || predecessor.getPhase() != Phase.COMMITTED)) {
      String why = predecessor == null ? "is unknown" : "did not commit";
      new SagaDecider(decision, saga)
          .abort(Failures.of(Cause.SCRIPT, null, "it comes after " + after + ", which " + why));
    } else if (obstacle.isPresent()) {
      new SagaDecider(decision, saga).abort(obstacle.get());
    } else if (late != null) {
      new SagaDecider(decision, saga).abort(Failures.of(Cause.SCRIPT, null, late));
    } else if (nodes.stream().noneMatch(Membership::isMember)) {
      new SagaDecider(decision, saga).abort(Membership.noMember(nodes.get(0)));
    } else {
      begin(outline);
    }
  }

  private void begin(Outline outline) {
    List<NodeState> nodes = book.fleet().getNodes();
    List<String> members =
        nodes.stream().filter(Membership::isMember).map(NodeState::getName).toList();
    decision.record(new SagaStarted(outline.getNumber(), book.fleet().getVersion() + 1, members));
    nodes.stream()
        .filter(node -> !Membership.isMember(node) && node.getStanding() != Standing.REMOVED)
        .forEach(
            node ->
                decision.record(new WarningRaised(outline.getNumber(), Membership.leftOut(node))));
  }
}
