package dev.lockstep.tools;

import dev.lockstep.tools.Folder.Entry;
import dev.lockstep.tools.MigrationFile.Role;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * One migration tool's view of a folder. A subclass says how the tool names, orders, reads and
 * records its files; the defaults are for files that lie side by side and run whole.
 */
public abstract class Tool {
  /** How surely a file shows the tool, from the weakest. */
  enum Sign {
    NUMBER,
    PLACE,
    HINT,
    SUFFIX,
    OWN
  }

  /**
   * Begins a rank that is not a number's. It sorts above those, which a fleet's history has if the
   * same folder was once read as plain numbered files.
   */
  static final String TEXT_RANK = "t";

  /** What does not run, and why. */
  public final List<String> notes = new ArrayList<>();

  final Folder folder;
  final Choices choices;
  final List<MigrationFile> found = new ArrayList<>();
  private final Map<String, Set<Path>> downFiles = new HashMap<>();
  private final String name;
  private @Nullable List<MigrationFile> files;

  Tool(String name, Folder folder, Choices choices) {
    this.name = name;
    this.folder = folder;
    this.choices = choices;
  }

  /** As {@code --format} spells it. */
  public final String name() {
    return name;
  }

  /** As reports spell it. */
  public String word() {
    return name;
  }

  abstract Optional<Sign> sign(Entry entry);

  /** Adds the entry's migrations to {@link #found}. Returns false if the tool has no use for it. */
  abstract boolean take(Entry entry);

  public abstract boolean owns(HistoryTable table);

  public abstract Applied applied(HistoryTable table);

  /** One spelling for all that the tool takes for the same version. Empty if the text is none. */
  public Optional<String> normal(String version) {
    return Optional.of(version);
  }

  public abstract String rank(String version);

  String key(String version) {
    return version;
  }

  /** Puts {@link #found} in the order in which it runs. */
  void arrange() {
    found.sort(Comparator.comparing(MigrationFile::rank).thenComparing(MigrationFile::version));
  }

  /** Whether an entry that it has no use for was probably meant to run. */
  boolean isMisnamed(Entry entry) {
    return entry.isSql() && entry.depth() == 1 && looksNumbered(entry);
  }

  /** Whether it is worth a warning that the entry does not run. */
  boolean isNoteworthy(Entry entry) {
    return entry.isSql() || (entry.depth() == 1 && looksNumbered(entry));
  }

  /** Whether a user means this migration by a version or a name. */
  public boolean isCalled(MigrationFile file, String text) {
    return file.name().equals(text)
        || (!file.rank().isEmpty()
            && (normal(text).filter(file.version()::equals).isPresent()
                || (text.matches("\\d+") && number(file.name()).equals(number(text)))));
  }

  /** Whether a record of the fleet's history, which has another key, is this migration's. */
  public boolean isRecordedAs(MigrationFile file, String key, String recordedName, String rank) {
    return file.name().equals(recordedName);
  }

  /** Whether a file is as it was when the tool recorded this checksum. */
  public boolean isUnchanged(MigrationFile file, String checksum) {
    return true;
  }

  /** Whether a file comes no later than a number that no file has. */
  public final boolean isUpTo(MigrationFile file, String number) {
    return file.rank().startsWith(TEXT_RANK)
        ? number(file.name())
            .filter(own -> numberRank(own).compareTo(numberRank(number(number).orElseThrow())) <= 0)
            .isPresent()
        : file.rank().compareTo(rank(number)) <= 0;
  }

  /** Whether it runs also when {@code --target} stops before it. */
  public boolean runsLast(MigrationFile file) {
    return false;
  }

  /** Whether a callback runs, given what else is due. */
  public boolean isCalledFor(MigrationFile callback, List<MigrationFile> due) {
    return true;
  }

  /** What sets up each session, before its schema is chosen. */
  public List<Body> opening() {
    return List.of();
  }

  /** What runs in a migration's transaction, in order. */
  public List<Body> frame(MigrationFile file, Body own) {
    return List.of(own);
  }

  /** The same for its down part. */
  public List<Body> frameDown(Body down) {
    return List.of(down);
  }

  /** What the tool would do around a whole run of down parts, and Lockstep does not. */
  public List<String> notesOnUndoing() {
    return List.of();
  }

  /**
   * What undoes a migration; empty if it has no down part, or one without a statement. Throws
   * {@link FilesRefused}.
   */
  public final Optional<Body> down(MigrationFile file) {
    List<Path> own = List.copyOf(downFiles.getOrDefault(file.version(), Set.of()));
    if (own.size() > 1) {
      throw new FilesRefused(
          own.get(0), null, own.get(1) + " undoes the same version; remove one of them");
    }
    Optional<Body> down =
        !file.isVersioned() && file.role() != Role.REPEATABLE
            ? Optional.empty()
            : !own.isEmpty()
                ? Optional.of(downFile(own.get(0)).body())
                : file.role() == Role.CODE ? Optional.empty() : downPart(file);
    return down.filter(body -> !body.isBlank());
  }

  Content downFile(Path path) {
    return content(path);
  }

  /** The one in the migration's own file. */
  Optional<Body> downPart(MigrationFile file) {
    String text = Folder.text(file.path());
    return readDown(file.path(), text).map(body -> finish(body, text));
  }

  /** Whether the schema of its history table is always the one that its migrations run in. */
  public boolean runsBesideItsHistory() {
    return false;
  }

  /**
   * Whether its history table has a schema of its own, which says nothing about the migrations'.
   */
  public boolean keepsHistoryApart(HistoryTable table) {
    return false;
  }

  /** Empty unless Lockstep can keep its history table. */
  public Optional<Keeping> keeping() {
    return Optional.empty();
  }

  /** Stands for a version that has been applied, and whose file is not at hand. */
  public MigrationFile absent(String version) {
    return migration(Role.CODE, version, "version " + version, Path.of(""), Content.NONE);
  }

  /** In the order in which they run. Throws if the folder is not one that the tool could run. */
  public final List<MigrationFile> files() {
    if (files == null) {
      found.clear();
      List<String> misnamed = new ArrayList<>();
      for (Entry entry : folder.entries) {
        if (take(entry)) {
          continue;
        }
        if (isMisnamed(entry)) {
          misnamed.add(entry.path().toString());
        } else if (isNoteworthy(entry)) {
          notes.add(entry.path() + " is not a migration of " + word() + ", and does not run");
        }
      }
      if (!misnamed.isEmpty()) {
        throw Refusals.of(
            "these look like migrations, but are not named as "
                + name
                + " names them; rename them, leave them out with --skip, or name another tool with --format",
            misnamed);
      }
      arrange();
      requireDistinct();
      noteStrayDownFiles();
      files = List.copyOf(found);
    }
    return files;
  }

  /** To another tool, such a name may mean a migration: refinery's U is for "unversioned". */
  private void noteStrayDownFiles() {
    Set<String> versions = found.stream().map(MigrationFile::version).collect(Collectors.toSet());
    downFiles.entrySet().stream()
        .filter(down -> !versions.contains(down.getKey()))
        .flatMap(down -> down.getValue().stream())
        .sorted(Comparator.comparing(Path::toString))
        .forEach(
            path ->
                notes.add(
                    path
                        + " is named as a down part, but no migration has its version; it does not run"));
  }

  private void requireDistinct() {
    List<String> duplicates =
        found.stream()
            .collect(
                Collectors.groupingBy(MigrationFile::key, LinkedHashMap::new, Collectors.toList()))
            .values()
            .stream()
            .filter(same -> same.size() > 1)
            .map(
                same ->
                    same.stream()
                        .map(
                            file ->
                                file.path()
                                    + (file.name().contains("::") ? " (" + file.name() + ")" : ""))
                        .collect(Collectors.joining(" and ")))
            .toList();
    if (!duplicates.isEmpty()) {
      throw Refusals.of("a version or description is used twice", duplicates);
    }
  }

  final MigrationFile migration(
      Role role, String version, String called, Path path, Content content) {
    boolean repeats = role == Role.REPEATABLE || role == Role.CALLBACK;
    return new MigrationFile(
        role,
        version,
        role.key(key(version)),
        called,
        repeats ? "" : rank(version),
        path,
        role == Role.CODE ? Content.NONE : content);
  }

  /** Adds a file that is one migration: SQL, or else code. */
  final boolean add(Entry entry, String version, String called) {
    return found.add(
        migration(
            entry.isSql() ? Role.VERSIONED : Role.CODE,
            version,
            called,
            entry.path(),
            content(entry.path())));
  }

  /** Takes a file that undoes a version. One that is not SQL undoes nothing here. */
  final boolean addDown(Entry entry, String version) {
    if (entry.isSql()) {
      downFiles
          .computeIfAbsent(version, none -> new TreeSet<>(Comparator.comparing(Path::toString)))
          .add(entry.path());
    }
    return true;
  }

  final Content content(Path path) {
    return Content.of(
        () -> {
          String text = Folder.text(path);
          return finish(read(path, text), text);
        },
        () -> Content.checksum(Folder.text(path)));
  }

  /** {@code text} is that of the whole file. */
  private Body finish(Body part, String text) {
    return new Body(
        part.path(),
        fill(part.path(), part.onlineIf(Body.asksForOnline(text)).sql()),
        part.noTransaction());
  }

  /** The down part that a migration's own text holds. */
  Optional<Body> readDown(Path path, String text) {
    return Optional.empty();
  }

  /** What runs of a file's text. */
  Body read(Path path, String text) {
    return new Body(path, text, false);
  }

  String fill(Path path, String sql) {
    return choices.placeholders().fillIfAsked(path, sql);
  }

  /** A table that has a row for each applied version. */
  final Applied listed(HistoryTable table, String column) {
    return listed(table, column, "");
  }

  /** The same, where the column {@code time} says when each one ran. */
  final Applied listed(HistoryTable table, String column, String time) {
    Applied applied = new Applied();
    applied.inOrder = table.has(time);
    table.rows().stream()
        .map(row -> Map.entry(row.text(time), row.text(column)))
        .map(row -> Map.entry(row.getKey(), normal(row.getValue()).orElse(row.getValue())))
        .sorted(
            Map.Entry.<String, String>comparingByKey()
                .thenComparing(row -> normal(row.getValue()).map(this::rank).orElse("")))
        .forEach(row -> applied.add(row.getValue()));
    return applied;
  }

  /** The number that a text begins with, without leading zeros. */
  public static Optional<String> number(String text) {
    return Optional.of(text.replaceFirst("(?s)\\D.*", "").replaceFirst("^0+(?=\\d)", ""))
        .filter(digits -> !digits.isEmpty());
  }

  /** Text that sorts as the number does. */
  static String numberRank(String number) {
    return "0".repeat(Math.max(0, 3 - Integer.toString(number.length()).length()))
        + number.length()
        + number;
  }

  static boolean looksNumbered(Entry entry) {
    return entry.name().matches("(?i)([vb]?\\d|r_).*");
  }

  static Optional<Sign> when(boolean shown, Sign sign) {
    return shown ? Optional.of(sign) : Optional.empty();
  }
}
