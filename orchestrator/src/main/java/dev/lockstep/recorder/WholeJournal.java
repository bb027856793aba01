package dev.lockstep.recorder;

import dev.lockstep.events.EventLog;
import dev.lockstep.events.Topic;
import dev.lockstep.query.Journal;
import dev.lockstep.query.ScratchStore;
import dev.lockstep.replay.Difference;
import dev.lockstep.replay.InputWords;
import dev.lockstep.replay.JournalCheck;
import dev.lockstep.schemas.Entry;
import dev.lockstep.schemas.SagaAccepted;
import dev.lockstep.state.Facts;
import dev.lockstep.state.FleetView;
import java.io.IOException;
import java.io.UncheckedIOException;
import org.jspecify.annotations.Nullable;

/** Checks every entry of a fleet's journal against the deciders. */
public final class WholeJournal {
  private long inputs;
  private long sagas;
  private long older;
  private JournalCheck.@Nullable Found found;

  private WholeJournal() {}

  public static JournalCheck check(EventLog log, String fleet) {
    WholeJournal all = new WholeJournal();
    try (ScratchStore scratch = new ScratchStore()) {
      Journal.read(
          log,
          fleet,
          0,
          log.end(log.partition(Topic.JOURNAL, fleet)),
          entry -> all.take(scratch.fleetView(fleet), entry));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return new JournalCheck(
        fleet, all.found == null, all.found, all.older == 0, all.older, all.inputs, all.sagas);
  }

  private void take(FleetView fleet, Entry entry) {
    if (found == null) {
      inputs++;
      older += Difference.isDecidedAnew(entry) ? 0 : 1;
      sagas += Facts.of(entry, SagaAccepted.class).size();
      Difference.of(fleet, entry, inputs)
          .ifPresent(
              difference -> found = new JournalCheck.Found(difference, InputWords.of(entry)));
    }
  }
}
