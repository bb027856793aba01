package dev.lockstep.stream;

import dev.lockstep.events.EventLog;
import dev.lockstep.fleet.Book;
import dev.lockstep.fleet.Effects;
import dev.lockstep.schemas.NodeState;
import dev.lockstep.schemas.Outcome;
import java.time.Duration;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Appends the outcomes that only time brings: timeouts, the cancels and dismissals that wait to
 * enter the log, and changes of liveness. It runs on the stream's thread, between two polls, and
 * writes through the plain producer. A punctuator would cost a Kafka transaction each time, also in
 * an idle server.
 */
final class Deadlines implements Runnable {
  private static final long SECOND = Duration.ofSeconds(1).toNanos();

  private final EventLog log;
  private final Liveness liveness;
  private final Collection<Book> books;

  /** What was appended within the last second, and need not be repeated yet. */
  private final Set<List<Object>> appended = new HashSet<>();

  private long secondBegan = System.nanoTime();

  Deadlines(EventLog log, Liveness liveness, Collection<Book> books) {
    this.log = log;
    this.liveness = liveness;
    this.books = books;
  }

  @Override
  public void run() {
    if (System.nanoTime() - secondBegan >= SECOND) {
      secondBegan = System.nanoTime();
      appended.clear();
      books.forEach(this::checkLiveness);
    }
    for (Book book : books) {
      Effects.due(book, System.currentTimeMillis()).forEach(outcome -> append(book, outcome));
    }
  }

  private void checkLiveness(Book book) {
    for (NodeState node : book.fleet().getNodes()) {
      liveness
          .check(book.name(), node)
          .forEach(change -> append(book, Effects.own(node.getName(), change)));
    }
  }

  /** A failed append needs no handling: it stays due until it has been read back. */
  private void append(Book book, Outcome outcome) {
    if (appended.add(List.of(book.name(), outcome))) {
      var unused = log.append(book.name(), outcome);
    }
  }
}
