package dev.lockstep.fleet;

import static java.util.Objects.requireNonNull;

import dev.lockstep.history.Comparison;
import dev.lockstep.history.MarkDelivery;
import dev.lockstep.log.KeptWorks;
import dev.lockstep.plan.Plans;
import dev.lockstep.schemas.Change;
import dev.lockstep.schemas.Command;
import dev.lockstep.schemas.CommandSent;
import dev.lockstep.schemas.Commit;
import dev.lockstep.schemas.CommitDecided;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.GroupedFile;
import dev.lockstep.schemas.Label;
import dev.lockstep.schemas.LedgerRow;
import dev.lockstep.schemas.Migrating;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Outline;
import dev.lockstep.schemas.PartsMoved;
import dev.lockstep.schemas.Plan;
import dev.lockstep.schemas.Planned;
import dev.lockstep.schemas.Prepare;
import dev.lockstep.schemas.Purpose;
import dev.lockstep.schemas.QueuedRound;
import dev.lockstep.schemas.Recited;
import dev.lockstep.schemas.SagaAccepted;
import dev.lockstep.schemas.SagaEnded;
import dev.lockstep.schemas.SagaRecovered;
import dev.lockstep.schemas.Scope;
import dev.lockstep.schemas.Stage;
import dev.lockstep.schemas.StagingNoted;
import dev.lockstep.schemas.Sweep;
import dev.lockstep.schemas.TakeBack;
import dev.lockstep.schemas.Transcribe;
import dev.lockstep.schemas.VoteCounted;
import dev.lockstep.schemas.Work;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.SagaView;
import dev.lockstep.submission.Submissions;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** What an entry's facts send to the outside. */
public final class Outputs {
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

    static Works in(Map<Long, Work> map) {
      return new Works() {
        @Override
        public Work get(long saga) {
          return requireNonNull(map.get(saga));
        }

        @Override
        public void put(long saga, Work work) {
          map.put(saga, work);
        }

        @Override
        public void remove(long saga) {
          map.remove(saga);
        }
      };
    }
  }

  private Outputs() {}

  /** False if the entry only notes one member's report of many, for which nobody need be woken. */
  public static boolean isNews(Entry entry) {
    return entry.getFacts().stream()
        .anyMatch(
            fact ->
                !(fact instanceof PartsMoved
                    || fact instanceof StagingNoted
                    || fact instanceof VoteCounted));
  }

  /** Call it right after the decision, with the fleet as that left it. */
  public static void publish(
      FleetView fleet,
      Entry entry,
      Works works,
      Consumer<Command> commands,
      Consumer<Change> changes) {
    for (Object fact : entry.getFacts()) {
      keep(fleet, entry, fact, works);
      if (fact instanceof CommandSent sent) {
        publish(fleet, sent, works, commands);
      } else if (fact instanceof SagaRecovered recovered && recovered.getVersion() > 0) {
        changes.accept(withKeptScript(withoutScript(fleet, recovered), entry));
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
      }
    }
  }

  /** Brings only the works up to date, for an entry whose outputs were sent long ago. */
  public static void keep(FleetView fleet, Entry entry, Works works) {
    entry.getFacts().forEach(fact -> keep(fleet, entry, fact, works));
  }

  private static void keep(FleetView fleet, Entry entry, Object fact, Works works) {
    if (fact instanceof SagaAccepted accepted) {
      works.put(
          accepted.getOutline().getNumber(),
          Submissions.work(
              (Planned) entry.getInput(),
              accepted.getOutline().getId(),
              accepted.getOutline().getStep()));
    } else if (fact instanceof SagaEnded ended && !keepsUndo(fleet.saga(ended.getSaga()))) {
      works.remove(ended.getSaga());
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
                : ordered(fleet, works, command.getOrder());
    if (command.getOrder() instanceof QueuedRound && !fitsQueuedRound(requireNonNull(work))) {
      return;
    }
    List<?> orders =
        command.getOrder() instanceof Transcribe transcribe
            ? MarkDelivery.fill(fleet, transcribe.getSince())
            : List.of(command.getOrder());
    orders.forEach(
        order ->
            commands.accept(
                Command.newBuilder()
                    .setNodes(command.getNodes())
                    .setBystanders(command.getBystanders())
                    .setOrder(order)
                    .setWork(work)
                    .setEpochs(command.getEpochs())
                    .setOverlap(command.getOverlap())
                    .build()));
  }

  /** A canary may come back with the change at any time, as from a backup. */
  private static boolean keepsUndo(SagaView saga) {
    return saga.hasCanaries()
        && saga.error() != null
        && saga.startedAt() > 0
        && !saga.outline().getUndoDigest().isEmpty();
  }

  /** With the targets that it is for. */
  private static Work ordered(FleetView fleet, Works works, Object order) {
    SagaView saga = fleet.saga(sagaOf(order));
    Work work = labelled(fleet, works, saga.number());
    work.setWave(saga.hasCanaries() && !saga.approved() ? saga.wave() : null);
    work.setExclusions(saga.faults().exclusions(saga.version(), saga.id()));
    if (order instanceof Stage && saga.hasBegunBackfill()) {
      // Its batches commit, whatever its next round is for.
      work.setPurpose(Purpose.COMMIT);
    }
    return work;
  }

  private static Work labelled(FleetView fleet, Works works, long number) {
    Work work = works.get(number);
    SagaView saga = fleet.saga(number);
    boolean rehearses = saga.purpose() == Purpose.REHEARSAL && !saga.approved();
    return Work.newBuilder()
        .setId(work.getId())
        .setSql(work.getSql())
        .setPlan(work.getPlan())
        .setOptions(saga.options())
        .setLabel(label(fleet, saga.outline()))
        .setBookkeeping(work.getBookkeeping())
        .setStagedOnline(saga.stagesOnline())
        .setTenancy(saga.outline().getPerTenant() ? fleet.tenancy() : null)
        .setPurpose(saga.purpose())
        .setUndo(rehearses ? work.getUndo() : null)
        .setInspect(
            rehearses || (saga.isUndecided() && fleet.foundsTenants(saga))
                ? Comparison.question(fleet, 0, List.of(), true)
                : null)
        .build();
  }

  private static Work undoing(FleetView fleet, Works works, long saga) {
    return Plans.undoing(labelled(fleet, works, saga), requireNonNull(works.get(saga).getUndo()));
  }

  /** From the page of a ledger by which it was recovered. */
  private static Change withKeptScript(Change recovered, Entry entry) {
    List<LedgerRow> rows =
        entry.getInput() instanceof Outcome outcome && outcome.getEvent() instanceof Recited page
            ? page.getRows()
            : List.of();
    for (LedgerRow row : rows) {
      ByteBuffer work = row.getWork();
      if (row.getVersion() == recovered.getVersion() && work != null) {
        byte[] stored = new byte[work.remaining()];
        work.duplicate().get(stored);
        return KeptWorks.restore(recovered, stored);
      }
    }
    return recovered;
  }

  private static Label label(FleetView fleet, Outline outline) {
    Migrating migrating = outline.getMigrating();
    return Label.newBuilder()
        .setUid(outline.getUid())
        .setScriptDigest(outline.getScriptDigest())
        .setPlanDigest(outline.getPlanDigest())
        .setStep(outline.getStep())
        .setSteps(outline.getSteps())
        .setMigration(migrating == null ? null : migrating.getMigration())
        .setPerTenant(outline.getPerTenant())
        .setUndo(migrating != null && migrating.getUndo())
        .setPartial(outline.getPerTenant() && requireNonNull(fleet.tenancy()).getPartial())
        .setTenantBase(outline.getOptions().getTenantBase())
        .setTenantInit(outline.getOptions().getTenantInit())
        .setGroup(
            migrating == null
                ? List.of()
                : migrating.getGroup().stream().map(GroupedFile::getMigration).toList())
        .build();
  }

  /** It keeps the versions of {@code changes} rising by one. */
  public static Change withoutScript(FleetView fleet, SagaRecovered saga) {
    Outline outline = saga.getOutline();
    Plan nothing =
        Plan.newBuilder().setStatements(List.of()).setScope(Scope.DATABASE).setDigest("").build();
    return new Change(
        fleet.id(),
        saga.getVersion(),
        outline.getNumber(),
        saga.getTime(),
        Work.newBuilder()
            .setId(outline.getId())
            .setSql("")
            .setPlan(nothing)
            .setOptions(outline.getOptions())
            .setLabel(label(fleet, outline))
            .setPurpose(Purpose.COMMIT)
            .build(),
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

    return (order instanceof Prepare prepare ? prepare.getRound() : ((Commit) order).getRound())
        .getSaga();
  }
}
