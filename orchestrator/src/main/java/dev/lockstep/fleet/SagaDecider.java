package dev.lockstep.fleet;

import static java.util.Objects.requireNonNull;

import dev.lockstep.events.Failures;
import dev.lockstep.events.Rounds;
import dev.lockstep.events.Rules;
import dev.lockstep.events.Verdict;
import dev.lockstep.schemas.AbortDecided;
import dev.lockstep.schemas.BystandersChosen;
import dev.lockstep.schemas.CancelRequested;
import dev.lockstep.schemas.Cancelled;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Commit;
import dev.lockstep.schemas.CommitDecided;
import dev.lockstep.schemas.Debt;
import dev.lockstep.schemas.Doubt;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.NodeState;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Part;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.Prepare;
import dev.lockstep.schemas.Progress;
import dev.lockstep.schemas.RehearsalNoted;
import dev.lockstep.schemas.RehearsalPassed;
import dev.lockstep.schemas.Rehearsed;
import dev.lockstep.schemas.Release;
import dev.lockstep.schemas.Released;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.RoundOpened;
import dev.lockstep.schemas.RoundReleased;
import dev.lockstep.schemas.SagaEnded;
import dev.lockstep.schemas.SagaHeld;
import dev.lockstep.schemas.SagaState;
import dev.lockstep.schemas.Scope;
import dev.lockstep.schemas.SetbackSuffered;
import dev.lockstep.schemas.Stage;
import dev.lockstep.schemas.Staged;
import dev.lockstep.schemas.StagingNoted;
import dev.lockstep.schemas.Standing;
import dev.lockstep.schemas.VoteCounted;
import dev.lockstep.schemas.VotedNo;
import dev.lockstep.schemas.VotedYes;
import dev.lockstep.schemas.WarningRaised;
import dev.lockstep.schemas.Withdrew;
import dev.lockstep.schemas.WorkResumed;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;

/** {@code (state, input) -> facts} for one saga: its phases, from staging to its end. */
final class SagaDecider extends SagaBasics implements Verdict.Tally {
  private static final int OVERRUNS = 3;
  private static final String GAPS =
      "the script draws from a sequence and was tried more than once, so the values may differ between nodes";

  private static final String DRAWN =
      "the rehearsal drew from a sequence, and that is not rolled back";

  SagaDecider(Decision decision, SagaState saga) {
    super(decision, saga);
  }

  @Override
  public boolean isMember(String node) {
    Part part = Book.part(saga, node);
    return part != null && Book.takesPart(part);
  }

  /** A member's seat does not change hands during a round. */
  @Override
  public long epochOf(String node) {
    return requireNonNull(decision.book.node(node)).getAnnouncedAt();
  }

  @Override
  public boolean lacksOnly(String node) {
    for (Part part : saga.getParts()) {
      if (part.getProgress() != Progress.PREPARED
          && Book.takesPart(part)
          && !part.getNode().equals(node)) {
        return false;
      }
    }
    return true;
  }

  void read(Outcome outcome) {
    Part part = isMember(outcome.getNode()) ? Book.part(saga, outcome.getNode()) : null;
    part = part != null && Seats.isFromSeat(node(part), outcome) ? part : null;
    if (saga.getRoundOpen()
        && part != null
        && outcome.getEvent() instanceof Rehearsed rehearsed
        && rehearsed.getRound().equals(round())) {
      noteRehearsal(part, rehearsed);
    } else if (saga.getRoundOpen()) {
      count(outcome);
    } else if (isUndecided()
        && outcome.getEvent() instanceof Cancelled cancelled
        && cancelled.getSaga() == number) {
      abortOnRequest();
    } else if (part != null && isUndecided()) {
      readBetweenRounds(part, outcome.getEvent());
    } else if (part != null && saga.getPhase() == Phase.COMMITTING) {
      new Committing(decision, saga).read(part, outcome.getEvent());
    }
  }

  /** An open or promised round ends only through the log, where the workers can see it too. */
  void cancel() {
    if (saga.getRoundOpen() || decision.fleet().getPromised().contains(number)) {
      decision.record(new CancelRequested(number));
    } else if (isUndecided()) {
      abortOnRequest();
    }
  }

  /** Tells a node's new worker what is outstanding. */
  void welcome(NodeState node) {
    Part part = Book.part(saga, node.getName());
    if (part == null || !Book.takesPart(part)) {
      return;
    }
    List<String> just = List.of(part.getNode());
    if (saga.getPhase() == Phase.COMMITTING) {
      new Committing(decision, saga).welcome(node, part);
    } else if (part.getProgress() == Progress.STAGING) {
      move(just, Progress.WAITING);
    } else if (part.getProgress() == Progress.RELEASING) {
      decision.send(just, new Release(round()));
    }
  }

  /** Goes on without a node that is no member any more. No round is open. */
  void leaveOut(NodeState node) {
    Part part = Book.part(saga, node.getName());
    if (part == null || !Book.takesPart(part) || saga.getPhase() == Phase.COMPENSATING) {
      return;
    }
    List<String> just = List.of(part.getNode());
    if (isUndecided() && node.getStanding() == Standing.DIVERGED) {
      // Nobody asked for this, and it may mean that the fleet is not what the submitter took it
      // for.
      abort(
          Failures.of(
              Cause.TRANSIENT, node.getName(), "the node has diverged: " + node.getDivergence()));
    } else if (isUndecided()
        && outline.getOptions().getRequireAll()
        && Membership.absentee(decision.book).isPresent()) {
      abort(Membership.absentee(decision.book).orElseThrow());
    } else if (part.getProgress() == Progress.SWEEPING && node.getVersion() >= saga.getVersion()) {
      new Debts(decision).owe(just, number, outline.getReindexes() ? saga.getVersion() : 0);
      move(just, Progress.COMMITTED);
    } else if (part.getProgress() != Progress.COMMITTED || node.getVersion() < saga.getVersion()) {
      if (part.getTouched()) {
        new Debts(decision).owe(just, number, 0);
      }
      decision.record(new WarningRaised(number, Membership.leftOut(node)));
      move(just, Progress.LEFT);
      if (isUndecided() && nodes(any -> true).isEmpty()) {
        abort(Membership.noMember(node));
      }
    }
  }

  /** Does whatever has become possible, and asks for a timeout where only time is lacking. */
  void advance() {
    if (saga.getPhase() == Phase.COMMITTING) {
      new Committing(decision, saga).advance();
    } else if (saga.getPhase() == Phase.COMPENSATING) {
      new Compensating(decision, saga).advance();
    } else if (!saga.getRoundOpen() && saga.getPhase() != Phase.HELD) {
      attempt();
    }
  }

  /** The workers may have begun this round already, so nothing is asked first. */
  void openPromisedRound() {
    openRound(decision.fleet().getOpenedAt());
  }

  void abort(Failure error) {
    abort(error, false);
  }

  private void abortOnRequest() {
    abort(Setbacks.cancelled(), true);
  }

  private void abort(Failure error, boolean cancelled) {
    boolean started = saga.getPhase() != Phase.QUEUED;
    decision.record(new AbortDecided(number, error, cancelled));
    if (!started) {
      decision.record(new SagaEnded(number, Phase.ABORTED));
      return;
    }
    new Compensating(decision, saga).begin(error);
  }

  /**
   * Nobody holds a vote, so the round can end without the log. One node's error does not cut the
   * others short.
   */
  private void noteRehearsal(Part part, Rehearsed rehearsed) {
    decision.record(new RehearsalNoted(part.getNode(), rehearsed));
    if (rehearsed.getDrew() && !saga.getWarnings().contains(DRAWN)) {
      decision.record(new WarningRaised(number, DRAWN));
    }
    if (!nodes(each -> each.getProgress() == Progress.PREPARING).isEmpty()) {
      return;
    }
    Optional<Failure> failure =
        saga.getParts().stream()
            .filter(Book::takesPart)
            .map(each -> requireNonNull(each.getRehearsal()).getFailure())
            .filter(Objects::nonNull)
            .findFirst();
    decision.record(new RoundReleased(round(), false));
    if (failure.isPresent()) {
      abort(failure.get());
    } else {
      decision.record(new RehearsalPassed(number));
      new Compensating(decision, saga).begin(Failures.of(Cause.SCRIPT, null, "it is a dry run"));
    }
  }

  private void count(Outcome outcome) {
    Verdict verdict = Verdict.after(round(), this, outcome);
    if (Verdict.isVote(round(), this, outcome)) {
      VotedYes yes = (VotedYes) outcome.getEvent();
      decision.record(new VoteCounted(outcome.getNode(), yes));
      if (yes.getDrewAgain() && !saga.getWarnings().contains(GAPS)) {
        decision.record(new WarningRaised(number, GAPS));
      }
    }
    if (verdict == Verdict.COMMIT) {
      decision.record(new CommitDecided(number, saga.getVersion()));
      send(nodes(part -> true), new Commit(round(), saga.getVersion()), false);
    } else if (verdict == Verdict.RELEASE) {
      release(outcome);
    }
  }

  private void release(Outcome ender) {
    boolean overrun =
        ender.getEvent() instanceof Withdrew withdrew && withdrew.getDoubt() == Doubt.BUDGET;
    Failure failure =
        Setbacks.ofRound(
            ender, nodes(part -> part.getProgress() != Progress.PREPARED), outline.getOptions());
    decision.record(new RoundReleased(round(), overrun));
    decision.send(nodes(part -> true), new Release(round()));
    if (failure.getCause() == Cause.UNSTAGED) {
      decision.record(new StagingNoted(number, ender.getNode(), false));
    }
    if (saga.getCancelWanted() || ender.getEvent() instanceof Cancelled) {
      abortOnRequest();
    } else if (saga.getOverruns() >= OVERRUNS) {
      abort(failure);
    } else {
      retryOrAbort(failure);
    }
  }

  private void readBetweenRounds(Part part, Object event) {
    List<String> just = List.of(part.getNode());
    if (event instanceof Staged staged
        && staged.getSaga() == number
        && part.getProgress() == Progress.STAGING) {
      move(just, staged.getFailure() == null ? Progress.READY : Progress.WAITING);
      if (staged.getFailure() == null) {
        decision.record(new StagingNoted(number, part.getNode(), true));
      } else {
        retryOrAbort(staged.getFailure());
      }
    } else if (event instanceof Released released
        && Objects.equals(released.getRound(), saga.getRound())
        && part.getProgress() == Progress.RELEASING) {
      move(just, Progress.READY);
    } else if (event instanceof VotedNo no
        && Objects.equals(no.getRound(), saga.getRound())
        && no.getFailure().getCause() == Cause.SCRIPT) {
      abort(no.getFailure());
    }
  }

  private void retryOrAbort(Failure failure) {
    long giveUpAt = RetryDeadline.after(failure, saga, decision.now);
    if (failure.getCause() == Cause.SCRIPT) {
      abort(failure);
    } else if (decision.now >= giveUpAt) {
      abort(Setbacks.gaveUp(failure, outline.getOptions()));
    } else {
      // Nodes that fail within one pause share it.
      long pause =
          Math.min(
              Decision.pause(saga.getSetbacks(), LONGEST_PAUSE),
              Math.max(1000, giveUpAt - decision.now));
      long retryAt = saga.getRetryAt() > decision.now ? saga.getRetryAt() : decision.now + pause;
      decision.record(new SetbackSuffered(number, failure, retryAt, giveUpAt));
    }
  }

  /** Stages or opens a round, once every member is up, holds no vote and is not busy cleaning. */
  private void attempt() {
    List<NodeState> members = new ArrayList<>(saga.getParts().size());
    saga.getParts().stream().filter(Book::takesPart).forEach(part -> members.add(node(part)));
    NodeState down =
        members.stream()
            .filter(node -> !node.getUp() || Rules.predatesEpochs(node.getAnnounced()))
            .findFirst()
            .orElse(null);
    if (down != null) {
      waitFor(
          Failures.of(
              Cause.TRANSIENT,
              down.getName(),
              down.getUp()
                  ? "no worker of this release has announced it yet"
                  : "the node is down: " + down.getReason()));
      return;
    }
    if (!decision.isDue(saga.getRetryAt())) {
      return;
    }
    List<String> unconfirmed = nodes(part -> part.getProgress() == Progress.RELEASING);
    if (!unconfirmed.isEmpty()) {
      waitFor(
          Failures.of(
              Cause.TRANSIENT,
              unconfirmed.get(0),
              "the node has not confirmed the release of the last round"));
      return;
    }
    if (outline.getScope() != Scope.DATABASE && !chooseBystanders(members)) {
      return;
    }
    if (saga.getGiveUpAt() != 0 && saga.getWorkingSince() == 0) {
      decision.record(new WorkResumed(number));
    }
    List<String> unstaged =
        nodes(
            part ->
                outline.getStages()
                    && !part.getBystander()
                    && !part.getStaged()
                    && part.getProgress() != Progress.STAGING);
    if (!unstaged.isEmpty()) {
      move(unstaged, Progress.STAGING);
      send(unstaged, new Stage(number, saga.getVersion()), true);
    }
    boolean busy =
        saga.getParts().stream().anyMatch(part -> part.getProgress() == Progress.STAGING)
            || members.stream().anyMatch(node -> node.getDebts().stream().anyMatch(Debt::getSent));
    if (!busy && outline.getOptions().getHold() && !saga.getApproved()) {
      move(nodes(part -> true), Progress.READY);
      decision.record(new SagaHeld(number));
    } else if (!busy) {
      openRound(decision.now);
    }
  }

  private void openRound(long openedAt) {
    Round last = saga.getRound();
    List<String> members = nodes(part -> true);
    decision.record(
        new RoundOpened(
            Rounds.of(
                outline,
                last == null ? 1 : last.getNumber() + 1,
                decision.fleet().getOutcomesRead(),
                openedAt,
                Rounds.checksum(members))));
    send(members, new Prepare(round(), saga.getVersion()), true);
  }

  private void waitFor(Failure obstacle) {
    if (!Objects.equals(obstacle, saga.getSetback())
        || saga.getGiveUpAt() == 0
        || saga.getWorkingSince() != 0) {
      decision.record(
          new SetbackSuffered(
              number,
              obstacle,
              saga.getRetryAt(),
              RetryDeadline.after(obstacle, saga, decision.now)));
    }
    if (decision.isDue(saga.getGiveUpAt())) {
      abort(Setbacks.gaveUp(obstacle, outline.getOptions()));
    }
  }

  /** Returns false if the plan cannot run on these servers, and the saga has aborted. */
  private boolean chooseBystanders(List<NodeState> members) {
    List<String> bystanders = Membership.bystanders(members);
    if (outline.getScope() == Scope.MIXED && !bystanders.isEmpty()) {
      Failure failure =
          Failures.of(Cause.SCRIPT, null, Membership.mixedOnSharedServer(bystanders.get(0)));
      failure.setLine(outline.getMixedAt());
      abort(failure);
      return false;
    }
    if (!bystanders.equals(nodes(Part::getBystander))) {
      decision.record(new BystandersChosen(number, bystanders));
    }
    return true;
  }

  private boolean isUndecided() {
    return Book.isUndecided(saga);
  }
}
