package dev.lockstep.replay;

import static java.util.Objects.requireNonNull;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.events.EventLog;
import dev.lockstep.input.Problem;
import dev.lockstep.events.Topic;
import dev.lockstep.query.Journal;
import dev.lockstep.query.Reports;
import dev.lockstep.query.ScratchStore;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.SagaAccepted;
import dev.lockstep.state.FleetRecords;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.SagaView;
import dev.lockstep.state.StateStore;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;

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
  public ObjectNode report(int until) {
    ObjectNode report =
        Reports.object()
            .put("id", recording.saga())
            .put("fleet", recording.fleet())
            .put("inputs", inputs())
            .put("matches", true);
    noteOlder(
        report,
        recording.segments().stream()
            .flatMap(segment -> segment.entries().stream())
            .filter(entry -> !Difference.isDecidedAnew(entry))
            .count());
    ArrayNode timeline = report.putArray("timeline");
    Lanes lanes = new Lanes();
    Ending ending = new Ending();
    FleetView fleetView = new FleetView(recording.fleet(), StateStore.inMemory());
    for (Recording.Segment segment : recording.segments()) {
      if (timeline.size() == until) {
        break;
      }
      fleetView = open(segment);
      for (Entry entry :
          segment
              .entries()
              .subList(
                  0,
                  until == END
                      ? segment.entries().size()
                      : Math.min(segment.entries().size(), until - timeline.size()))) {
        ObjectNode step =
            timeline
                .addObject()
                .put("n", timeline.size())
                .put("time", Instant.ofEpochMilli(entry.getTime()).toString());
        Optional<Difference> difference = Difference.of(fleetView, entry);
        try {
          Narrator.describeInput(entry, step);
          if (difference.isEmpty()) {
            SagaView saga = fleetView.saga(recording.saga());
            new Narrator(fleetView, saga == null ? List.of() : saga.chain())
                .describeFacts(entry, step);
            lanes.note(fleetView, saga, entry);
            ending.note(saga, entry);
          }
        } catch (RuntimeException e) {
          difference = difference.or(() -> Optional.of(Difference.crash(e)));
        }
        if (difference.isPresent()) {
          report.set("difference", difference.get().toJson().put("input", timeline.size()));
          return report
              .put("matches", false)
              .put("cause", "The replay differs from the record at input " + timeline.size() + ".");
        }
      }
    }
    SagaView saga = fleetView.saga(recording.saga());
    if (saga == null && until == END) {
      throw new Problem("the recording does not hold the saga that it names");
    }
    lanes.writeTo(report.put("state", saga == null ? null : Reports.word(saga.phase())));
    if (until == END) {
      return report.put("cause", ending.sentence(fleetView, requireNonNull(saga)));
    }
    ObjectNode after = report.put("until", timeline.size()).putObject("after");
    after.set("saga", saga == null ? null : AvroJson.write(saga.snapshot()));
    after.set("fleet", fleetView.exists() ? AvroJson.write(fleetView.snapshot()) : null);
    return report;
  }

  /** Checks a fleet's whole journal. */
  public static ObjectNode all(EventLog log, String fleet)
      throws IOException, InterruptedException {
    ObjectNode report = Reports.object().put("fleet", fleet).put("matches", true);
    AtomicLong inputs = new AtomicLong();
    AtomicLong sagas = new AtomicLong();
    AtomicLong older = new AtomicLong();
    try (ScratchStore scratch = new ScratchStore()) {
      Journal.read(
          log,
          fleet,
          0,
          log.end(log.partition(Topic.JOURNAL, fleet)),
          entry -> {
            if (!report.has("difference")) {
              inputs.incrementAndGet();
              older.addAndGet(Difference.isDecidedAnew(entry) ? 0 : 1);
              sagas.addAndGet(
                  entry.getFacts().stream().filter(SagaAccepted.class::isInstance).count());
              Difference.of(scratch.fleetView(fleet), entry)
                  .ifPresent(
                      difference ->
                          report
                              .put("matches", false)
                              .set(
                                  "difference",
                                  Narrator.describeInput(entry, difference.toJson())
                                      .put("input", inputs.get())
                                      .put(
                                          "time",
                                          Instant.ofEpochMilli(entry.getTime()).toString())));
            }
          });
    }
    noteOlder(report, older.get());
    return report.put("inputs", inputs.get()).put("sagas", sagas.get());
  }

  private static void noteOlder(ObjectNode report, long inputs) {
    report.put("decidedAnew", inputs == 0).put("olderInputs", inputs);
  }

  private FleetView open(Recording.Segment segment) {
    StateStore store = StateStore.inMemory();
    FleetRecords.restore(
        recording.fleet(), store, segment.fleet(), segment.sagas(), segment.migrations());
    return new FleetView(recording.fleet(), store);
  }
}
