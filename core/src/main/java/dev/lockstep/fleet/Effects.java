package dev.lockstep.fleet;
import java.util.Map;
import dev.lockstep.schemas.PartsMoved;
import dev.lockstep.schemas.StagingNoted;
import dev.lockstep.schemas.VoteCounted;

import static java.util.Objects.requireNonNull;

import dev.lockstep.plan.Plans;
import dev.lockstep.history.Transcripts;
import dev.lockstep.membership.TakeBacks;
import dev.lockstep.schemas.Change;
import dev.lockstep.schemas.Command;
import dev.lockstep.schemas.CommandSent;
import dev.lockstep.schemas.Commit;
import dev.lockstep.schemas.CommitDecided;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.Label;
import dev.lockstep.schemas.Outline;
import dev.lockstep.schemas.Plan;
import dev.lockstep.schemas.Planned;
import dev.lockstep.schemas.Prepare;
import dev.lockstep.schemas.Promise;
import dev.lockstep.schemas.Purpose;
import dev.lockstep.schemas.QueuedRound;
import dev.lockstep.schemas.SagaAccepted;
import dev.lockstep.schemas.SagaEnded;
import dev.lockstep.schemas.SagaRecovered;
import dev.lockstep.schemas.Scope;
import dev.lockstep.schemas.Stage;
import dev.lockstep.schemas.Sweep;
import dev.lockstep.schemas.TakeBack;
import dev.lockstep.schemas.Transcribe;
import dev.lockstep.schemas.TrialStage;
import dev.lockstep.schemas.Work;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.SagaView;
import dev.lockstep.submission.Submissions;
import java.util.List;
import java.util.function.Consumer;

/** What an entry's facts send to the outside. */
public final class Effects {
  /**
   * A longer script would gain little from a queued round, and is not worth sending and holding
   * twice.
   */
  private static final int LONGEST_QUEUED = 64_000;

  /** Keeps the work of the sagas that have not ended, and of trials that were withdrawn. */
  public interface Works {
    Work get(long saga);

    void put(long saga, Work work);

    void remove(long saga);

static Works in(Map<Long, Work> map) { return new Works() {
 @Override public Work get(long saga) { return requireNonNull(map.get(saga)); }

 @Override public void put(long saga, Work work) { map.put(saga, work); }

 @Override public void remove(long saga) { map.remove(saga); } }; } }

  private Effects() {}

/** False if the entry only notes one member's report of many, for which nobody need be woken. */
public static boolean isNews(Entry entry) { return entry.getFacts().stream().anyMatch(fact -> !(fact instanceof PartsMoved || fact instanceof StagingNoted || fact instanceof VoteCounted)); }

  /** Call it right after the decision, with the fleet as that left it. */
  public static void publish(
      FleetView fleet,
      Entry entry,
      Works works,
      Consumer<Command> commands,
      Consumer<Change> changes) {
    for (Object fact : entry.getFacts()) {
      if (fact instanceof SagaAccepted accepted) {
        works.put(
            accepted.getOutline().getNumber(),
            Submissions.work((Planned) entry.getInput(), accepted.getOutline()));
      } else if (fact instanceof CommandSent sent) {
        publish(fleet, sent, works, commands);
      } else if (fact instanceof SagaRecovered recovered && recovered.getVersion() > 0) {
        changes.accept(withoutScript(fleet, recovered));
      } else if (fact instanceof CommitDecided decided) {
        long saga = decided.getSaga();
        changes.accept(
            new Change(
                fleet.id(),
                decided.getVersion(),
                saga,
                entry.getTime(),
                labelled(fleet, works, saga),
                List.copyOf(fleet.saga(saga).reshaped()),
                false));
      } else if (fact instanceof SagaEnded ended && !keepsUndo(fleet.saga(ended.getSaga()))) {
        works.remove(ended.getSaga());
      }
    }
  }

  private static void publish(
      FleetView fleet, CommandSent sent, Works works, Consumer<Command> commands) {
    Command command = sent.getCommand();
    Work work =
        !sent.getWithWork()
            ? null
            : command.getOrder() instanceof TakeBack back
                ? undoing(fleet, works, back.getSaga())
                : labelled(fleet, works, sagaOf(command.getOrder()));
    if (command.getOrder() instanceof QueuedRound && !fitsQueuedRound(requireNonNull(work))) {
      return;
    }
    List<?> orders =
        command.getOrder() instanceof Transcribe transcribe
            ? Transcripts.fill(fleet, transcribe.getSince())
            : List.of(command.getOrder());
    orders.forEach(
        order ->
            commands.accept(
                new Command(
                    command.getNodes(),
                    command.getBystanders(),
                    order,
                    work,
                    command.getEpochs(),
                    command.getOverlap())));
  }

  /** A canary may come back with the change at any time, as from a backup. */
  private static boolean keepsUndo(SagaView saga) {
    return saga.hasCanaries()
        && saga.error() != null
        && saga.startedAt() > 0
        && !saga.outline().getUndoDigest().isEmpty();
  }

  private static Work labelled(FleetView fleet, Works works, long number) {
    Work work = works.get(number);
    SagaView saga = fleet.saga(number);
    boolean rehearses = saga.isAt(TrialStage.REHEARSAL);
    return new Work(
        work.getId(),
        work.getSql(),
        work.getPlan(),
        saga.options(),
        label(saga.outline()),
        saga.stagesOnline(),
        saga.outline().getPerTenant() ? fleet.tenancy() : null,
        rehearses
            ? Purpose.REHEARSAL
            : saga.hasCanaries() && !saga.approved() ? Purpose.TRIAL : Purpose.COMMIT,
        rehearses ? work.getUndo() : null,
        rehearses || (saga.isUndecided() && fleet.foundsTenants(saga))
            ? TakeBacks.inspection(fleet, 0)
            : null);
  }

  private static Work undoing(FleetView fleet, Works works, long saga) {
    return Plans.undoing(labelled(fleet, works, saga), requireNonNull(works.get(saga).getUndo()));
  }

  private static Label label(Outline outline) {
    return new Label(
        outline.getUid(),
        outline.getScriptDigest(),
        outline.getPlanDigest(),
        outline.getStep(),
        outline.getSteps(),
        outline.getMigrating() == null ? null : outline.getMigrating().getMigration(),
        outline.getPerTenant(),
        outline.getMigrating() != null && outline.getMigrating().getUndo());
  }

  /** It keeps the versions of {@code changes} rising by one. */
  private static Change withoutScript(FleetView fleet, SagaRecovered saga) {
    Outline outline = saga.getOutline();
    Plan nothing = new Plan(List.of(), Scope.DATABASE, 0, "", List.of(), 0, null, List.of());
    return new Change(
        fleet.id(),
        saga.getVersion(),
        outline.getNumber(),
        saga.getTime(),
        new Work(
            outline.getId(),
            "",
            nothing,
            outline.getOptions(),
            label(outline),
            false,
            null,
            Purpose.COMMIT,
            null,
            null),
        List.of(),
        true);
  }

  public static boolean fitsQueuedRound(Work work) {
    return work.getSql().length() <= LONGEST_QUEUED;
  }

  private static long sagaOf(Object order) {
    if (order instanceof Stage stage) {
      return stage.getSaga();
    }
    if (order instanceof Sweep sweep) {
      return sweep.getSaga();
    }
    if (order instanceof QueuedRound queued) {
      return sagaOf(queued.getPrepare());
    }
    // Rebuilding the state reads the entries of older rules too.
    if (order instanceof Promise promise) {
      return sagaOf(promise.getPrepare());
    }
    return (order instanceof Prepare prepare ? prepare.getRound() : ((Commit) order).getRound())
        .getSaga();
  }
}
