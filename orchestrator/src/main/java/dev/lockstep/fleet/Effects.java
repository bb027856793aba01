package dev.lockstep.fleet;

import static java.util.Objects.requireNonNull;

import dev.lockstep.plan.Submissions;
import dev.lockstep.schemas.Cancelled;
import dev.lockstep.schemas.Change;
import dev.lockstep.schemas.Command;
import dev.lockstep.schemas.CommandSent;
import dev.lockstep.schemas.Commit;
import dev.lockstep.schemas.CommitDecided;
import dev.lockstep.schemas.Dismissed;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Part;
import dev.lockstep.schemas.Planned;
import dev.lockstep.schemas.Prepare;
import dev.lockstep.schemas.Promise;
import dev.lockstep.schemas.SagaAccepted;
import dev.lockstep.schemas.SagaEnded;
import dev.lockstep.schemas.SagaState;
import dev.lockstep.schemas.Stage;
import dev.lockstep.schemas.StillOpen;
import dev.lockstep.schemas.Timeout;
import dev.lockstep.schemas.Work;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;

/** What an entry's facts, and a fleet's deadlines, send to the outside. */
public final class Effects {
  /**
   * A longer script would gain little from its promise, and is not worth sending and holding twice.
   */
  private static final int LONGEST_PROMISED = 64_000;

  /** Keeps the work of the sagas that have not ended. */
  public interface Works {
    Work get(long saga);

    void put(long saga, Work work);

    void remove(long saga);
  }

  private Effects() {}

  /** Call it right after the decision, with the book as that left it. */
  public static void publish(
      Book book, Entry entry, Works works, Consumer<Command> commands, Consumer<Change> changes) {
    for (Object fact : entry.getFacts()) {
      if (fact instanceof SagaAccepted accepted) {
        works.put(
            accepted.getOutline().getNumber(),
            Submissions.work((Planned) entry.getInput(), accepted.getOutline()));
      } else if (fact instanceof CommandSent sent) {
        Command command = sent.getCommand();
        Work work = sent.getWithWork() ? works.get(sagaOf(command.getOrder())) : null;
        if (!(command.getOrder() instanceof Promise) || fitsPromise(requireNonNull(work))) {
          commands.accept(
              new Command(command.getNodes(), command.getBystanders(), command.getOrder(), work));
        }
      } else if (fact instanceof CommitDecided decided) {
        long saga = decided.getSaga();
        changes.accept(
            new Change(
                book.fleet().getId(),
                decided.getVersion(),
                saga,
                entry.getTime(),
                works.get(saga),
                List.copyOf(book.saga(saga).getReshaped())));
      } else if (fact instanceof SagaEnded ended) {
        works.remove(ended.getSaga());
      }
    }
  }

  public static boolean fitsPromise(Work work) {
    return work.getSql().length() <= LONGEST_PROMISED;
  }

  /** The outcomes that the saga must append itself, again and again until it has read them back. */
  public static List<Outcome> due(Book book, long now) {
    SagaState running = book.running();
    long alarm = book.fleet().getAlarm();
    List<Outcome> due = new ArrayList<>();
    if (running != null && running.getRoundOpen() && running.getCancelWanted()) {
      due.add(new Outcome("", new Cancelled(running.getOutline().getNumber())));
    }
    for (long promised : book.fleet().getPromised()) {
      if (book.saga(promised).getCancelWanted()) {
        due.add(new Outcome("", new Cancelled(promised)));
      }
    }
    if (book.awaitsVotes()) {
      book.fleet().getNodes().stream()
          .filter(node -> node.getLeaving() != null)
          .forEach(node -> due.add(new Outcome(node.getName(), new Dismissed())));
    }
    if (alarm != 0 && now >= alarm) {
      due.add(new Outcome("", new Timeout(alarm)));
    }
    return due;
  }

  /** The sign of life for the members of an open round, if there is one. */
  public static Optional<Command> stillOpen(Book book) {
    return Optional.ofNullable(book.running())
        .filter(SagaState::getRoundOpen)
        .map(
            saga ->
                new Command(
                    saga.getParts().stream().filter(Book::takesPart).map(Part::getNode).toList(),
                    List.of(),
                    new StillOpen(requireNonNull(saga.getRound())),
                    null));
  }

  private static long sagaOf(Object order) {
    if (order instanceof Stage stage) {
      return stage.getSaga();
    }
    if (order instanceof Promise promise) {
      return sagaOf(promise.getPrepare());
    }
    return (order instanceof Prepare prepare ? prepare.getRound() : ((Commit) order).getRound())
        .getSaga();
  }
}
