package dev.lockstep.replay;

import static java.util.Objects.requireNonNullElse;

import dev.lockstep.input.Texts;
import dev.lockstep.reason.Failures;
import dev.lockstep.report.GroupLines;
import dev.lockstep.report.HoldUps;
import dev.lockstep.report.TrialReports;
import dev.lockstep.schemas.Cause;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.Failure;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.RoundReleased;
import dev.lockstep.schemas.SagaPassed;
import dev.lockstep.schemas.SetbackSuffered;
import dev.lockstep.state.Facts;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.SagaView;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Says in one sentence why a saga ended as it did, or what it waits for. */
final class Ending {
  /** How many rounds each cause has cost. */
  private final Map<String, Integer> lost = new LinkedHashMap<>();

  /** The sagas that have made it stage again. */
  private final Set<Long> passedBy = new LinkedHashSet<>();

  void note(@Nullable SagaView saga, Entry entry) {
    List<Object> facts = entry.getFacts();
    Facts.of(entry, SagaPassed.class).stream()
        .filter(
            passed ->
                saga != null
                    && saga.number() == passed.getSaga()
                    && saga.passedAt() != 0
                    && !saga.stagesForGood())
        .forEach(passed -> passedBy.add(passed.getBy()));
    if (saga != null
        && facts.stream()
            .anyMatch(
                fact ->
                    fact instanceof RoundReleased released
                        && saga.chain().contains(released.getRound().getSaga()))) {
      facts.stream()
          .filter(SetbackSuffered.class::isInstance)
          .map(fact -> ((SetbackSuffered) fact).getFailure())
          .findFirst()
          .filter(failure -> failure.getCause() != Cause.SCRIPT)
          .ifPresent(
              failure ->
                  lost.merge(
                      failure.getBlocker() == null
                          ? Failures.describe(failure)
                          : failure.getBlocker() + " on node " + failure.getNode(),
                      1,
                      Integer::sum));
    }
  }

  String sentence(FleetView fleet, SagaView saga) {
    return new GroupLines(saga.outline().getMigrating()).reword(end(fleet, saga))
        + (passedBy.isEmpty()
            ? ""
            : " It had to stage again, because "
                + Texts.names(
                    passedBy.stream().map(other -> fleet.saga(other.longValue()).id()).toList())
                + " passed it.");
  }

  private String end(FleetView fleet, SagaView saga) {
    SagaView reached =
        saga.chain().stream()
            .filter(fleet::knows)
            .map(step -> fleet.saga(step.longValue()))
            .filter(step -> step.phase() != Phase.COMMITTED)
            .findFirst()
            .orElse(saga);
    String rounds =
        lost.entrySet().stream()
            .sorted(Map.Entry.<String, Integer>comparingByValue().reversed())
            .limit(2)
            .map(cause -> Texts.count(cause.getValue(), "round") + " to " + cause.getKey())
            .collect(Collectors.joining(" and "));
    String after = rounds.isEmpty() ? "" : ", after losing " + rounds;
    Failure error = reached.error();
    if (error != null) {
      return error.getCause() != Cause.SCRIPT
              && !rounds.isEmpty()
              && lost.keySet().stream()
                  .anyMatch(
                      cause ->
                          cause.contains(
                              requireNonNullElse(error.getBlocker(), error.getMessage())))
          ? "Aborted" + after + "."
          : "Aborted: " + Failures.describe(error) + after + ".";
    }
    Failure setback = HoldUps.setback(reached, Long.MAX_VALUE).orElse(null);
    return switch (reached.phase()) {
      case COMMITTED -> "Committed as version " + reached.version() + after + ".";
      case REHEARSED -> "Rehearsed and rolled back" + after + ".";
      case TRIAL -> "On trial on " + TrialReports.targets(reached) + after + ".";
      default ->
          "Still "
              + Texts.word(reached.phase())
              + after
              + (setback == null || !after.isEmpty() ? "" : ": " + Failures.describe(setback))
              + ".";
    };
  }
}
