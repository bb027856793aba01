package dev.lockstep.fleet;

import static java.util.Objects.requireNonNull;

import dev.lockstep.events.Epochs;
import dev.lockstep.plan.Submissions;
import dev.lockstep.schemas.Cancelled;
import dev.lockstep.schemas.Change;
import dev.lockstep.schemas.Command;
import dev.lockstep.schemas.CommandSent;
import dev.lockstep.schemas.Commit;
import dev.lockstep.schemas.CommitDecided;
import dev.lockstep.schemas.Dismissed;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.Label;
import dev.lockstep.schemas.NodeState;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Outline;
import dev.lockstep.schemas.Part;
import dev.lockstep.schemas.Plan;
import dev.lockstep.schemas.Planned;
import dev.lockstep.schemas.Prepare;
import dev.lockstep.schemas.Promise;
import dev.lockstep.schemas.SagaAccepted;
import dev.lockstep.schemas.SagaEnded;
import dev.lockstep.schemas.SagaRecovered;
import dev.lockstep.schemas.SagaState;
import dev.lockstep.schemas.Scope;
import dev.lockstep.schemas.Stage;
import dev.lockstep.schemas.StillOpen;
import dev.lockstep.schemas.Timeout;
import dev.lockstep.schemas.Transcribe;
import dev.lockstep.schemas.Unseated;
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
        publish(book, sent, works, commands);
      } else if (fact instanceof SagaRecovered recovered && recovered.getVersion() > 0) {
        changes.accept(withoutScript(book, recovered));
      } else if (fact instanceof CommitDecided decided) {
        long saga = decided.getSaga();
        changes.accept(
            new Change(
                book.fleet().getId(),
                decided.getVersion(),
                saga,
                entry.getTime(),
                labelled(book, works, saga),
                List.copyOf(book.saga(saga).getReshaped()),
                false));
      } else if (fact instanceof SagaEnded ended) {
        works.remove(ended.getSaga());
      }
    }
  }

  private static void publish(
      Book book, CommandSent sent, Works works, Consumer<Command> commands) {
    Command command = sent.getCommand();
    Work work = sent.getWithWork() ? labelled(book, works, sagaOf(command.getOrder())) : null;
    if (command.getOrder() instanceof Promise && !fitsPromise(requireNonNull(work))) {
      return;
    }
    List<?> orders =
        command.getOrder() instanceof Transcribe transcribe
            ? Transcripts.fill(book, transcribe.getSince())
            : List.of(command.getOrder());
    orders.forEach(
        order ->
            commands.accept(
                new Command(
                    command.getNodes(),
                    command.getBystanders(),
                    order,
                    work,
                    command.getEpochs())));
  }

  private static Work labelled(Book book, Works works, long saga) {
    Work work = works.get(saga);
    work.setLabel(label(book.saga(saga).getOutline()));
    return work;
  }

  private static Label label(Outline outline) {
    return new Label(
        outline.getUid(),
        outline.getScriptDigest(),
        outline.getPlanDigest(),
        outline.getStep(),
        outline.getSteps(),
        outline.getMigrating() == null ? null : outline.getMigrating().getMigration());
  }

  /** It keeps the versions of {@code changes} rising by one. */
  private static Change withoutScript(Book book, SagaRecovered saga) {
    Outline outline = saga.getOutline();
    Plan nothing = new Plan(List.of(), Scope.DATABASE, 0, "", List.of(), 0);
    return new Change(
        book.fleet().getId(),
        saga.getVersion(),
        outline.getNumber(),
        saga.getTime(),
        new Work(outline.getId(), "", nothing, outline.getOptions(), label(outline)),
        List.of(),
        true);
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
      due.add(own("", new Cancelled(running.getOutline().getNumber())));
    }
    for (long promised : book.fleet().getPromised()) {
      if (book.saga(promised).getCancelWanted()) {
        due.add(own("", new Cancelled(promised)));
      }
    }
    if (book.awaitsVotes()) {
      for (NodeState node : book.fleet().getNodes()) {
        if (node.getLeaving() != null) {
          due.add(own(node.getName(), new Dismissed()));
        }
        if (node.getSuccessor() != null) {
          due.add(own(node.getName(), new Unseated(node.getAnnouncedAt())));
        }
      }
    }
    if (alarm != 0 && now >= alarm) {
      due.add(own("", new Timeout(alarm)));
    }
    return due;
  }

  /** An outcome of the saga's own, which no epoch has reported. */
  public static Outcome own(String node, Object event) {
    return new Outcome(node, event, Epochs.NONE);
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
                    null,
                    List.of()));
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
