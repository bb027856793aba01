package dev.lockstep.migrate;

import static java.util.Objects.requireNonNull;

import dev.lockstep.document.HistoryReport;
import dev.lockstep.tools.Refusals;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;

/** The reverse of the order in which a fleet applied its files, which may not be the folder's. */
public final class UndoOrder {
  /** {@code imported} is the position in the old tool's table, and {@code line} in the folder. */
  private record Place(long version, int imported, int line) {}

  private static final Comparator<Place> APPLIED =
      Comparator.comparingLong(Place::version)
          .thenComparingInt(Place::imported)
          .thenComparingInt(Place::line);

  private final Map<Agenda.Line, Place> places = new LinkedHashMap<>();

  /**
   * {@code imported} gives the positions of the files that another tool ran, by name, and is asked
   * only if there are any.
   */
  public UndoOrder(Agenda agenda, HistoryReport history, Supplier<Map<String, Integer>> imported) {
    Map<String, Long> versions = new HashMap<>();
    history.migrations().forEach(record -> versions.put(record.key(), record.version()));
    List<Agenda.Line> applied =
        agenda.lines.stream()
            .filter(
                line ->
                    line.record() != null
                        && line.record().stands()
                        && !line.record().rank().isEmpty())
            .toList();
    Map<String, Integer> positions =
        applied.stream().anyMatch(line -> requireNonNull(line.record()).state() == State.IMPORTED)
            ? imported.get()
            : Map.of();
    Place latest = new Place(0, 0, 0);
    for (Agenda.Line line : applied) {
      Recorded record = requireNonNull(line.record());
      long version = versions.getOrDefault(record.key(), 0L);
      // Nobody knows when a marked file ran, so it follows all that stand before it in the folder.
      Place place =
          version == 0 && record.state() != State.IMPORTED && record.state() != State.BASELINE
              ? new Place(latest.version, latest.imported, places.size())
              : new Place(version, positions.getOrDefault(line.name(), 0), places.size());
      places.put(line, place);
      latest = APPLIED.compare(place, latest) > 0 ? place : latest;
    }
  }

  /** The last applied first. Throws if a file that stays was applied after one of them. */
  public List<Agenda.Line> of(List<Agenda.Line> range) {
    Comparator<Agenda.Line> order =
        Comparator.comparing(line -> requireNonNull(places.get(line)), APPLIED);
    List<Agenda.Line> sorted = range.stream().sorted(order.reversed()).toList();
    if (sorted.isEmpty()) {
      return sorted;
    }
    Agenda.Line first = sorted.get(sorted.size() - 1);
    Set<Agenda.Line> undone = Set.copyOf(range);
    List<String> later =
        places.keySet().stream()
            .filter(
                line ->
                    line.file() != null && !undone.contains(line) && order.compare(line, first) > 0)
            .map(Agenda.Line::name)
            .toList();
    if (!later.isEmpty()) {
      throw Refusals.of(
          "nothing was undone: these would stay, but were applied after "
              + first.name()
              + ", whose down part does not know of them; give --to a version below them",
          later);
    }
    return sorted;
  }
}
