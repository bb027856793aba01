package dev.lockstep.replay;

import static com.fasterxml.jackson.annotation.JsonInclude.Include.NON_NULL;
import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.annotation.JsonInclude;
import dev.lockstep.input.Texts;
import dev.lockstep.round.SagaOf;
import dev.lockstep.round.Verdict;
import dev.lockstep.schemas.CommitDecided;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Phase;
import dev.lockstep.schemas.Progress;
import dev.lockstep.schemas.Released;
import dev.lockstep.schemas.RoundOpened;
import dev.lockstep.schemas.RoundReleased;
import dev.lockstep.schemas.TrialDecided;
import dev.lockstep.schemas.VotedNo;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.Participant;
import dev.lockstep.state.SagaView;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * What each node was doing when, and the rounds with their verdicts. Times are those at which the
 * saga read an input.
 */
public final class Lanes {
  /** One that is open has no end and no verdict. */
  public record Round(
      int number,
      long from,
      @JsonInclude(NON_NULL) @Nullable Long to,
      @JsonInclude(NON_NULL) @Nullable Verdict verdict) {}

  /**
   * {@code lockedMillis} is the longest that the saga may have kept the node's application waiting.
   */
  public record Lane(String node, List<Span> spans, long lockedMillis) {}

  public record Span(String state, long from, long to) {}

  private final Map<String, Deque<Span>> lanes = new TreeMap<>();
  private final Deque<Round> rounds = new ArrayDeque<>();

  /** By node, and then by saga and worker: each counts from zero. */
  private final Map<String, Map<List<Long>, Long>> locked = new HashMap<>();

  void note(FleetView fleet, @Nullable SagaView saga, Entry entry) {
    List<Long> chain = saga == null ? List.of() : saga.chain();
    Outcome own =
        entry.getInput() instanceof Outcome outcome
                && SagaOf.event(outcome.getEvent()).filter(chain::contains).isPresent()
            ? outcome
            : null;
    if (own != null && own.getLockedMillis() >= 0) {
      locked
          .computeIfAbsent(own.getNode(), node -> new HashMap<>())
          .merge(
              List.of(SagaOf.event(own.getEvent()).orElseThrow(), own.getEpoch()),
              own.getLockedMillis(),
              Math::max);
    }
    for (Object fact : entry.getFacts()) {
      if (fact instanceof RoundOpened opened && chain.contains(opened.getRound().getSaga())) {
        rounds.add(new Round(opened.getRound().getNumber(), entry.getTime(), null, null));
      } else if (!rounds.isEmpty()
          && rounds.getLast().to() == null
          && (fact instanceof RoundReleased
              || fact instanceof CommitDecided
              || fact instanceof TrialDecided)) {
        Round open = rounds.removeLast();
        rounds.add(
            new Round(
                open.number(),
                open.from(),
                entry.getTime(),
                fact instanceof RoundReleased ? Verdict.RELEASE : Verdict.COMMIT));
      }
    }
    chain.stream()
        .filter(fleet::knows)
        .map(step -> fleet.saga(step.longValue()))
        .filter(step -> !step.parts().isEmpty())
        .reduce((earlier, later) -> later)
        .ifPresent(step -> step.parts().forEach(part -> move(part, entry, own)));
  }

  ReplayReport.Course course(@Nullable Phase state) {
    return new ReplayReport.Course(
        state,
        List.copyOf(rounds),
        lanes.entrySet().stream()
            .map(
                lane ->
                    new Lane(
                        lane.getKey(), List.copyOf(lane.getValue()), lockedMillis(lane.getKey())))
            .toList());
  }

  /** The workers of formats 1 and 2 measured nothing. */
  private long lockedMillis(String node) {
    return locked.containsKey(node)
        ? locked.get(node).values().stream().mapToLong(millis -> millis).sum()
        : requireNonNull(lanes.get(node)).stream()
            .filter(
                span ->
                    Set.of("preparing", "prepared", "releasing", "committing")
                        .contains(span.state()))
            .mapToLong(span -> span.to() - span.from())
            .sum();
  }

  /** {@code outcome} is the input, if a node has said that of this saga. */
  private void move(Participant part, Entry entry, @Nullable Outcome outcome) {
    Deque<Span> spans = lanes.computeIfAbsent(part.node(), node -> new ArrayDeque<>());
    // A node that is being cleaned holds its locks until it has released the round.
    boolean released =
        outcome != null
            && outcome.getNode().equals(part.node())
            && (outcome.getEvent() instanceof Released || outcome.getEvent() instanceof VotedNo);
    String before = spans.isEmpty() ? "" : spans.getLast().state();
    boolean releasing =
        part.progress() == Progress.CLEANING
            && !released
            && Set.of("preparing", "prepared", "releasing").contains(before)
            && part.rehearsal() == null;
    String state =
        releasing
            ? "releasing"
            : released && part.progress() == Progress.RELEASING
                ? "ready"
                : Texts.word(part.progress());
    if (!spans.isEmpty()) {
      spans.add(new Span(before, spans.removeLast().from(), entry.getTime()));
    }
    if (!state.equals(before) && !(before.equals("ready") && state.equals("releasing"))) {
      spans.add(new Span(state, entry.getTime(), entry.getTime()));
    }
  }
}
