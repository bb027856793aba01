package dev.lockstep.node;

import dev.lockstep.log.Codec;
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
import dev.lockstep.schemas.Options;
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
import java.lang.reflect.Proxy;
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
        decider.finished(assignment.perform(performer(words.size() > 2 ? words.get(2) : "")), now);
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
                  saga, 0L, urgent ? Lane.URGENT : Lane.BACKGROUND, words.contains("stops-upkeep"));
          case "catch-up" -> new CatchUp();
          case "roll-call" -> new RollCall(saga);
          case "not-seated" -> new NotSeated("another has the seat", List.of());
          default -> throw new IllegalArgumentException("unknown input: " + words);
        };
    Statement upkeep = new Statement();
    upkeep.setTreatment(Treatment.UPKEEP);
    Plan plan =
        new Plan(
            words.contains("with-upkeep") ? List.of(upkeep) : List.of(),
            Scope.DATABASE,
            0,
            "",
            List.of(),
            0,
            null,
            List.of());
    Work work =
        new Work(
            "id",
            "",
            plan,
            Options.newBuilder(Codec.defaultOptions()).setUrgent(urgent).build(),
            null,
            false,
            null,
            Purpose.COMMIT,
            null,
            null);
    return new Command(
        List.of("a"),
        List.of(),
        order,
        words.get(0).equals("commit") ? null : work,
        words.contains("for-another-epoch") ? List.of(99L) : List.of(),
        null);
  }

  private Performer performer(String how) {
    return (Performer)
        Proxy.newProxyInstance(
            getClass().getClassLoader(),
            new Class<?>[] {Performer.class},
            (proxy, method, task) ->
                switch (method.getName()) {
                  case "announce" ->
                      how.equals("finds-vote")
                          ? new Task.Found(OptionalLong.empty(), List.of(round(1)))
                          : new Task.Found(OptionalLong.of(++announcements), List.of());
                  case "vote" ->
                      how.equals("fails")
                          ? new Result.Failed<>(FAILURE)
                          : new Result.Succeeded<>(
                              new VotedYes(
                                  ((Task.Vote) task[0]).round(),
                                  1,
                                  CommitMode.LEASED,
                                  null,
                                  !how.equals("harmless"),
                                  List.of(),
                                  false,
                                  false,
                                  false,
                                  null));
                  case "withdraw" -> Ruling.valueOf(upper(how));
                  case "end" -> !how.equals("gone");
                  case "ensure" ->
                      how.equals("fails")
                          ? new Result.Failed<>(FAILURE)
                          : new Result.Succeeded<>(new Committed());
                  case "stage" -> new Staged();
                  case "sweep", "clean" -> new Cleaned();
                  case "catchUp" -> new Advanced();
                  default -> Task.Done.DONE;
                });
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
