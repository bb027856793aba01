package dev.lockstep.migrate;

import static java.util.Objects.requireNonNull;

import dev.lockstep.input.Problem;
import dev.lockstep.tools.MigrationFile;
import dev.lockstep.tools.Refusals;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/** The applied migrations above a version, which {@code undo} takes back. */
public final class UndoRange {
  private UndoRange() {}

  /** Throws unless all that the fleet has above the version is at hand and can be undone. */
  public static List<Agenda.Line> above(
      String version, Directory directory, Agenda agenda, Undone undone, boolean mayBeEdited) {
    boolean all = version.matches("(?i)0+|none") && directory.find(version).isEmpty();
    int last = all ? -1 : directory.lastUpTo("--to", version);
    String rank = all ? "" : directory.files.get(last).rank();
    if (!all && rank.isEmpty()) {
      throw new Problem("--to: " + version + " is repeatable, and has no place among the versions");
    }
    Optional<Recorded> kept =
        agenda.lines.stream()
            .filter(
                line ->
                    !all
                        && line.record() != null
                        && line.name().equals(directory.files.get(last).name()))
            .map(UndoRange::record)
            .findFirst();
    Set<String> later =
        directory.files.stream()
            .skip(last + 1L)
            .map(MigrationFile::name)
            .collect(Collectors.toSet());
    List<Agenda.Line> range =
        new ArrayList<>(
            agenda.lines.stream()
                .filter(line -> line.record() != null && !record(line).rank().isEmpty())
                .filter(
                    line ->
                        line.file() == null
                            ? mayBeAbove(record(line), rank, kept)
                            : later.contains(line.name()))
                .toList());
    refuse(
        "these are queued, held or on trial; let them end, or cancel them",
        range,
        line -> record(line).state() == State.QUEUED);
    refuse(
        "these have failed after some of their steps had committed; finish them with migrate, or record them with --mark-applied",
        range,
        line -> undone.isPartlyApplied(record(line).key()));
    range.removeIf(line -> !record(line).stands());
    refuse(
        "the fleet has applied these, and the folder lacks them",
        range,
        line -> line.file() == null);
    refuse(
        "a baseline file stands for every version up to its own, and cannot be undone",
        range,
        line -> !requireNonNull(line.file()).isVersioned());
    refuse(
        "the fleet has applied other files under these versions; check --fleet and the folder. If one was renamed and edited, accept that with migrate --mark-applied",
        range,
        line ->
            line.state() == State.EDITED
                && !record(line).name().equals(line.name())
                && !line.name().contains("::"));
    refuse(
        "these have changed since they were applied, so their down parts may not fit what the nodes have; restore them, or give --allow-edited",
        range,
        line -> line.state() == State.EDITED && !mayBeEdited);
    return range;
  }

  /** For a migration whose file is gone. Liquibase's all have one rank, so there the time tells. */
  private static boolean mayBeAbove(Recorded missing, String rank, Optional<Recorded> kept) {
    int order = missing.rank().compareTo(rank);
    return order > 0
        || (order == 0 && kept.filter(last -> time(missing).isBefore(time(last))).isEmpty());
  }

  private static Instant time(Recorded record) {
    return requireNonNull(record.time());
  }

  private static void refuse(String cause, List<Agenda.Line> range, Predicate<Agenda.Line> which) {
    List<String> names = range.stream().filter(which).map(Agenda.Line::name).toList();
    if (!names.isEmpty()) {
      throw Refusals.of("nothing was undone: " + cause, names);
    }
  }

  private static Recorded record(Agenda.Line line) {
    return requireNonNull(line.record());
  }
}
