package dev.lockstep.worker;

import dev.lockstep.input.Problem;
import dev.lockstep.log.Log;
import dev.lockstep.schemas.Change;
import dev.lockstep.tasks.CatchUpSlice;
import org.jspecify.annotations.Nullable;

/** A fleet's changes, as one node's catch-up reads them. One task uses it at a time. */
final class Changes {
  private final Log log;

  /** The last version read and its offset, from which the next slice goes on. */
  private long version = Long.MAX_VALUE;

  private long offset;

  Changes(Log log) {
    this.log = log;
  }

  Reading read() {
    return new Reading();
  }

  /** Gives versions in rising order. */
  final class Reading implements CatchUpSlice.Source {
    private Log.@Nullable Cursor<Change> cursor;

    @Override
    public Change version(long wanted) {
      cursor = cursor != null ? cursor : log.cursor(Change.class, version <= wanted ? offset : 0);
      while (true) {
        Log.Stored<Change> next =
            cursor
                .next()
                .orElseThrow(
                    () -> new Problem("version " + wanted + " does not arrive from the log"));
        if (next.record().getVersion() == wanted
            && next.record().getFleetId().equals(log.fleetId())) {
          version = wanted;
          offset = next.offset();
          return next.record().getRecovered() ? log.complete(next.record()) : next.record();
        }
      }
    }

    @Override
    public void close() {
      if (cursor != null) {
        cursor.close();
      }
    }
  }
}
