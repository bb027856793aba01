package dev.lockstep.stream;

import dev.lockstep.engine.Deadlines;
import dev.lockstep.engine.Inputs;
import dev.lockstep.engine.Liveness;
import dev.lockstep.events.EventLog;
import dev.lockstep.events.Topic;
import dev.lockstep.events.Wire;
import dev.lockstep.fleet.DueRecords;
import dev.lockstep.fleet.FleetDecider;
import dev.lockstep.fleet.Outputs;
import dev.lockstep.log.Codec;
import dev.lockstep.round.Rules;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.Refusal;
import dev.lockstep.schemas.Source;
import dev.lockstep.state.FleetRecords;
import dev.lockstep.state.FleetView;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.streams.processor.Cancellable;
import org.apache.kafka.streams.processor.PunctuationType;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Drives the deciders for the fleets of one partition. An input's state, journal entry, commands
 * and change are written in one Kafka transaction. Streams makes a new processor after an aborted
 * one, so the fleets held here are never ahead of the store.
 */
final class FleetProcessor implements Processor<byte[], byte[], FleetProcessor.Address, byte[]> {
  static final String STORE = "fleets";
  private static final Duration RESUMING = Duration.ofMillis(100);
  private static final Logger LOG = LoggerFactory.getLogger(FleetProcessor.class);

  /** Output stays in its input's partition, also when the input names no fleet. */
  record Address(@Nullable String fleet, int partition) {}

  private final EventLog log;

  private final PromptCommits commits;
  private final Map<String, FleetView> fleetViews = new HashMap<>();
  private final Deadlines deadlines;
  private @Nullable Cancellable signOfLife;

  @SuppressWarnings("NullAway.Init")
  private ProcessorContext<Address, byte[]> context;

  @SuppressWarnings("NullAway.Init")
  private StreamsStore records;

  @SuppressWarnings("NullAway.Init")
  private WaitingIntents waiting;

  private @Nullable Cancellable resuming;

  FleetProcessor(EventLog log, Liveness liveness, PromptCommits commits) {
    this.commits = commits;
    this.log = log;
    this.deadlines = new Deadlines(log::of, liveness, fleetViews.values());
  }

  @Override
  public void init(ProcessorContext<Address, byte[]> context) {
    this.context = context;
    KeyValueStore<String, byte[]> store = context.getStateStore(STORE);
    records = new StreamsStore(store);
    fleetViews.clear();
    signOfLife = null;
    resuming = null;
    records
        .keys(FleetRecords.FLEET_KEYS)
        .forEach(key -> fleetView(key.substring(FleetRecords.FLEET_KEYS.length())));
    waiting = new WaitingIntents(records, log.wire(), records.keys(WaitingIntents.KEYS));
    watchWaiting();

    fleetViews.values().forEach(this::watchRounds);
    // A punctuator would cost a Kafka transaction each time, also in an idle server.
    commits.beforeEachPoll(deadlines);
  }

  @Override
  public void process(Record<byte[], byte[]> record) {
    var origin = context.recordMetadata().orElseThrow();
    Source source =
        log.settings().name(Topic.INTENTS).equals(origin.topic())
            ? Source.INTENTS
            : Source.OUTCOMES;
    long now = System.currentTimeMillis();
    String fleet = log.fleetOf(record.key(), origin.partition()).orElse(null);
    if (fleet == null) {
      Refusal refusal = Inputs.misplaced();
      journal(
          null,
          Entry.newBuilder()
              .setFleetId("")
              .setSource(source)
              .setPartition(origin.partition())
              .setOffset(origin.offset())
              .setTime(now)
              .setInput(refusal)
              .setFacts(List.of(refusal))
              .setRules(Rules.VERSION)
              .build());
    } else if (source == Source.INTENTS) {
      Wire.requireKnown(record.headers(), record.value());
      waiting.arrive(fleet, origin.offset(), record.value()).ifPresent(this::take);
      watchWaiting();
    } else {
      FleetView fleetView = fleetView(fleet);
      List<OutcomeBundle.Decoded> bundle = OutcomeBundle.of(record.headers());
      boolean changed =
          bundle.isEmpty()
              && decide(
                  fleetView,
                  source,
                  origin.offset(),
                  () -> Inputs.read(source, record.value(), log.recordBytes()),
                  now);
      for (OutcomeBundle.Decoded each : bundle) {
        changed |=
            decide(fleetView, source, each.offset(), () -> new Inputs.Input(each.outcome()), now);
      }
      if (changed) {
        watchRounds(fleetView);
        fleetView.save();
      }
    }
    // Streams would otherwise wait for its commit interval, once in every round trip.
    if (commits.wantsCommitAfter(
        new TopicPartition(origin.topic(), origin.partition()), origin.offset())) {
      context.commit();
    }
  }

  private void take(WaitingIntents.Ready intent) {
    FleetView fleetView = fleetView(intent.fleet());
    if (decide(
        fleetView,
        Source.INTENTS,
        intent.offset(),
        () -> Inputs.read(Source.INTENTS, intent.value(), log.recordBytes()),
        System.currentTimeMillis())) {
      watchRounds(fleetView);
      fleetView.save();
    }
  }

  private void watchWaiting() {
    if (resuming == null && !waiting.isEmpty()) {
      resuming = context.schedule(RESUMING, PunctuationType.WALL_CLOCK_TIME, now -> resume());
    }
  }

  /** For a short while only, because it all goes into one transaction. */
  private void resume() {
    long began = System.nanoTime();
    for (var next = waiting.next(); next.isPresent(); ) {
      take(next.get());
      context.commit();
      next = System.nanoTime() - began < RESUMING.toNanos() ? waiting.next() : Optional.empty();
    }
    if (resuming != null && waiting.isEmpty()) {
      resuming.cancel();
      resuming = null;
    }
  }

  /** Returns false if the input had been read before. */
  private boolean decide(
      FleetView fleetView, Source source, long offset, Supplier<Inputs.Input> reader, long now) {
    if (FleetDecider.hasRead(fleetView, source, offset)) {
      return false;
    }
    String fleet = fleetView.name();
    Entry entry =
        reader
            .get()
            .entry(
                fleetView, log.fleetId(fleet), source, context.taskId().partition(), offset, now);
    boolean hadQueuedRounds = fleetView.exists() && !fleetView.queuedRounds().isEmpty();
    entry.setFacts(FleetDecider.decide(fleetView, entry));
    Outputs.publish(
        fleetView,
        entry,
        records.works(fleet),
        command -> {
          forward(Topic.COMMANDS, fleet, Codec.COMMAND.encode(command));
          commits.note(AwaitedOutput.is(command));
        },
        change -> forward(Topic.CHANGES, fleet, Codec.CHANGE.encode(change)));
    journal(fleet, entry);
    commits.note(AwaitedOutput.is(entry, fleetView, hadQueuedRounds));
    return true;
  }

  private void journal(@Nullable String fleet, Entry entry) {
    if (entry.getInput() instanceof Refusal refusal) {
      LOG.warn(
          "refused the record at offset {} of {}, partition {}: {}",
          entry.getOffset(),
          entry.getSource().name().toLowerCase(Locale.ROOT),
          entry.getPartition(),
          refusal.getMessage());
    }
    forward(Topic.JOURNAL, fleet, Codec.ENTRY.encode(entry));
  }

  /** Streams commits a transaction after every punctuation, so this one runs only during rounds. */
  private void watchRounds(FleetView fleetView) {
    if (signOfLife == null && fleetView.hasOpenRound()) {
      signOfLife =
          context.schedule(
              Duration.ofSeconds(1), PunctuationType.WALL_CLOCK_TIME, now -> sayStillOpen());
    }
  }

  private void sayStillOpen() {
    if (signOfLife != null && fleetViews.values().stream().noneMatch(FleetView::hasOpenRound)) {
      signOfLife.cancel();
      signOfLife = null;
    }
    for (FleetView fleetView : fleetViews.values()) {
      DueRecords.stillOpen(fleetView)
          .ifPresent(
              command -> {
                forward(Topic.COMMANDS, fleetView.name(), Codec.COMMAND.encode(command));
                context.commit();
              });
    }
  }

  @Override
  public void close() {
    commits.forget(deadlines);
  }

  private FleetView fleetView(String fleet) {
    return fleetViews.computeIfAbsent(fleet, name -> FleetView.forDeciding(name, records));
  }

  private void forward(Topic topic, @Nullable String fleet, byte[] value) {
    context.forward(
        new Record<>(
            new Address(fleet, context.taskId().partition()), value, System.currentTimeMillis()),
        topic.name());
  }
}
