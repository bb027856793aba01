package dev.lockstep.node;

import dev.lockstep.input.Durations;
import dev.lockstep.reason.Failures;
import dev.lockstep.round.Ruling;
import dev.lockstep.round.Verdict;
import dev.lockstep.schemas.Advanced;
import dev.lockstep.schemas.CatchUp;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Cleaned;
import dev.lockstep.schemas.Cleanup;
import dev.lockstep.schemas.Command;
import dev.lockstep.schemas.Commit;
import dev.lockstep.schemas.CommitMode;
import dev.lockstep.schemas.Committed;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Lane;
import dev.lockstep.schemas.NotSeated;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Plan;
import dev.lockstep.schemas.Prepare;
import dev.lockstep.schemas.Purpose;
import dev.lockstep.schemas.Release;
import dev.lockstep.schemas.RollCall;
import dev.lockstep.schemas.Round;
import dev.lockstep.schemas.Scope;
import dev.lockstep.schemas.Stage;
import dev.lockstep.schemas.Staged;
import dev.lockstep.schemas.Statement;
import dev.lockstep.schemas.StillOpen;
import dev.lockstep.schemas.Sweep;
import dev.lockstep.schemas.Treatment;
import dev.lockstep.schemas.VotedYes;
import dev.lockstep.schemas.Work;
import dev.lockstep.submission.SubmitOptions;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.OptionalLong;

/**
 * A decider for node a, whose inputs and whose tasks' results are given in words. A saga's number
 * is also its version.
 */
final class ScriptedNode implements Driver {
  private static final Failure FAILURE = Failures.of(Cause.SCRIPT, "a", "planted");

  private final NodeDecider decider = new NodeDecider("a", this);
  private final Map<Lane, Assignment<?>> running = new EnumMap<>(Lane.class);
  private final List<String> told = new ArrayList<>();
  private long now;
  private long announcements;

  /** Returns what the decider has asked for. */
  List<String> give(List<String> words) throws Exception {
    told.clear();
    switch (words.get(0)) {
      case "pass" -> {
        now += Durations.parse(words.get(1)).toMillis();
        decider.tick(now);
      }
      case "stop" -> decider.stop(now);
      case "log-shows" ->
          decider.learn(
              round(Long.parseLong(words.get(2))), Verdict.valueOf(upper(words.get(1))), now);
      case "blocked" ->
          decider.possibleConflicts().forEach(conflict -> decider.resolve(conflict, now));
      case "done" -> {
        Assignment<?> assignment = running.remove(Lane.valueOf(upper(words.get(1))));
        decider.finished(
            assignment.perform(new Results(words.size() > 2 ? words.get(2) : "")), now);
      }
      default -> decider.obey(command(words), now);
    }
    return List.copyOf(told);
  }

  @Override
  public void emit(Outcome outcome) {
    told.add(
        "report "
            + outcome.getEvent().getClass().getSimpleName()
            + " in epoch "
            + outcome.getEpoch());
  }

  @Override
  public void say(String news) {
    told.add("log: " + news);
  }

  @Override
  public void start(Assignment<?> assignment) {
    running.put(assignment.lane(), assignment);
    Task<?> task = assignment.task();
    told.add(
        lower(assignment.lane())
            + ": "
            + task.getClass().getSimpleName()
            + (task instanceof Task.Background<?> background
                ? " " + background.saga()
                : task instanceof Task.End end
                    ? (end.commit() ? " by commit" : " by rollback")
                    : task instanceof Task.Withdraw withdraw
                        ? " for " + lower(withdraw.doubt())
                        : ""));
  }

  @Override
  public void interrupt(Lane lane) {
    told.add("interrupt " + lower(lane));
  }

  private static Command command(List<String> words) {
    long saga = Long.parseLong(words.get(1));
    boolean urgent = words.contains("urgent");
    Object order =
        switch (words.get(0)) {
          case "stage" -> new Stage(saga, saga);
          case "prepare" -> new Prepare(round(saga), saga);
          case "still-open" -> new StillOpen(round(saga));
          case "commit", "commit-again" -> new Commit(round(saga), saga);
          case "release" -> new Release(round(saga));
          case "sweep" -> new Sweep(saga, saga);
          case "cleanup" ->
              new Cleanup(
                  saga,
                  0L,
                  urgent ? Lane.URGENT : Lane.BACKGROUND,
                  words.contains("stops-upkeep"),
                  false);
          case "catch-up" -> new CatchUp();
          case "roll-call" -> new RollCall(saga);
          case "not-seated" -> new NotSeated("another has the seat", List.of());
          default -> throw new IllegalArgumentException("unknown input: " + words);
        };
    Statement upkeep = new Statement();
    upkeep.setTreatment(Treatment.UPKEEP);
    Plan plan =
        Plan.newBuilder()
            .setStatements(words.contains("with-upkeep") ? List.of(upkeep) : List.of())
            .setScope(Scope.DATABASE)
            .setDigest("")
            .build();
    Work work =
        Work.newBuilder()
            .setId("id")
            .setSql("")
            .setPlan(plan)
            .setOptions(SubmitOptions.defaults().setUrgent(urgent).build())
            .setPurpose(Purpose.COMMIT)
            .build();
    return Command.newBuilder()
        .setNodes(List.of("a"))
        .setOrder(order)
        .setWork(words.get(0).equals("commit") ? null : work)
        .setEpochs(words.contains("for-another-epoch") ? List.of(99L) : List.of())
        .build();
  }

  /** Gives each task the result that {@code how} asks for. */
  final class Results {
    private final String how;

    Results(String how) {
      this.how = how;
    }

    Task.Found on(Task.Announce task) {
      return how.equals("finds-vote")
          ? new Task.Found(OptionalLong.empty(), List.of(round(1)))
          : new Task.Found(OptionalLong.of(++announcements), List.of());
    }

    Result<VotedYes> on(Task.Vote task) {
      return result(
          VotedYes.newBuilder()
              .setRound(task.round())
              .setMembers(1)
              .setMode(CommitMode.LEASED)
              .setBlocking(!how.equals("harmless"))
              .build());
    }

    Ruling on(Task.Withdraw task) {
      return Ruling.valueOf(upper(how));
    }

    Boolean on(Task.End task) {
      return !how.equals("gone");
    }

    Result<Committed> on(Task.Ensure task) {
      return result(new Committed());
    }

    Staged on(Task.Staging task) {
      return new Staged();
    }

    Cleaned on(Task.Sweeping task) {
      return new Cleaned();
    }

    Cleaned on(Task.Cleaning task) {
      return new Cleaned();
    }

    Advanced on(Task.CatchingUp task) {
      return new Advanced();
    }

    Task.Done on(Task.Tend task) {
      return Task.Done.DONE;
    }

    private <T> Result<T> result(T value) {
      return how.equals("fails") ? new Result.Failed<>(FAILURE) : new Result.Succeeded<>(value);
    }
  }

  private static Round round(long saga) {
    return new Round(saga, 1, 10 * saga, 1L, "uid", 0, false);
  }

  private static String upper(String word) {
    return word.toUpperCase(Locale.ROOT);
  }

  private static String lower(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT);
  }
}
