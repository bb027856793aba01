package dev.lockstep.state;

import dev.lockstep.log.Cases;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.FleetState;
import dev.lockstep.schemas.MigrationState;
import dev.lockstep.schemas.MigrationStatus;
import dev.lockstep.schemas.Source;
import java.util.List;
import org.apache.avro.specific.SpecificRecord;

/** {@code (state, fact) -> state}. It decides nothing. */
public final class Facts {
  private Facts() {}

  /** Brings a fleet up to date with a journalled entry, from its recorded facts alone. */
  public static void apply(FleetView fleet, Entry entry) {
    Object[] appliers = appliers(fleet.records, entry.getTime());
    entry.getFacts().forEach(fact -> Cases.dispatch(fact, appliers));
    markRead(fleet, entry);
  }

  /** An entry's facts of one type. */
  public static <T extends SpecificRecord> List<T> of(Entry entry, Class<T> type) {
    return entry.getFacts().stream().filter(type::isInstance).map(type::cast).toList();
  }

  public static boolean isApplied(MigrationState state) {
    return state.getStatus() != MigrationStatus.QUEUED
        && state.getStatus() != MigrationStatus.FAILED
        && state.getStatus() != MigrationStatus.UNDONE;
  }

  /** Each applies the facts of one subject. */
  static Object[] appliers(FleetRecords records, long time) {
    SagaFacts sagas = new SagaFacts(records, time);
    return new Object[] {
      sagas,
      new ScopeFacts(records, sagas),
      new BackfillFacts(records),
      new QueueFacts(records, time),
      new NodeFacts(records),
      new FleetFacts(records),
      new MigrationFacts(records, time)
    };
  }

  static void markRead(FleetView view, Entry entry) {
    FleetState fleet = view.records.fleet();
    fleet.setTime(entry.getTime());
    if (entry.getSource() == Source.INTENTS) {
      fleet.setIntentsRead(entry.getOffset() + 1);
    } else {
      fleet.setOutcomesRead(entry.getOffset() + 1);
    }
  }

  /**
   * A fact that does not follow from the state is a fault of a decider's, and must not be stored.
   */
  static void require(boolean follows, SpecificRecord fact) {
    if (!follows) {
      throw new IllegalStateException(
          "the fact " + fact.getSchema().getName() + " does not follow from the fleet's state");
    }
  }
}
