package dev.lockstep.flow;

import dev.lockstep.input.Problem;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a run records as applied before it runs anything, and whether it keeps the old tool's
 * history table.
 *
 * @param table that table's name, if it is given
 * @param keepsTable null for whatever the history remembers
 */
public record Past(
    @Nullable String baseline,
    boolean importing,
    @Nullable String table,
    List<String> marked,
    @Nullable Boolean keepsTable) {
  public static final Past NONE = new Past(null, false, null, List.of(), null);

  public Past {
    if (importing && baseline != null) {
      throw new Problem("give --baseline or --import, not both");
    }
  }

  public boolean recordsAny() {
    return importing || baseline != null || !marked.isEmpty();
  }
}
