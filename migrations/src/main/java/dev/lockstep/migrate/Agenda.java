package dev.lockstep.migrate;

import static java.util.Objects.requireNonNull;

import dev.lockstep.input.Problem;
import dev.lockstep.tools.Content;
import dev.lockstep.tools.MigrationFile;
import dev.lockstep.tools.MigrationFile.Role;
import dev.lockstep.tools.Refusals;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A directory held against the fleet's history: what has been applied, what is next, and what must
 * not be.
 */
public final class Agenda {
  /** A file, or only its name if the directory lacks what the fleet has applied. */
  public record Line(
      String name, State state, @Nullable MigrationFile file, @Nullable Recorded record) {}

  public final List<Line> lines = new ArrayList<>();

  private final Directory directory;
  private final Map<String, Recorded> history;

  private final Map<String, String> aliases;

  /** The directory's files, each under the key that the history has for it. */
  private final List<MigrationFile> files;

  /** The applied migration that sorts last, with the rank that its file has today. */
  private final Map.@Nullable Entry<String, Recorded> highest;

  /** {@code target} is the position of the last file wanted. */
  public Agenda(
      Directory directory,
      Map<String, Recorded> history,
      @Nullable SchemaSetting schema,
      int target) {
    this.directory = directory;
    this.history = history;
    aliases = Aliases.of(directory, history);
    files =
        directory.files.stream()
            .map(file -> file.withKey(aliases.getOrDefault(file.key(), file.key())))
            .toList();
    Map<String, String> ranks =
        files.stream().collect(Collectors.toMap(MigrationFile::key, MigrationFile::rank));
    highest =
        standing()
            .filter(Recorded::closesEarlierRanks)
            .map(record -> Map.entry(ranks.getOrDefault(record.key(), record.rank()), record))
            .max(Map.Entry.comparingByKey())
            .orElse(null);
    if (schema != null) {
      addLine(schema.file(), State.PENDING);
    }
    // A baseline file stands in for the versions up to it, but only where nothing has been applied.
    MigrationFile baseline =
        files.stream()
            .limit(target + 1L)
            .filter(
                file ->
                    file.role() == Role.BASELINE && isFresh() && file.content().skipped() == null)
            .reduce((first, second) -> second)
            .orElse(null);
    String covered =
        baseline != null
            ? baseline.rank()
            : standing()
                .filter(record -> Role.BASELINE.hasKey(record.key()))
                .map(Recorded::rank)
                .max(Comparator.naturalOrder())
                .orElse("");
    for (int i = 0; i < files.size(); i++) {
      MigrationFile file = files.get(i);
      boolean needless =
          file.role() == Role.BASELINE
              ? !file.equals(baseline)
              : file.isVersioned() && file.rank().compareTo(covered) <= 0;
      addLine(
          file,
          needless
              ? State.NOT_NEEDED
              : i > target && !directory.tool.runsLast(file) ? State.ABOVE_TARGET : State.PENDING);
    }
    Set<String> whole =
        Aliases.appliedWhole(files, history).values().stream()
            .map(Recorded::key)
            .collect(Collectors.toSet());
    standing()
        .filter(
            record ->
                !ranks.containsKey(record.key())
                    && !record.checksum().isEmpty()
                    && !whole.contains(record.key()))
        .forEach(record -> lines.add(new Line(record.name(), State.MISSING, null, record)));
  }

  /** {@code unapplied} is its state if nothing else is known about it. */
  private void addLine(MigrationFile file, State unapplied) {
    Recorded record = history.get(file.key());
    State state = record != null && record.stands() ? recordedState(file, record) : unapplied;
    if (state.isOpen() && state != State.QUEUED) {
      boolean late =
          !file.rank().isEmpty() && highest != null && file.rank().compareTo(highest.getKey()) < 0;
      state =
          unapplied != State.PENDING
              ? unapplied
              : file.content().skipped() != null
                  ? State.SKIPPED
                  : state != State.PENDING
                      ? state
                      : late ? State.LATE : record != null ? record.state() : state;
    }
    lines.add(new Line(file.name(), state, file, record));
  }

  private State recordedState(MigrationFile file, Recorded record) {
    if (file.content().runsAlways()) {
      return State.ALWAYS;
    }
    String checksum =
        record.checksum().isEmpty() && file.role() != Role.REPEATABLE
            ? ""
            : file.content().checksum();
    if (checksum.isEmpty() || checksum.equals(record.checksum())) {
      return record.state();
    }
    return file.role() == Role.REPEATABLE || (file.role() == Role.SCHEMA && isFresh())
        ? State.CHANGED
        : State.EDITED;
  }

  /** Whether the fleet has no history of migrations, but for files marked by hand. */
  public boolean isFresh() {
    return standing().allMatch(record -> record.state() == State.MARKED);
  }

  /** Refuses a directory that contradicts the history. */
  public void check(boolean outOfOrder) {
    List<Line> edited = inState(State.EDITED);
    for (Line line : edited) {
      if (file(line).role() == Role.SCHEMA) {
        throw new Problem(
            "the fleet's files have run in "
                + record(line).name()
                + "; leave --schema out, or add --mark-applied schema if new files are to run in "
                + line.name());
      }
    }
    refuse(
        "the fleet has applied another file under this version; check --fleet and the folder, or renumber it. If it is the same migration, use --mark-applied. Another team's folder needs a --history of its own",
        edited.stream()
            .filter(line -> !record(line).name().equals(line.name()) && !line.name().contains("::"))
            .map(line -> place(line) + " has the version of " + record(line).name()));
    refuse(
        "an applied file has been edited; restore it and put the change in a new one, or accept the edit with --mark-applied",
        edited.stream().map(Agenda::place));
    if (highest != null && !outOfOrder) {
      refuse(
          "the fleet has applied "
              + highest.getValue().name()
              + ", but not these older ones; renumber them, or use --out-of-order",
          inState(State.LATE).stream().map(Agenda::place));
    }
  }

  private static void refuse(String cause, Stream<String> items) {
    List<String> listed = items.toList();
    if (!listed.isEmpty()) {
      throw Refusals.of(cause, listed);
    }
  }

  /** The highest applied migration, if it comes after the position of {@code --target}. */
  public Optional<String> appliedBeyond(int target) {
    Set<String> later =
        files.stream()
            .skip(target + 1L)
            .filter(MigrationFile::isVersioned)
            .map(MigrationFile::key)
            .collect(Collectors.toSet());
    return lines.stream()
        .filter(
            line -> line.record() != null && record(line).stands() && line.state() != State.QUEUED)
        .filter(
            line ->
                later.contains(record(line).key())
                    || (line.state() == State.MISSING
                        && target < files.size()
                        && record(line).rank().compareTo(files.get(target).rank()) > 0
                        && !files.get(target).rank().isEmpty()))
        .map(Line::name)
        .reduce((first, second) -> second);
  }

  /** In order, up to the first migration that is not SQL. */
  public List<MigrationFile> due() {
    List<Line> open =
        lines.stream()
            .filter(line -> line.state().isOpen())
            .takeWhile(line -> file(line).role() != Role.CODE)
            .toList();
    List<MigrationFile> all = open.stream().map(Agenda::file).toList();
    return open.stream()
        .filter(
            line ->
                file(line).role() != Role.CALLBACK
                    || line.state() == State.FAILED
                    || directory.tool.isCalledFor(file(line), all))
        .map(Agenda::file)
        .toList();
  }

  /** The one file that {@code --urgent} names, unless that is applied already. */
  public List<MigrationFile> urgent(String version) {
    List<MigrationFile> named = directory.require("--urgent", version);
    if (named.size() > 1) {
      throw Refusals.of(
          "--urgent takes one change set, and " + version + " has several; give one's whole name",
          named.stream().map(MigrationFile::name).toList());
    }
    Line line =
        lines.stream()
            .filter(each -> each.file() != null && each.name().equals(named.get(0).name()))
            .findFirst()
            .orElseThrow();
    if (line.state().isOpen()
        ? file(line).role() == Role.CODE || file(line).role() == Role.BASELINE
        : line.record() == null || !record(line).stands()) {
      throw new Problem(
          "--urgent: "
              + line.name()
              + (line.state().isOpen()
                  ? " is not an ordinary SQL migration"
                  : " is " + line.state().word()));
    }
    if (line.state().isOpen()
        && due().stream()
            .anyMatch(file -> file.role() == Role.SCHEMA || file.role() == Role.BASELINE)) {
      throw new Problem(
          "--urgent: the fleet's schema or baseline is yet to be made; run migrate without --urgent first");
    }
    return line.state().isOpen() ? List.of(file(line)) : List.of();
  }

  /** The Go or Java migration at which it stops. */
  public Optional<MigrationFile> obstacle() {
    return lines.stream()
        .filter(line -> line.state().isOpen())
        .map(Agenda::file)
        .filter(file -> file.role() == Role.CODE)
        .findFirst();
  }

  /** Whether the server would take a due file for late, though its tool's order has it there. */
  public boolean isOutOfRank() {
    String last =
        standing()
            .filter(Recorded::closesEarlierRanks)
            .map(Recorded::rank)
            .max(Comparator.naturalOrder())
            .orElse("");
    for (MigrationFile file : due()) {
      if (!file.rank().isEmpty() && file.rank().compareTo(last) < 0) {
        return true;
      }
      last = file.rank().isEmpty() ? last : file.rank();
    }
    return false;
  }

  /**
   * A file as the history is to record it. One that always runs gets a checksum from its last run
   * and from what else is due, so that only two deploys of the same files on the same history share
   * a run.
   */
  public Recorded describe(MigrationFile file, State state) {
    String key = aliases.getOrDefault(file.key(), file.key());
    Recorded last = history.get(key);
    String checksum = file.content().checksum();
    return new Recorded(
        key,
        file.name(),
        file.rank(),
        state == State.QUEUED && file.content().runsAlways()
            ? Content.checksum(
                checksum
                    + (last == null ? "" : last.checksum() + last.saga())
                    + due().stream().map(MigrationFile::key).toList())
            : checksum,
        state,
        null,
        null,
        false);
  }

  /**
   * The applied migration that an undo would take back first, but for those that have passed
   * others.
   */
  public Optional<Recorded> newest() {
    return lines.stream()
        .filter(line -> line.file() != null)
        .map(Line::record)
        .filter(
            record ->
                record != null
                    && record.stands()
                    && record.closesEarlierRanks()
                    && !record.rank().isEmpty())
        .reduce((first, second) -> second);
  }

  public List<Line> inState(State state) {
    return lines.stream().filter(line -> line.state() == state).toList();
  }

  /** Whether the history lacks it, or has it only as failed. */
  boolean lacks(MigrationFile file) {
    Recorded record = history.get(aliases.getOrDefault(file.key(), file.key()));
    return record == null || !record.stands();
  }

  private static String place(Line line) {
    return line.name().contains("::") ? line.name() : file(line).path().toString();
  }

  private static MigrationFile file(Line line) {
    return requireNonNull(line.file());
  }

  private static Recorded record(Line line) {
    return requireNonNull(line.record());
  }

  private Stream<Recorded> standing() {
    return history.values().stream().filter(record -> record.stands() && record.isMigration());
  }
}
