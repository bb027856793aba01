package dev.lockstep.tools;

import dev.lockstep.tools.Folder.Entry;
import dev.lockstep.tools.MigrationFile.Role;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * Liquibase's formatted SQL. Each change set is a migration, known as {@code path::id::author}. The
 * files run in the order of the master changelog, or else of their paths. A change set is never
 * late: Liquibase runs a new one wherever it stands.
 */
final class Liquibase extends Tool {
  private static final Pattern HEADER_LINE = Pattern.compile("(?im)^" + ChangeLog.HEADER.pattern());

  private final List<Entry> scripts = new ArrayList<>();
  private final List<Entry> changelogs = new ArrayList<>();

  Liquibase(Folder folder, Choices choices) {
    super("liquibase", folder, choices);
  }

  @Override
  Optional<Sign> sign(Entry entry) {
    return when(folder.hasComment(entry, HEADER_LINE) || MasterChangelog.is(entry), Sign.OWN);
  }

  @Override
  boolean take(Entry entry) {
    return entry.isSql() ? scripts.add(entry) : MasterChangelog.is(entry) && changelogs.add(entry);
  }

  @Override
  void arrange() {
    Map<String, String> properties = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    scripts.sort(Comparator.comparing(entry -> entry.relative().toString()));
    List<Entry> included =
        changelogs.isEmpty()
            ? scripts
            : new MasterChangelog(scripts, changelogs, choices, properties).scripts();
    for (Entry entry : included) {
      String text = Folder.text(entry.path());
      if (changelogs.isEmpty() && !ChangeLog.HEADER.matcher(text).lookingAt()) {
        throw new FilesRefused(
            entry.path(),
            null,
            "it does not begin with --liquibase formatted sql; leave it out with --skip, or give the folder that holds the master changelog");
      }
      ChangeLog log = new ChangeLog(entry.path(), text, choices, properties);
      notes.addAll(log.notes);
      for (ChangeSet set : log.sets) {
        String name = set.name(entry.relative().toString().replace('\\', '/'));
        found.add(
            new MigrationFile(
                set.repeats() ? Role.REPEATABLE : Role.VERSIONED,
                name,
                name,
                name,
                set.repeats() ? "" : TEXT_RANK,
                entry.path(),
                set));
      }
    }
    scripts.stream()
        .filter(Predicate.not(Set.copyOf(included)::contains))
        .forEach(
            entry ->
                notes.add(entry.path() + " is not included by the changelog, and does not run"));
  }

  @Override
  public String rank(String version) {
    return TEXT_RANK;
  }

  @Override
  Optional<Body> downPart(MigrationFile file) {
    return file.content() instanceof ChangeSet set ? set.rollback() : Optional.empty();
  }

  /** Also by {@code author:id}, or by its file. */
  @Override
  public boolean isCalled(MigrationFile file, String text) {
    String[] parts = parts(file.name());
    return file.name().equals(text)
        || text.equals(parts[2] + ":" + parts[1])
        || isSamePath(file.path().toString(), text);
  }

  /** The same folder may be given from further up or down. */
  @Override
  public boolean isRecordedAs(MigrationFile file, String key, String recordedName, String rank) {
    int end = key.indexOf("::");
    return end > 0
        && file.version().endsWith(key.substring(end))
        && isSamePath(parts(file.version())[0], key.substring(0, end));
  }

  private static String[] parts(String name) {
    int first = name.indexOf("::");
    int last = name.lastIndexOf("::");
    return new String[] {
      name.substring(0, first), name.substring(first + 2, last), name.substring(last + 2)
    };
  }

  private static boolean isSamePath(String one, String other) {
    return rooted(one).endsWith(rooted(other)) || rooted(other).endsWith(rooted(one));
  }

  private static String rooted(String path) {
    return "/" + path.replace('\\', '/').replaceFirst("^(classpath:)?[./]*", "");
  }

  /** How many folders further up or down the file's path begins than a recorded one. */
  private static long distance(MigrationFile file, String recorded) {
    return Math.abs(depth(parts(file.name())[0]) - depth(recorded));
  }

  private static long depth(String path) {
    return rooted(path).chars().filter(sign -> sign == '/').count();
  }

  /** The change set that a row is about, unless several fit it equally well. */
  private static Optional<MigrationFile> closest(List<MigrationFile> namesakes, String path) {
    return namesakes.stream()
        .filter(each -> isSamePath(parts(each.name())[0], path))
        .collect(
            Collectors.groupingBy(each -> distance(each, path), TreeMap::new, Collectors.toList()))
        .values()
        .stream()
        .findFirst()
        .filter(equal -> equal.size() == 1)
        .map(only -> only.get(0));
  }

  @Override
  public boolean owns(HistoryTable table) {
    return table.has("id", "author", "filename");
  }

  @Override
  public Applied applied(HistoryTable table) {
    Applied applied = new Applied();
    applied.inOrder = true;
    Map<String, List<MigrationFile>> byId =
        files().stream()
            .collect(
                Collectors.groupingBy(file -> file.name().substring(file.name().indexOf("::"))));
    Map<MigrationFile, String> elsewhere = new LinkedHashMap<>();
    Set<String> recorded =
        table.rows().stream().map(row -> rooted(row.text("filename"))).collect(Collectors.toSet());
    // If Liquibase saw the folder from where Lockstep does, a similar path is another file's.
    boolean sameRoot =
        files().stream()
            .anyMatch(
                file ->
                    file.path().endsWith(parts(file.name())[0])
                        && recorded.contains(rooted(parts(file.name())[0])));
    for (HistoryTable.Row row : table.by("orderexecuted")) {
      String path = row.text("filename");
      String id = "::" + row.text("id") + "::" + row.text("author");
      List<MigrationFile> namesakes = byId.getOrDefault(id, List.of());
      Optional<MigrationFile> file = closest(namesakes, path);
      String checksum = row.text("md5sum");
      if (row.text("exectype").matches("FAILED|SKIPPED")) {
        continue;
      }
      if (file.isEmpty() || (sameRoot && distance(file.get(), path) > 0)) {
        applied.add(path + id);
        namesakes.forEach(each -> elsewhere.put(each, path));
      } else if (file.get().role() == Role.REPEATABLE
          && !file.get().content().runsAlways()
          && !checksum.startsWith("9:")) {
        applied.doubts.add(
            "has a checksum of an older Liquibase for "
                + file.get().name()
                + ", so Lockstep cannot tell whether it has changed");
      } else {
        applied.versions.put(
            file.get().role().key(file.get().version()),
            file.get().role() == Role.REPEATABLE ? checksum : "");
      }
    }
    elsewhere.forEach(
        (file, path) -> {
          if (!applied.versions.containsKey(file.role().key(file.version()))) {
            applied.doubts.add(
                "has the id and author of "
                    + file.name()
                    + " under the path "
                    + path
                    + ", so Lockstep cannot tell whether it has run");
          }
        });
    return applied;
  }

  @Override
  public boolean isUnchanged(MigrationFile file, String checksum) {
    return file.content() instanceof ChangeSet set && set.liquibaseChecksum().equals(checksum);
  }
}
