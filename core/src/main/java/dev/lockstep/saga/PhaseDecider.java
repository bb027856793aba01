package dev.lockstep.saga;

import static java.util.Objects.requireNonNull;

import dev.lockstep.reason.Code;
import dev.lockstep.reason.Why;
import dev.lockstep.schemas.Committed;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Outline;
import dev.lockstep.schemas.PartsMoved;
import dev.lockstep.schemas.Progress;
import dev.lockstep.schemas.Round;
import dev.lockstep.state.Decision;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.NodeView;
import dev.lockstep.state.Outstanding;
import dev.lockstep.state.Participant;
import dev.lockstep.state.SagaView;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.apache.avro.specific.SpecificRecord;

/** What each phase of a saga needs. */
abstract class PhaseDecider {
  static final Duration LONGEST_PAUSE = Duration.ofSeconds(8);

  final Decision decision;
  final FleetView fleet;
  final SagaView saga;
  final Outline outline;
  final long number;

  PhaseDecider(Decision decision, SagaView saga) {
    this.decision = decision;
    this.fleet = decision.fleet;
    this.saga = saga;
    this.outline = saga.outline();
    this.number = saga.number();
  }

  Round round() {
    return requireNonNull(saga.round());
  }

  /** The members that have not left. */
  List<String> members() {
    return members(part -> true);
  }

  List<String> members(Progress progress) {
    return members(part -> part.progress() == progress);
  }

  List<String> members(Predicate<Participant> which) {
    List<String> nodes = new ArrayList<>();
    for (Participant part : saga.parts()) {
      if (part.takesPart() && which.test(part)) {
        nodes.add(part.node());
      }
    }
    return nodes;
  }

  /** The members that take part in the round. */
  List<String> voters() {
    return saga.voters().stream().map(Participant::node).toList();
  }

  /** Whether it has yet to make its first attempt at this saga's cleanup, and can. */
  boolean isCleaning(NodeView node) {
    return node.up()
        && node.debt(number).filter(debt -> Outstanding.of(debt).failures() == 0).isPresent();
  }

  void move(List<String> nodes, Progress progress) {
    if (!nodes.isEmpty()) {
      decision.record(new PartsMoved(number, nodes, progress));
    }
  }

  void move(Participant part, Progress progress) {
    move(List.of(part.node()), progress);
  }

  /** For an order that runs the saga's plan. */
  void sendWithWork(List<String> nodes, SpecificRecord order) {
    decision.sendWithWork(
        nodes, members(Participant::bystander), order, Turns.overlap(fleet, saga).orElse(null));
  }

  void warn(Why why) {
    decision.record(why.warning(number));
  }

  void warnOf(Participant part, Committed committed) {
    if (committed.getRerun()) {
      warn(Code.VOTE_LOST.with(part.node()));
    }
    committed
        .getLaggards()
        .forEach(laggard -> warn(Code.STANDBY_BEHIND.with(part.node(), laggard)));
  }

  void abort(Failure error) {
    new CompensatingPhase(decision, saga).abort(error);
  }

  /** For a failure that no retry will mend. */
  void fail(Failure failure) {
    new LeavingOut(decision, saga).take(failure);
  }

  RetryPolicy retries() {
    return new RetryPolicy(decision, saga);
  }
}
