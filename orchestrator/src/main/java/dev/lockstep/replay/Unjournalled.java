package dev.lockstep.replay;

import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.lockstep.events.EventLog;
import dev.lockstep.log.NewerRecord;
import dev.lockstep.events.Topic;
import dev.lockstep.fleet.FleetDecider;
import dev.lockstep.query.JournalView;
import dev.lockstep.query.Reports;
import dev.lockstep.query.Stretch;
import dev.lockstep.round.Rules;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.Source;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.StateStore;
import dev.lockstep.stream.Inputs;
import java.util.List;
import org.apache.kafka.common.TopicPartition;

/**
 * Inputs that wait on the topics. One that stops the orchestrator never reaches the journal, so it
 * is looked for here.
 */
public final class Unjournalled {
  private Unjournalled() {}

  /**
   * Decides them, outcomes first, on a copy of the view's state; says how many there are, and which
   * one the deciders fail on.
   */
  public static ObjectNode check(EventLog log, JournalView view, String fleet)
      throws InterruptedException {
    ObjectNode report = Reports.object().put("inputs", 0);
    FleetView fleetView =
        new FleetView(
            fleet,
            StateStore.over(
                key -> view.recordBefore(new Stretch(Long.MAX_VALUE, 0, 0), key), view::keys));
    for (Source source : List.of(Source.OUTCOMES, Source.INTENTS)) {
      TopicPartition partition =
          log.partition(source == Source.OUTCOMES ? Topic.OUTCOMES : Topic.INTENTS, fleet);
      log.read(
          partition,
          source == Source.OUTCOMES ? fleetView.outcomesRead() : fleetView.intentsRead(),
          log.end(partition),
          record -> {
            if (log.belongs(record, fleet) && !report.has("crash")) {
              report.put("inputs", report.path("inputs").asInt() + 1);
              try {
                FleetDecider.decide(
                    fleetView,
                    new Entry(
                        fleetView.id(),
                        source,
                        record.partition(),
                        record.offset(),
                        Math.max(fleetView.time(), record.timestamp()),
                        "",
                        Inputs.read(
                                source,
                                source == Source.OUTCOMES || record.value() == null
                                    ? record.value()
                                    : log.wire().translate(record.value()).join(),
                                log.recordBytes())
                            .value(),
                        List.of(),
                        "",
                        Rules.VERSION,
                        ""));
              } catch (NewerRecord e) {
                throw e;
              } catch (RuntimeException e) {
                report.put(
                    "crash",
                    "offset "
                        + record.offset()
                        + " of "
                        + record.topic()
                        + ": "
                        + Difference.crash(e).crash());
              }
            }
          });
    }
    return report;
  }
}
