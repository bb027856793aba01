package dev.lockstep.recorder;

import dev.lockstep.engine.Inputs;
import dev.lockstep.events.EventLog;
import dev.lockstep.events.Topic;
import dev.lockstep.fleet.FleetDecider;
import dev.lockstep.log.NewerRecord;
import dev.lockstep.query.JournalView;
import dev.lockstep.query.Stretch;
import dev.lockstep.replay.Difference;
import dev.lockstep.replay.ReplayReport;
import dev.lockstep.schemas.Source;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.StateStore;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Inputs that wait on the topics. One that stops the orchestrator never reaches the journal, so it
 * is looked for here.
 */
public final class Unjournalled {
  private Unjournalled() {}

  /** Decides them, outcomes first, on a copy of the view's state. */
  public static ReplayReport.Waiting check(EventLog log, JournalView view, String fleet) {
    AtomicInteger inputs = new AtomicInteger();
    AtomicReference<@Nullable String> crash = new AtomicReference<>();
    FleetView copy =
        new FleetView(
            fleet,
            StateStore.over(
                key -> view.recordBefore(new Stretch(Long.MAX_VALUE, 0, 0), key), view::keys));
    for (Source source : List.of(Source.OUTCOMES, Source.INTENTS)) {
      TopicPartition partition =
          log.partition(source == Source.OUTCOMES ? Topic.OUTCOMES : Topic.INTENTS, fleet);
      log.read(
          partition,
          source == Source.OUTCOMES ? copy.outcomesRead() : copy.intentsRead(),
          log.end(partition),
          record -> {
            if (log.belongs(record, fleet) && crash.get() == null) {
              inputs.incrementAndGet();
              crash.set(decide(log, copy, source, record));
            }
          });
    }
    return new ReplayReport.Waiting(inputs.get(), crash.get());
  }

  /** Returns how the deciders fail on it, if they do. */
  private static @Nullable String decide(
      EventLog log, FleetView fleet, Source source, ConsumerRecord<byte[], byte[]> record) {
    try {
      byte[] value =
          source == Source.OUTCOMES || record.value() == null
              ? record.value()
              : log.wire().translate(record.value()).join();
      FleetDecider.decide(
          fleet,
          Inputs.read(source, value, log.recordBytes())
              .entry(
                  fleet,
                  fleet.id(),
                  source,
                  record.partition(),
                  record.offset(),
                  record.timestamp()));
      return null;
    } catch (NewerRecord e) {
      throw e;
    } catch (RuntimeException e) {
      return "offset "
          + record.offset()
          + " of "
          + record.topic()
          + ": "
          + Difference.crash(e, 0).crash();
    }
  }
}
