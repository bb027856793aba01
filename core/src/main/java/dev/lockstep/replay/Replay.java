package dev.lockstep.replay;

import static java.util.Objects.requireNonNull;

import dev.lockstep.input.Problem;
import dev.lockstep.schemas.Entry;
import dev.lockstep.state.FleetRecords;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.MemoryStore;
import dev.lockstep.state.SagaView;
import dev.lockstep.state.StateStore;
import java.util.ArrayList;
import java.util.List;

/**
 * Feeds a recording through the deciders, and reports each step. It stops at the first difference.
 */
public final class Replay {
  /** As {@code until}: every input, and no state. */
  public static final int END = -1;

  private final Recording recording;

  public Replay(Recording recording) {
    this.recording = recording;
  }

  public int inputs() {
    return recording.segments().stream().mapToInt(segment -> segment.entries().size()).sum();
  }

  public String script() {
    return recording.script();
  }

  /** With {@code until}, it shows the whole state after that input, and nothing of later ones. */
  public ReplayReport report(int until) {
    long older =
        recording.segments().stream()
            .flatMap(segment -> segment.entries().stream())
            .filter(entry -> !Difference.isDecidedAnew(entry))
            .count();
    List<ReplayReport.Step> timeline = new ArrayList<>();
    ReplayReportBuilder report =
        ReplayReportBuilder.builder()
            .id(recording.saga())
            .fleet(recording.fleet())
            .inputs(inputs())
            .decidedAnew(older == 0)
            .olderInputs(older)
            .timeline(timeline);
    Lanes lanes = new Lanes();
    Ending ending = new Ending();
    FleetView fleet = FleetView.inMemory(recording.fleet());
    for (Recording.Segment segment : recording.segments()) {
      if (timeline.size() == until) {
        break;
      }
      fleet = open(segment);
      for (Entry entry :
          segment
              .entries()
              .subList(
                  0,
                  until == END
                      ? segment.entries().size()
                      : Math.min(segment.entries().size(), until - timeline.size()))) {
        int number = timeline.size() + 1;
        Difference difference = Difference.of(fleet, entry, number).orElse(null);
        try {
          if (difference == null) {
            SagaView saga = fleet.saga(recording.saga());
            lanes.note(fleet, saga, entry);
            ending.note(saga, entry);
            timeline.add(
                new Narrator(fleet, saga == null ? List.of() : saga.chain()).step(number, entry));
          }
        } catch (RuntimeException e) {
          difference = Difference.crash(e, number);
        }
        if (difference != null) {
          timeline.add(new ReplayReport.Step(number, InputWords.of(entry), null, null));
          return report
              .difference(difference)
              .cause("The replay differs from the record at input " + number + ".")
              .build();
        }
      }
    }
    SagaView saga = fleet.saga(recording.saga());
    if (saga == null && until == END) {
      throw new Problem("the recording does not hold the saga that it names");
    }
    report.matches(true).course(lanes.course(saga == null ? null : saga.phase()));
    return until == END
        ? report.cause(ending.sentence(fleet, requireNonNull(saga))).build()
        : report.until(timeline.size()).after(new ReplayReport.After(fleet, saga)).build();
  }

  private FleetView open(Recording.Segment segment) {
    StateStore store = new MemoryStore();
    FleetRecords.restore(
        recording.fleet(), store, segment.fleet(), segment.sagas(), segment.migrations());
    return new FleetView(recording.fleet(), store);
  }
}
