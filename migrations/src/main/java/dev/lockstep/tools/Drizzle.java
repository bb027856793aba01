package dev.lockstep.tools;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.lockstep.output.Scripts;
import dev.lockstep.tools.Folder.Entry;
import dev.lockstep.tools.MigrationFile.Role;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Drizzle: the files that {@code meta/_journal.json} lists, in its order. An entry is ranked by its
 * time, because Drizzle passes over one that is older than the last applied. Without a journal,
 * each migration has a folder, as with Prisma.
 */
final class Drizzle extends FolderTool {
  static final String SNAPSHOT = "snapshot.json";
  private static final Path JOURNAL = Path.of("meta", "_journal.json");
  private static final String BREAKPOINT = "--> statement-breakpoint";

  private final List<Entry> journals;
  private final Map<Path, Entry> unlisted = new LinkedHashMap<>();

  Drizzle(Folder folder, Choices choices) {
    super("drizzle", "migration.sql", folder, choices);
    journals = folder.entries.stream().filter(entry -> entry.relative().equals(JOURNAL)).toList();
  }

  @Override
  Optional<Sign> sign(Entry entry) {
    return when(
        journals.contains(entry)
            || (isScript(entry) && Files.exists(entry.path().resolveSibling(SNAPSHOT))),
        Sign.OWN);
  }

  @Override
  boolean take(Entry entry) {
    if (journals.isEmpty()) {
      return super.take(entry);
    }
    if (entry.isSql()) {
      unlisted.put(entry.path().normalize(), entry);
    }
    return entry.isSql() || entry.relative().startsWith("meta");
  }

  @Override
  void arrange() {
    super.arrange();
    journals.forEach(this::follow);
    unlisted
        .keySet()
        .forEach(path -> notes.add(path + " is not in Drizzle's journal, and does not run"));
  }

  private void follow(Entry journal) {
    JsonNode read;
    try {
      read = new ObjectMapper().readTree(Folder.text(journal.path()));
    } catch (JsonProcessingException e) {
      throw new FilesRefused(
          journal.path(),
          e.getLocation() == null ? null : e.getLocation().getLineNr(),
          "it is not valid JSON; is a merge unfinished?");
    }
    if (!read.path("entries").isArray()
        || !read.path("dialect").asText("pg").matches("pg|postgresql")) {
      throw new FilesRefused(
          journal.path(),
          null,
          "it is not a journal with entries for PostgreSQL; give the folder that has one");
    }
    for (JsonNode listed : read.path("entries")) {
      String tag = listed.path("tag").asText();
      Entry entry =
          tag.indexOf('\0') >= 0
              ? null
              : unlisted.remove(journal.root().resolve(tag + ".sql").normalize());
      if (entry == null || !listed.path("when").isIntegralNumber()) {
        throw new FilesRefused(
            journal.path(),
            null,
            "its entry "
                + tag
                + " needs a time in \"when\" and a file "
                + tag
                + ".sql of its own; restore them, or remove the entry");
      }
      found.add(
          new MigrationFile(
              Role.VERSIONED,
              tag,
              tag,
              entry.name(),
              rankAt(listed.path("when").asText()),
              entry.path(),
              content(entry.path())));
    }
  }

  /** Of a row whose file is not at hand, or of a folder. */
  @Override
  public String rank(String version) {
    return journals.isEmpty() ? version : rankAt(version);
  }

  private static String rankAt(String millis) {
    return TEXT_RANK + numberRank(millis);
  }

  /** Drizzle knows an entry by its time, so a renamed file is the same migration. */
  @Override
  public boolean isRecordedAs(MigrationFile file, String key, String recordedName, String rank) {
    return file.name().equals(recordedName) || file.rank().equals(rank);
  }

  /** The statement before a breakpoint needs no semicolon. */
  @Override
  Body read(Path path, String text) {
    return new Body(path, text.replace(BREAKPOINT, ";"), false);
  }

  @Override
  public boolean owns(HistoryTable table) {
    return table.has("hash", "created_at");
  }

  @Override
  public boolean keepsHistoryApart(HistoryTable table) {
    return true;
  }

  @Override
  public Applied applied(HistoryTable table) {
    Applied applied = new Applied();
    applied.inOrder = true;
    List<MigrationFile> left = new ArrayList<>(files());
    Map<MigrationFile, List<String>> hashes = new HashMap<>();
    for (HistoryTable.Row row : table.by("id")) {
      String time = row.text("created_at");
      String name = row.text("name");
      Optional<MigrationFile> file =
          left.stream()
              .filter(each -> each.rank().equals(rankAt(time)) || each.version().equals(name))
              .findFirst()
              .or(
                  () ->
                      left.stream()
                          .filter(
                              each ->
                                  hashes
                                      .computeIfAbsent(each, Drizzle::hashes)
                                      .contains(row.text("hash")))
                          .findFirst());
      file.ifPresent(left::remove);
      if (file.isEmpty() && journals.isEmpty() && name.isEmpty()) {
        applied.doubts.add("has a row of the time " + time + " that fits no folder");
      } else {
        applied.add(file.map(MigrationFile::version).orElse(journals.isEmpty() ? name : time));
      }
    }
    return applied;
  }

  private static List<String> hashes(MigrationFile file) {
    String text = Scripts.read(file.path(), UTF_8);
    return Hashes.savings().stream()
        .map(saving -> Hashes.hex("SHA-256", saving.apply(text)))
        .toList();
  }
}
