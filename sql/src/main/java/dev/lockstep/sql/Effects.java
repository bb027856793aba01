package dev.lockstep.sql;

import java.util.List;
import java.util.stream.Stream;

/**
 * What a statement does, as far as its own words say.
 *
 * @param writes the tables whose rows it writes
 * @param runsCode whether users' functions or triggers may run, which can do anything
 * @param unknown whether it may do more than is listed, even without them
 */
public record Effects(
    List<Thing> creates,
    List<Thing> changes,
    List<Thing> drops,
    List<Name> writes,
    boolean runsCode,
    boolean unknown) {
  static final Effects NONE = new Effects(List.of(), List.of(), List.of(), List.of(), false, false);
  static final Effects ALL = new Effects(List.of(), List.of(), List.of(), List.of(), true, true);

  static Effects creating(Thing thing) {
    return new Effects(List.of(thing), List.of(), List.of(), List.of(), false, false);
  }

  static Effects changing(List<Thing> things) {
    return new Effects(List.of(), things, List.of(), List.of(), false, false);
  }

  static Effects writing(List<Name> tables) {
    return new Effects(List.of(), List.of(), List.of(), tables, true, false);
  }

  static Effects of(List<Effects> several) {
    return new Effects(
        several.stream().flatMap(each -> each.creates.stream()).toList(),
        several.stream().flatMap(each -> each.changes.stream()).toList(),
        several.stream().flatMap(each -> each.drops.stream()).toList(),
        several.stream().flatMap(each -> each.writes.stream()).toList(),
        several.stream().anyMatch(Effects::runsCode),
        several.stream().anyMatch(Effects::unknown));
  }

  Effects and(Effects more) {
    return of(List.of(this, more));
  }

  Effects runningCode(boolean runs) {
    return new Effects(creates, changes, drops, writes, runsCode || runs, unknown);
  }

  /** All that it creates, changes or drops. */
  public Stream<Thing> things() {
    return Stream.of(creates, changes, drops).flatMap(List::stream);
  }

  /** The names of those, and of the tables that it writes. */
  public Stream<Name> names() {
    return Stream.concat(things().map(Thing::holder), writes.stream());
  }
}
