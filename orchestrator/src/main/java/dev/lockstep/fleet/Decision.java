package dev.lockstep.fleet;

import dev.lockstep.events.Failures;
import dev.lockstep.schemas.AlarmSet;
import dev.lockstep.schemas.Command;
import dev.lockstep.schemas.CommandSent;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.FleetState;
import dev.lockstep.schemas.Objection;
import dev.lockstep.schemas.Refusal;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/**
 * The facts that one input causes. Each is applied as it is recorded, so later ones can build on
 * it.
 */
final class Decision {
  final Book book;
  final long now;
  final String sender;
  private final List<Object> facts = new ArrayList<>();
  private long alarm;

  Decision(Book book, Entry entry) {
    this.book = book;
    this.now = entry.getTime();
    this.sender = entry.getSender();
  }

  /**
   * A number that no other input of the fleet has, for an order whose answer must be told from
   * older ones.
   */
  long call() {
    return fleet().getIntentsRead() + fleet().getOutcomesRead();
  }

  FleetState fleet() {
    return book.fleet();
  }

  void record(Object fact) {
    facts.add(fact);
    Evolution.apply(book, fact, now);
  }

  void refuse(Objection objection, String message) {
    record(new Refusal(objection, message, null));
  }

  /** For what stands in the way of any request. */
  void refuse(Failure obstacle) {
    refuse(
        Objection.CONFLICT,
        Failures.describe(obstacle)
            + (obstacle.getHint() == null ? "" : ". " + obstacle.getHint()));
  }

  /** Only the workers that have the nodes' seats obey. */
  void send(List<String> nodes, Object order) {
    send(nodes, List.of(), order, false);
  }

  void send(List<String> nodes, List<String> bystanders, Object order, boolean withWork) {
    record(
        new CommandSent(new Command(nodes, bystanders, order, null, book.epochs(nodes)), withWork));
  }

  /** For workers without a seat: those of these epochs, or with an empty list any. */
  void sendTo(List<String> nodes, List<Long> epochs, Object order) {
    record(new CommandSent(new Command(nodes, List.of(), order, null, epochs), false));
  }

  /** Whether a deadline has passed. If not, a timeout is asked for. */
  boolean isDue(long deadline) {
    if (now < deadline) {
      alarm = alarm == 0 ? deadline : Math.min(alarm, deadline);
    }
    return now >= deadline;
  }

  List<Object> conclude() {
    if (alarm != fleet().getAlarm()) {
      record(new AlarmSet(alarm));
    }
    return facts;
  }

  /** A second at first, then half as much again each time, up to a limit. */
  static long pause(int earlierAttempts, Duration limit) {
    long pause = 1000;
    for (int i = 0; i < earlierAttempts && pause < limit.toMillis(); i++) {
      pause += pause / 2;
    }
    return Math.min(pause, limit.toMillis());
  }
}
