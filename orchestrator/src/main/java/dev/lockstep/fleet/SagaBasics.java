package dev.lockstep.fleet;

import static java.util.Objects.requireNonNull;

import dev.lockstep.schemas.NodeState;
import dev.lockstep.schemas.Outline;
import dev.lockstep.schemas.Part;
import dev.lockstep.schemas.PartsMoved;
import dev.lockstep.schemas.Progress;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.SagaState;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;

/** What deciding about one saga needs, on either side of its point of no return. */
abstract class SagaBasics {
  static final Duration LONGEST_PAUSE = Duration.ofSeconds(8);

  final Decision decision;
  final SagaState saga;
  final Outline outline;
  final long number;

  SagaBasics(Decision decision, SagaState saga) {
    this.decision = decision;
    this.saga = saga;
    this.outline = saga.getOutline();
    this.number = outline.getNumber();
  }

  Round round() {
    return requireNonNull(saga.getRound());
  }

  NodeState node(Part part) {
    return requireNonNull(decision.book.node(part.getNode()));
  }

  /** Of the members that have not left. */
  List<String> nodes(Predicate<Part> which) {
    List<String> nodes = new ArrayList<>();
    for (Part part : saga.getParts()) {
      if (Book.takesPart(part) && which.test(part)) {
        nodes.add(part.getNode());
      }
    }
    return nodes;
  }

  void move(List<String> nodes, Progress progress) {
    if (!nodes.isEmpty()) {
      decision.record(new PartsMoved(number, nodes, progress));
    }
  }

  void send(List<String> nodes, Object order, boolean withWork) {
    decision.send(nodes, nodes(Part::getBystander), order, withWork);
  }
}
