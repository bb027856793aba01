package dev.lockstep.simulation;

import static java.util.Objects.requireNonNull;

import dev.lockstep.fleet.DueRecords;
import dev.lockstep.fleet.FleetDecider;
import dev.lockstep.fleet.Outputs;
import dev.lockstep.round.Epochs;
import dev.lockstep.round.Rules;
import dev.lockstep.schemas.CameBack;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.Outcome;
import dev.lockstep.schemas.Rival;
import dev.lockstep.schemas.RivalConfirmed;
import dev.lockstep.schemas.Source;
import dev.lockstep.schemas.VotedYes;
import dev.lockstep.schemas.WentDown;
import dev.lockstep.schemas.Work;
import dev.lockstep.state.FleetView;
import dev.lockstep.state.NodeView;
import dev.lockstep.state.SagaView;
import dev.lockstep.state.StateStore;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Drives the real fleet and saga deciders from the modelled logs. */
final class ModelOrchestrator implements Outputs.Works {
  /** What it has stored, and how far it has read. */
  record Copy(
      Map<String, byte[]> records, Map<Long, Work> works, int intentsRead, int outcomesRead) {
    static final Copy EMPTY = new Copy(Map.of(), Map.of(), 0, 0);
  }

  long pausedUntil;
  FleetView fleet;
  private final World world;
  private final Map<String, byte[]> records = new HashMap<>();
  private final StateStore store = StateStore.of(records);
  private final Map<Long, Work> works = new HashMap<>();
  private int intentsRead;
  private int outcomesRead;

  ModelOrchestrator(World world) {
    this.world = world;
    fleet = FleetView.forDeciding("fleet", store);
  }

  /** Returns false if there is nothing to read. */
  boolean step(boolean preferIntents) {
    if (world.now < pausedUntil) {
      return false;
    }
    if (intentsRead < world.intents.size()
        && (preferIntents || outcomesRead == world.outcomes.size())) {
      decide(Source.INTENTS, intentsRead, world.intents.get(intentsRead++));
    } else if (outcomesRead < world.outcomes.size()
        && world.outcomes.get(outcomesRead).equals(World.OTHER_FLEETS)) {
      outcomesRead++;
    } else if (outcomesRead < world.outcomes.size()) {
      decide(Source.OUTCOMES, outcomesRead, mutated(world.outcomes.get(outcomesRead++)));
    } else {
      return false;
    }
    return true;
  }

  void readAll() {
    boolean more = true;
    while (more) {
      more = step(true);
    }
  }

  boolean hasReadEveryIntent() {
    return intentsRead == world.intents.size();
  }

  List<Outcome> due() {
    return world.now < pausedUntil ? List.of() : DueRecords.due(fleet, world.now);
  }

  /** Also listens to the heartbeats. Any pause counts as silence. */
  void punctuate() {
    if (world.now < pausedUntil) {
      return;
    }
    world.outcomes.addAll(due());
    DueRecords.stillOpen(fleet).ifPresent(world.commands::add);
    Set<Long> beating = new HashSet<>();
    world.databases.stream()
        .filter(db -> db.holder != null)
        .forEach(db -> beating.add(db.holder.beat()));
    beating.remove(Epochs.NONE);
    for (NodeView node : fleet.nodes()) {
      boolean seatBeats = beating.contains(node.epoch());
      if (!seatBeats) {
        suspect(node.name());
      } else if (!node.up() && (!world.faulty || world.random.nextBoolean())) {
        world.append(DueRecords.own(node.name(), new CameBack(node.epoch())));
      }
      for (Rival rival : node.rivals()) {
        if (rival.getEpoch() != Epochs.NONE && !beating.contains(rival.getEpoch())) {
          world.append(DueRecords.own(node.name(), new WentDown(rival.getEpoch(), "silent")));
        } else if (rival.getEpoch() != Epochs.NONE && !rival.getConfirmed() && seatBeats) {
          world.append(DueRecords.own(node.name(), new RivalConfirmed(rival.getEpoch())));
        }
      }
    }
  }

  void suspect(String name) {
    NodeView node = fleet.node(name);
    if (node.up()) {
      world.append(DueRecords.own(name, new WentDown(node.epoch(), "silent")));
    }
  }

  /** Comes back with only what it had stored, and is given its last inputs again. */
  void restart() {
    fleet.save();
    fleet = FleetView.forDeciding("fleet", store);
    intentsRead = Math.max(0, intentsRead - 2);
    outcomesRead = Math.max(0, outcomesRead - 2);
  }

  Copy copy() {
    fleet.save();
    return new Copy(Map.copyOf(records), Map.copyOf(works), intentsRead, outcomesRead);
  }

  void startFrom(Copy copy) {
    records.clear();
    records.putAll(copy.records());
    works.clear();
    works.putAll(copy.works());
    intentsRead = copy.intentsRead();
    outcomesRead = copy.outcomesRead();
    pausedUntil = 0;
    fleet = FleetView.forDeciding("fleet", store);
  }

  /** On a state that was read from the ledgers. It cannot be restarted then. */
  void startFrom(FleetView read) {
    fleet = read;
    outcomesRead = world.outcomes.size();
    intentsRead = (int) read.intentsRead();
    world.intents.addAll(Collections.nCopies(intentsRead, null));
  }

  private Outcome mutated(Outcome outcome) {
    SagaView running = fleet.slotHolder().orElse(null);
    if (world.mutation == Mutation.VOTES_NAME_NO_ROUND
        && outcome.getEvent() instanceof VotedYes yes
        && running != null
        && running.roundOpen()) {
      return new Outcome(
          outcome.getNode(),
          VotedYes.newBuilder(yes).setRound(running.round()).build(),
          outcome.getEpoch(),
          -1L);
    }
    return outcome;
  }

  private void decide(Source source, long offset, Object input) {
    if (FleetDecider.hasRead(fleet, source, offset)) {
      return;
    }
    Entry entry =
        Entry.newBuilder()
            .setFleetId(world.fleetId)
            .setSource(source)
            .setPartition(0)
            .setOffset(offset)
            .setTime(world.now)
            .setInput(input)
            .setFacts(List.of())
            .setRules(Rules.VERSION)
            .setUser(source == Source.INTENTS ? world.user : "")
            .build();
    entry.setFacts(FleetDecider.decide(fleet, entry));
    for (Object fact : entry.getFacts()) {
      FactChecks.check(world, fleet, fact);
      world.tell(() -> Telling.of(fleet, fact));
    }
    Outputs.publish(
        fleet,
        entry,
        this,
        world.commands::add,
        change -> {
          Referee.require(
              change.getVersion() == world.changes.size() + 1,
              "the versions of changes rise by one");
          world.changes.add(change);
        });
  }

  @Override
  public Work get(long saga) {
    return requireNonNull(works.get(saga));
  }

  @Override
  public void put(long saga, Work work) {
    works.put(saga, work);
  }

  @Override
  public void remove(long saga) {
    works.remove(saga);
  }
}
