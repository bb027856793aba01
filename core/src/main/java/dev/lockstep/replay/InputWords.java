package dev.lockstep.replay;

import dev.lockstep.input.Texts;
import dev.lockstep.round.SagaOf;
import dev.lockstep.schemas.Advanced;
import dev.lockstep.schemas.AlterNode;
import dev.lockstep.schemas.AlterTenant;
import dev.lockstep.schemas.Announced;
import dev.lockstep.schemas.Approve;
import dev.lockstep.schemas.ApproveIf;
import dev.lockstep.schemas.ApproveWave;
import dev.lockstep.schemas.Cancel;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Cleaned;
import dev.lockstep.schemas.Committed;
import dev.lockstep.schemas.Declare;
import dev.lockstep.schemas.Discovered;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Mark;
import dev.lockstep.schemas.MigrationStatus;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Planned;
import dev.lockstep.schemas.Recited;
import dev.lockstep.schemas.Rehearsed;
import dev.lockstep.schemas.Released;
import dev.lockstep.schemas.RerunFailed;
import dev.lockstep.schemas.Restored;
import dev.lockstep.schemas.RoundReleased;
import dev.lockstep.schemas.Staged;
import dev.lockstep.schemas.SteerBackfill;
import dev.lockstep.schemas.TakenBack;
import dev.lockstep.schemas.Tried;
import dev.lockstep.schemas.VotedNo;
import dev.lockstep.schemas.VotedYes;
import dev.lockstep.schemas.WentDown;
import dev.lockstep.schemas.Withdrew;
import dev.lockstep.state.Facts;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.SagaView;
import java.time.Instant;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Puts what has come to the deciders into words. */
public final class InputWords {
  private InputWords() {}

  public static ReplayReport.Input of(Entry entry) {
    return of(
        entry,
        entry.getInput() instanceof Outcome outcome
            ? event(outcome.getEvent())
            : request(entry.getInput()));
  }

  /** For a reader of the sagas {@code own}. The fleet is as the entry left it. */
  static ReplayReport.Input of(Entry entry, FleetView fleet, List<Long> own) {
    if (!(entry.getInput() instanceof Outcome outcome)) {
      return of(entry);
    }
    SagaView saga =
        SagaOf.event(outcome.getEvent())
            .filter(fleet::knows)
            .map(number -> fleet.saga(number.longValue()))
            .orElse(null);
    String words = event(outcome.getEvent());
    if (outcome.getEvent() instanceof VotedNo no && no.getFailure().getCause() == Cause.UNSTAGED) {
      words = "must stage first";
    } else if (outcome.getEvent() instanceof VotedNo no
        && no.getFailure().getCause() != Cause.SCRIPT
        && Facts.of(entry, RoundReleased.class).isEmpty()) {
      words = "stopped, as round " + no.getRound().getNumber() + " had ended";
    } else if (outcome.getEvent() instanceof Staged staged
        && saga != null
        && saga.isUndecided()
        && !saga.stagesForGood()
        && staged.getVersion() != 0
        && staged.getVersion() != saga.version()) {
      words = "stopped staging for version " + staged.getVersion();
    }
    return of(
        entry,
        saga == null || own.contains(saga.number())
            ? words
            : "for saga " + saga.id() + ": " + words);
  }

  private static ReplayReport.Input of(Entry entry, String words) {
    Object input = entry.getInput();
    String node =
        input instanceof Outcome outcome
            ? outcome.getNode()
            : input instanceof AlterNode alter ? alter.getNode() : "";
    return new ReplayReport.Input(
        Instant.ofEpochMilli(entry.getTime()),
        orNull(entry.getUser()),
        orNull(node),
        words,
        orNull(entry.getSender()));
  }

  private static @Nullable String orNull(String text) {
    return text.isEmpty() ? null : text;
  }

  private static String request(Object input) {
    if (input instanceof Planned planned) {
      return "submit " + planned.getSubmit().getId();
    }
    if (input instanceof Cancel cancel) {
      return "cancel " + cancel.getId();
    }
    if (input instanceof Approve approve) {
      return "approve " + approve.getId();
    }
    if (input instanceof ApproveIf approve) {
      return "approve " + approve.getId() + " --if-state " + approve.getState();
    }
    if (input instanceof ApproveWave wave) {
      return "approve " + wave.getId() + " --to " + Texts.names(wave.getTo());
    }
    if (input instanceof Discovered) {
      return "discover nodes";
    }
    if (input instanceof SteerBackfill steer) {
      return "backfill " + (steer.getPause() ? "pause " : "resume ") + steer.getId();
    }
    if (input instanceof AlterNode alter) {
      return "node " + Texts.word(alter.getAction());
    }
    if (input instanceof AlterTenant alter) {
      return "tenant " + Texts.word(alter.getAction());
    }
    if (input instanceof Restored) {
      return "restore from a backup";
    }
    return input instanceof Declare
        ? "declare nodes"
        : input instanceof Mark mark
            ? (mark.getStatus() == MigrationStatus.FAILED
                ? "give up migrations"
                : "mark migrations")
            : "a record that was refused";
  }

  private static String event(Object event) {
    if (event instanceof VotedYes e) {
      return "voted yes (" + Texts.word(e.getMode()) + ")";
    }
    if (event instanceof VotedNo e) {
      return "voted no" + because(e.getFailure());
    }
    if (event instanceof Staged e) {
      return e.getFailure() == null
          ? (e.getRehearsal() ? "rehearsed a batch" : "staged")
          : "could not stage" + because(e.getFailure());
    }
    if (event instanceof Rehearsed e) {
      return "rehearsed in " + e.getMillis() + " ms" + because(e.getFailure());
    }
    if (event instanceof Withdrew e) {
      return "withdrew its vote (" + Texts.word(e.getDoubt()) + ")";
    }
    if (event instanceof Released e) {
      return "released round " + e.getRound().getNumber();
    }
    if (event instanceof Committed e) {
      return e.getRerun() ? "committed by a re-run" : "committed";
    }
    if (event instanceof Tried) {
      return "committed the trial";
    }
    if (event instanceof TakenBack e) {
      return e.getInspected().getFailure() == null
          ? "took the trial back"
          : "could not take the trial back" + because(e.getInspected().getFailure());
    }
    if (event instanceof RerunFailed e) {
      return "could not re-run" + because(e.getFailure());
    }
    if (event instanceof Cleaned e) {
      return e.getFailure() == null ? "cleaned" : "could not clean" + because(e.getFailure());
    }
    if (event instanceof Announced e) {
      return "announced version " + e.getVersion();
    }
    if (event instanceof Recited) {
      return "reported its ledger";
    }
    if (event instanceof WentDown e) {
      return "went down: " + e.getReason();
    }
    if (event instanceof Advanced e) {
      return "caught up to version " + e.getVersion() + because(e.getFailure());
    }
    return event
        .getClass()
        .getSimpleName()
        .replaceAll("(?<=.)(\\p{Lu})", " $1")
        .toLowerCase(Locale.ROOT);
  }

  private static String because(@Nullable Failure failure) {
    return failure == null
        ? ""
        : ": "
            + (failure.getBlocker() != null
                ? "blocked by " + failure.getBlocker()
                : (failure.getTenant() == null ? "" : "tenant " + failure.getTenant() + ": ")
                    + failure.getMessage());
  }
}
